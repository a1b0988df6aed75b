"""The optional columns that the cues read, and the faults in a user's table that would mislead the listener."""

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.cells import as_text
from bayes_zp.corpus.table import SEPARATION_NEEDS, filled_for_one_outcome
from bayes_zp.cues.candidates import AGREEMENT, with_predicates
from bayes_zp.errors import InputError

OF_THE_CHOICE = (
    "role",
    "function",
    "clause_type",
    "direct_speech",
    "predicate_word",
    *(f"verb_{x}" for x in AGREEMENT),
)


def cue_columns(corpus: Corpus) -> set[str]:
    """Those that have a value somewhere."""
    filled = with_predicates(corpus).filter([*OF_THE_CHOICE, "animacy", *AGREEMENT]).notna().any()
    return set(filled.index[filled])


def check_cue_columns(corpus: Corpus) -> None:
    if corpus.text is not None:  # our readers fill these columns without seeing the form
        return
    choices = corpus.choices
    for column in choices.columns.intersection(OF_THE_CHOICE):
        filled = choices[column].notna().to_numpy()
        if filled.sum() >= SEPARATION_NEEDS and filled_for_one_outcome(filled, (choices["form"] == "zero").to_numpy()):
            raise InputError(
                f"{column} gives the outcome away to the listener: zeros and overt forms alike need a value. "
                "Fill it in for both, or rename it",
                corpus.name,
            )
    for name in (each for each in AGREEMENT if {each, f"verb_{each}"} <= set(choices)):
        shown, own = (as_text(corpus.mentions[x]).dropna().str.lower() for x in (f"verb_{name}", name))
        if len(own) and (strange := ~shown.isin(own)).mean() > 0.25:
            code = shown[strange].mode()[0]
            raise InputError(
                f"verb_{name} has the code {code!r}, which {name} never has, so every candidate would clash with it. "
                f"Spell the two columns' codes alike; {name} has {', '.join(sorted({*own})[:10])}",
                corpus.name,
            )
