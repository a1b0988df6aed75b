"""Personal pronouns, for formats that do not say which words are, or of which person."""

import re

LANGUAGES = "Chinese, English, Japanese, Korean, Spanish, Portuguese, Italian, French, German, Russian and Turkish"
GROUP = "(?:[们們]|哋)?(?:自己|俩|倆|大家|[两兩几幾三][个個人]|二人)?"
PERSONS = {
    "1": f"[我咱俺吾余予朕]{GROUP}|(?:私|わたし|僕|ぼく|俺|おれ)(?:たち|達|ら)?[はがを]?|"
    "(?:나|저|우리|저희)[는가를]?|내가|제가|"
    "i|me|my|we|us|our|yo|nosotr[oa]s|nos|eu|nós|io|noi|mi|je|j'|moi|nous|ich|mich|wir|uns|я|меня|мы|нас|ben|beni|biz|bizi",
    "2": f"[你妳您汝尔爾侬儂]{GROUP}|(?:あなた|君|きみ|お前)(?:たち|達|ら)?[はがを]?|"
    "(?:너|너희|당신)[는은가이를을]?|네가|"
    "you|your|t[uú]|te|vos|vosotr[oa]s|usted(?:es)?|vocês?|vós|voi|ti|toi|vous|du|dich|euch|ты|тебя|вы|вас|sen|seni|siz|sizi",
    "3": f"[他她它牠伊佢]{GROUP}|自己|其|之|(?:彼|彼女)(?:たち|達|ら)?[はがを]?|(?:그|그녀|그들)[는은가이를을]?|"
    "he|him|his|she|her|its?|they|them|their|él|ell[ao]s?|l[ao]s?|les?|el[ea]s?|lui|lei|loro|ils?|elles?|eux|er|ihn|sie|es|"
    "он[аои]?|его|её|их|o|onu|onlar|onları",
}
PATTERNS = {person: re.compile(pattern, re.IGNORECASE) for person, pattern in PERSONS.items()}


def person_of(words: str) -> str | None:
    """`1`, `2` or `3` if these words are a personal pronoun."""
    return next((person for person, pattern in PATTERNS.items() if pattern.fullmatch(words.strip())), None)
