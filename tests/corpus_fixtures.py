"""Small corpora in each format, written from a compact notation."""

import random
import re
from pathlib import Path

MULTICAST_HEADER = "corpus\ttext\tuid\tgword\tgloss\tgraid\tgform\tganim\tgfunc\trefind\tisnref"


def save(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def multicast_text(utterances, name="tale", first=1):
    """A line is an utterance of `word/gform.ganim:gfunc/refind` items. A clause marker stands alone."""
    rows = [MULTICAST_HEADER]
    for uid, utterance in enumerate(utterances.strip().split("\n"), first):
        for item in utterance.split():
            word, graid, refind = [*(f"{item[0]}/{item}" if item[0] in "#%" else item).split("/"), ""][:3]
            form, _, function = graid.partition(":")
            form, _, animacy = form.partition(".")
            rows.append("\t".join(["toy", name, f"{uid:04}", word, "", graid, form, animacy, function, refind, ""]))
    return "\n".join(rows) + "\n"


def conllu_text(sentences, name="tale", fields="eid-etype-head-other"):
    """A line is `id form upos head:relation [FEATS] [Entity brackets]`, and an empty line ends a sentence.

    An empty node's form may be `form/lemma`.
    """
    lines = [f"# newdoc id = {name}", f"# global.Entity = {fields}"]
    for line in sentences.strip().split("\n"):
        if not line.strip():
            lines.append("")
            continue
        number, word, upos, link, *rest = line.split()
        entity = next((f"Entity={each}" for each in rest if "(" in each or ")" in each), "_")
        feats = next((each for each in rest if "(" not in each and ")" not in each), "_")
        form, _, lemma = word.partition("/")
        head, _, relation = ("_", "", "_") if not number.isdigit() else link.partition(":")
        lines.append("\t".join([number, form, lemma or form, upos, "_", feats, head, relation, link, entity]))
    return "\n".join(lines) + "\n\n"


def write_ontonotes_document(folder, name, *parts, speakers=None):
    """Each part is a list of trees in which `(NP-SBJ#7 ...)` puts a phrase in chain 7. `#7!` adds SPEAKER."""
    coref = [f'<DOC DOCNO="{name}@0001@x@x@ch@on">']
    for number, trees in enumerate(parts):
        coref += [f'<TEXT PARTNO="{number:03}">', *map(_tagged, trees), "</TEXT>"]
    stem = Path(folder) / "annotations" / name
    save(stem.with_suffix(".parse"), "".join(re.sub(r"#\d+!?", "", tree) + "\n\n" for trees in parts for tree in trees))
    if speakers:
        save(stem.with_suffix(".speaker"), "".join(f"0.0 1.5 {each} female native\n" for each in speakers))
    return save(stem.with_suffix(".coref"), "\n".join([*coref, "</DOC>\n"]))


def _tagged(tree):
    tokens, stack, opening = [], [], ""
    for piece in re.findall(r"\([^ ()]+|\)|[^ ()]+", tree):
        if piece == ")":
            tokens[-1] += "</COREF>" * stack.pop()
        elif piece.startswith("("):
            chains = re.findall(r"#(\d+)(!?)", piece)
            stack.append(len(chains))
            for chain, is_speaker in chains:
                opening += f'<COREF ID="{chain}" TYPE="IDENT"' + ' SPEAKER="Lin"' * bool(is_speaker) + ">"
        else:
            tokens.append(opening + piece)
            opening = ""
    return " ".join(tokens)


def _story(seed, sentences):
    """Subject, whether it is dropped, and object. Referent 0 is the speaker; a subject that stays is mostly dropped."""
    draw, subject = random.Random(seed), None
    for _ in range(sentences):
        stays = subject is not None and draw.random() < 0.55
        subject = subject if stays else draw.randrange(3)
        yield subject, draw.random() < (0.75 if stays else 0.3 * (subject == 0)), draw.randrange(3, 6)


def write_ontonotes(folder, documents=6, sentences=20):
    """An OntoNotes folder with anaphoric and deictic zeros, and with its split lists in `folder / "splits"`."""
    phrases = ["(PN 我)", "(NR 李明)", "(JJ 老) (NN 司机)", "(NN 报纸)", "(NN 地图)", "(JJ 旧) (NN 车票)"]
    splits = {"train": [], "development": [], "test": []}
    for number in range(documents):
        name = f"{('nw/daily', 'tc/calls')[number % 2]}/00/text_{number // 2:04}"
        trees = [
            f"(TOP (IP (NP-SBJ#{subject}{'!' * (subject == 0)} {'(-NONE- *pro*)' if zero else phrases[subject]}) "
            f"(VP (VV {('看', '找', '拿')[thing - 3]}) (AS 了) (NP-OBJ#{thing} {phrases[thing]})) (PU 。)))"
            for subject, zero, thing in _story(number, sentences)
        ]
        write_ontonotes_document(folder, name, trees)
        splits[{1: "development", 2: "test"}.get(number % 6, "train")].append(name + "\n")
    for split, names in splits.items():
        save(Path(folder) / "splits" / f"{split}.ids", "".join(names))
    return Path(folder)


def write_corefud(path, documents=6, sentences=20):
    """A Spanish CoNLL-U file with zero subjects. Name it like `es_toy-corefud-dev.conllu`."""
    words = ["yo PRON", "Ana PROPN", "Luis PROPN", "pan NOUN", "agua NOUN", "sal NOUN"]
    texts = []
    for number in range(documents):
        lines = []
        for subject, zero, thing in _story(number, sentences):
            verb, form, person = 1 if zero else 2, "compra" if subject else "compro", 3 if subject else 1
            lines += [
                f"{'0.1 _ PRON' if zero else '1 ' + words[subject]} {verb}:nsubj (d{number}e{subject}--1)",
                f"{verb} {form} VERB 0:root Number=Sing|Person={person}|VerbForm=Fin",
                f"{verb + 1} {words[thing]} {verb}:obj (d{number}e{thing}--1)",
                "",
            ]
        texts.append(conllu_text("\n".join(lines), f"text{number}"))
    return save(path, "".join(texts))
