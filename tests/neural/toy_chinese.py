"""Made-up languages in which recovery and resolution have an answer."""

PRONOUN_OF = {"想": "我", "请": "你", "走": "他"}
EATER_OF = {"啃": "狗", "游": "鱼", "飞": "鸟"}
ALPHABET = "想请走我你他天气好很了啃游飞狗鱼鸟来把打呃小的看。「」abc123"


def guofeng_text(random, documents, length):
    """A pronoun is dropped before each of three verbs."""
    clauses = [f"<{pronoun}>_S{verb}了" for verb, pronoun in PRONOUN_OF.items()] + ["天气很好", "好了", "abc「天气」？"]
    lines = ("，".join(random.choices(clauses, k=3)) + "。" for _ in range(documents * length))
    return "".join("[doc]\n" * (n % length == 0) + line + "\n" for n, line in enumerate(lines))


def row(word, gform, gfunc="", referent=""):
    return word, gform, gfunc, referent


OPEN = row("#", "##")


def story(random, clauses):
    """Animals come in a random order, and only its verb tells which of them a zero refers to."""
    rows = []
    for n in range(clauses):
        verb, animal = random.choice(list(EATER_OF.items()))
        if n < 3:
            animal = list(EATER_OF.values())[n]
        if n >= 3 and random.random() < 0.5:
            rows += [OPEN, row("ZERO", "0", "s", animal), row(verb, "v", "pred")]
        else:
            rows += [OPEN, row(animal, "np", "s", animal), row("来", "v", "pred")]
    return rows


def marked_story(random, clauses):
    """As `story`, in marked text. A speaker is there too, and one who is never named."""
    numbers, said = {animal: n for n, animal in enumerate(EATER_OF.values(), 1)}, ["[我|4s]来"]
    said += [f"[{animal}|{numbers[animal]}s]来" for animal in random.sample(list(numbers), 3)]
    for _ in range(clauses):
        verb, animal = random.choice(list(EATER_OF.items()))
        number = numbers[animal]
        kinds = [f"[∅它|{number}s]{verb}"] * 2 + [
            f"[小{animal}|{number}s]来",
            f"[∅我|4s]看[{animal}|{number}o]",
            "天气很好",
        ]
        said.append(random.choice(kinds))
    return "，".join(said) + "。"


def multicast_text(texts):
    lines = ["corpus\ttext\tuid\tgword\tgloss\tgraid\tgform\tganim\tgfunc\trefind\tisnref"]
    for name, rows in texts.items():
        lines += [
            f"toy\t{name}\t0001\t{word}\t\t\t{gform}\t\t{gfunc}\t{referent}\t" for word, gform, gfunc, referent in rows
        ]
    return "\n".join(lines) + "\n"
