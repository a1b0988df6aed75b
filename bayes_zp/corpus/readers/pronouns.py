"""Personal pronouns, for formats that do not say which words are, or of which person."""

import re
from collections.abc import Collection

GROUP = "(?:[们們]|哋)?(?:自己|俩|倆|大家|[两兩几幾三][个個人]|二人)?"
JAPANESE, KOREAN = "(?:たち|達|ら)?[はがを]?", "[는은가이를을]?"
# First, second and third persons. One language's pronoun is another's name or article, so a text gets one language.
PERSONS = {
    "Chinese": (f"[我咱俺吾余予朕]{GROUP}", f"[你妳您汝尔爾侬儂]{GROUP}", f"[他她它牠伊佢]{GROUP}|自己|其|之"),
    "English": ("i|me|my|we|us|our", "you|your", "he|him|his|she|her|its?|they|them|their"),
    "Japanese": (
        f"(?:私|わたし|僕|ぼく|俺|おれ){JAPANESE}",
        f"(?:あなた|君|きみ|お前){JAPANESE}",
        f"(?:彼|彼女){JAPANESE}",
    ),
    "Korean": (f"(?:나|저|우리|저희){KOREAN}|내가|제가", f"(?:너|너희|당신){KOREAN}|네가", f"(?:그|그녀|그들){KOREAN}"),
    "Spanish": ("yo|me|mí|nosotr[oa]s|nos", "tú|te|ti|vos|vosotr[oa]s|os|usted(?:es)?", "él|ell[ao]s?|l[aoe]s?"),
    "Portuguese": ("eu|me|mim|n[oó]s", "tu|te|ti|v[oó]s|vocês?", "el[ea]s?|l?[oa]s?|lhes?"),
    "Italian": ("io|m[ie]|noi|ci", "t[uie]|voi|vi", "lui|lei|loro|egli|ella|ess[oaie]|l[oaie]|l['’]|gli"),
    "French": ("je|me|[jm]['’]|moi|nous", "t[ue]|t['’]|toi|vous", "ils?|elles?|eux|lui|leur|les?|la|l['’]"),
    "German": ("ich|mi(?:ch|r)|wir|uns", "du|di(?:ch|r)|euch", "er|ih[nm]|ihnen|sie|es"),
    "Russian": ("я|меня|мне|мы|на[см]", "ты|теб[яе]|вы|ва[см]", "он[аои]?|н?(?:его|е[её]|их|ему|ей|им)"),
    "Turkish": ("beni?|bizi?|bana|bize", "seni?|sizi?|sana|size", "o|on[ua]|onlar[ıa]?"),
}
PATTERNS = {language: [re.compile(each, re.IGNORECASE) for each in own] for language, own in PERSONS.items()}
REFLEXIVE = re.compile("自己|自个儿|自個兒|自家|自分[はがを]?|자기[는가를]?|себя|kendi(?:ni)?", re.IGNORECASE)
AND = re.compile(r"以及|还有|還有|[和跟与與及、と]|\s(?:and|y|e|et|und|и|ve)\s|,\s", re.IGNORECASE)
APPOSED = re.compile(
    r"(?<=[们們])(?:[这這那]些.*|[全一]家人?|所有人|[这這那]?[二两兩三四五六七八九十几幾][个個人位口].*)|一[个個]?人$|本人$"
)


def person_of(word: str, language: str = "Chinese") -> str | None:
    """`1`, `2` or `3` if this is a personal pronoun."""
    if (word := word.strip()) == "US":
        return None
    return next((str(n) for n, pattern in enumerate(PATTERNS[language], 1) if pattern.fullmatch(word)), None)


def person_within(phrase: str, language: str) -> str:
    """Of the pronoun that would stand for a phrase: 我和妈妈 and 我们四个 are 我们, but 我妈妈 is 她."""
    members = AND.split(phrase.rpartition("的")[2])
    return min(person_of(APPOSED.sub("", each), language) or "3" for each in members)


def language_of(said: Collection[str], dropped: Collection[str]) -> str:
    """The one with the most of a text's pronouns. A word with a capital may be a name, so it counts last."""

    def evidence(language: str) -> list[int]:
        plain = (word for word in said if word == "I" or word == word.lower())
        return [len({w.lower() for w in words if person_of(w, language)}) for words in (plain, dropped, said)]

    return max(PERSONS, key=evidence)
