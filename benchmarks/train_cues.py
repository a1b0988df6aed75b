"""Makes the cues listener's shipped weights from the ten Multi-CAST languages that docs/listeners.md names.

python benchmarks/train_cues.py
"""

import numpy as np
import pandas as pd

import bayes_zp as zp
from bayes_zp.cues import network, shipped
from bayes_zp.cues.candidates import Candidates, Discourse, with_predicates
from bayes_zp.cues.listening import TRAINED_ON, examples_of
from bayes_zp.threads import one_blas_thread

LANGUAGES = "bora cypgreek english jinghpaw kalamang mandarin matukar nkurd sanzhi teop"
CHANCE_OF_LACKING = dict.fromkeys(("predicate_word", "animacy", "direct_speech", "clause_type", "function"), 0.7)
CHANCE_OF_LACKING |= {"person": 0.5, "participant": 0.2, "role": 0.15}
PLAINER_COPIES = 8


def plainer(mentions: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """A document as a user's spreadsheet might have it, so that the network also learns to do with less."""
    mentions = mentions.drop(columns=[name for name, chance in CHANCE_OF_LACKING.items() if random.random() < chance])
    if random.random() < 0.2:
        mentions["form"] = mentions["form"].where(mentions["form"] == "zero", "overt")
    if random.random() < 0.25:  # distances in sentences of several clauses
        mentions["sentence"] = np.cumsum(random.random(mentions["sentence"].max() + 1) < 0.4)[mentions["sentence"]]
    return mentions


def examples(mentions: pd.DataFrame, listener: str, random: np.random.Generator) -> Candidates:
    """Each example comes twice: as it is annotated, and from one of the document's plainer copies."""
    parts = []
    for _, document in mentions.groupby("document"):
        rows = np.arange(len(document))
        parts.append(examples_of(Discourse(document), listener, rows))
        for copy in range(PLAINER_COPIES):
            parts.append(examples_of(Discourse(plainer(document, random)), listener, rows[copy::PLAINER_COPIES]))
    return Candidates.joined(parts)


mentions = with_predicates(zp.read([f"multicast/{language}" for language in LANGUAGES.split()]))
weights = {}
with one_blas_thread():
    for listener in TRAINED_ON:
        random = np.random.default_rng(0)
        by_language = {name: examples(rows, listener, random) for name, rows in mentions.groupby("language")}
        for left_out in ("", *by_language):
            others = Candidates.joined([each for name, each in by_language.items() if name != left_out])
            weights[listener, left_out] = network.train(others, seed=0)
            print(f"{listener} without {left_out or 'none'}: {len(others.sizes):,} examples", flush=True)
shipped.save(weights, mentions, shipped.FILE)
