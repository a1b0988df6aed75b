"""Table 2 of Chen et al. (2018) on any corpus: their speaker with nothing inferred, scored as a classifier."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_zp.corpus import CorpusLike, as_corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design.history import History
from bayes_zp.errors import InputError
from bayes_zp.evaluation.baselines import PAPER_VALUES
from bayes_zp.model import salience
from bayes_zp.model.functions import Salience
from bayes_zp.model.speakers import counts_listener
from bayes_zp.sampling.devices import in_float64

NOTES = (
    "As in the paper, local length is taken over the whole document, the choice's own form included. That lets the "
    "outcome into its own prediction, which no fitted model here does.",
    "A referent's earlier mentions are weighted by the person of the choice at hand, not by their own. The two differ "
    "where a referent changes person, as in quoted speech.",
)


def replicate(corpus: CorpusLike) -> pd.DataFrame:
    """Table 2 of Chen et al. (2018): their speaker, with their values, predicts a zero wherever L·C > 1.

    Args:
        corpus: a `Corpus`, or anything that `read` takes. On OntoNotes the choices are the paper's: every referring
            expression and every recoverable zero.

    Returns:
        The paper's 13 rows, then "always overt", as percentages correct. `total` is over all choices, `zp` over zeros,
        `azp` over zeros with an earlier overt mention, `dnzp` over first and second person zeros without one, and
        `nzre` over overt forms. `balanced` is the mean of `zp` and `nzre`. A third person zero without an earlier overt
        mention counts in `zp` alone. `attrs` has the number of `choices` behind each column, and `notes` to heed.

    >>> len(zp.replicate("sample"))
    14
    """
    require_chains(corpus := as_corpus(corpus), "the paper's table")
    if "in_paper" in corpus.mentions:
        in_paper = corpus.mentions["in_paper"].astype(str).str.lower() == "true"
        corpus = replace(corpus, mentions=corpus.mentions.assign(choice=in_paper), conditions=()).where(
            *corpus.conditions
        )
    mentions, choices = corpus.mentions, corpus.choices
    zero = (choices["form"] == "zero").to_numpy()
    if zero.all() or not zero.any():
        raise InputError("the table needs both zero and overt choices", corpus.name)
    history, overt = History(mentions), mentions["form"] != "zero"
    anaphoric, participant = history.own_total(overt) > 0, choices["participant"].to_numpy()
    kinds = {
        "total": zero | ~zero,
        "zp": zero,
        "azp": zero & anaphoric,
        "dnzp": zero & ~anaphoric & participant,
        "nzre": ~zero,
    }
    local = mentions["length"].where(overt).groupby([mentions["document"], mentions["referent"]]).transform("mean")
    costs = {
        "global": corpus.mean_length + 1,
        "local": local[mentions["choice"]].fillna(corpus.mean_length).to_numpy() + 1,
    }

    def row(predicted: np.ndarray | None, discourse: str, model: str, cost: str) -> dict[str, object]:
        shares = {
            name: np.nan if predicted is None or not rows.any() else 100 * (predicted == zero)[rows].mean()
            for name, rows in kinds.items()
        }
        return {
            "discourse": discourse,
            "model": model,
            "cost": cost,
            **shares,
            "balanced": (shares["zp"] + shares["nzre"]) / 2,
        }

    by_rule = history.rule_applies() if choices["role"].notna().all() else None
    rows = [row(by_rule, "", "baseline", "")]
    with in_float64():
        distances = np.arange(float(history.reach))[:, None]
        curves = {
            "window": salience.window(distances, 1.0),
            "recency": salience.recency(distances, PAPER_VALUES["decay"]),
            "whole": salience.whole(distances),
        }
        for discourse, curve in curves.items():
            weights = np.asarray(curve)[: np.count_nonzero(curve)]
            sums = history.salience_sums(weights, exact=discourse != "whole")
            # Whole counts may go by FFT, since rounding makes them exact again.
            counted = Salience(*((each.round() if discourse == "whole" else each)[:, 0] for each in sums))
            for model, ratio in (("full", PAPER_VALUES["dropping_ratio"]), ("-dropping ratio", 1.0)):
                listener = np.asarray(counts_listener(counted, participant, ratio))
                # A tie is overt, however it was rounded.
                rows += [row(listener * cost > 1 + 1e-12, discourse, model, name) for name, cost in costs.items()]
    table = pd.DataFrame([*rows, row(np.zeros_like(zero), "", "always overt", "")])
    sizes = {name: int(rows.sum()) for name, rows in kinds.items()}
    table.attrs = {"choices": sizes, "notes": list(NOTES)}
    if neither := sizes["zp"] - sizes["azp"] - sizes["dnzp"]:
        table.attrs["notes"].append(
            f"Of the {sizes['zp']:,} zeros, {neither:,} fall{'s' * (neither == 1)} in neither of the paper's classes. "
            "Such zeros are third persons without an earlier overt mention. They count in total and zp alone."
        )
    return table
