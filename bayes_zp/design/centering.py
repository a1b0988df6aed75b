"""Centering transitions (Grosz et al. 1995), from referents and roles alone."""

import numpy as np
import pandas as pd

from bayes_zp.corpus.table import ROLE_RANK

TRANSITIONS = ("continue", "retain", "smooth_shift", "rough_shift", "no_center")


def transitions(mentions: pd.DataFrame, heard: np.ndarray) -> np.ndarray:
    """For each mention, its sentence's transition as an index into TRANSITIONS. Only `heard` mentions decide it.

    The backward-looking centre is the previous sentence's most prominent referent that recurs, and the preferred centre
    is this sentence's most prominent one. Referents that tie are all centres, and the smoothest reading is taken.
    """
    sentence = ["document", "sentence"]
    coded = pd.DataFrame(
        {
            "document": pd.factorize(mentions["document"])[0],
            "sentence": mentions["sentence"].to_numpy(),
            "referent": pd.factorize(mentions["referent"])[0],
            "rank": mentions["role"].map(ROLE_RANK).fillna(0).to_numpy(),
        }
    )
    ranked = coded[heard].groupby([*sentence, "referent"], as_index=False)["rank"].max()
    ranked["preferred"] = ranked["rank"] == ranked.groupby(sentence)["rank"].transform("max")

    def one_later(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(sentence=frame["sentence"] + 1)

    recurring = ranked.drop(columns="rank").merge(one_later(ranked).drop(columns="preferred"))
    centres = recurring[recurring["rank"] == recurring.groupby(sentence)["rank"].transform("max")]
    earlier = one_later(centres[[*sentence, "referent"]])
    centres = centres.merge(earlier.assign(same=1), how="left")
    centres = centres.merge(earlier[sentence].drop_duplicates().assign(had_centre=1), how="left")
    shift = centres["had_centre"].notna() & centres["same"].isna()
    centres["transition"] = 2 * shift + ~centres["preferred"]
    best = centres.groupby(sentence, as_index=False)["transition"].min()
    return coded.merge(best, how="left")["transition"].fillna(TRANSITIONS.index("no_center")).to_numpy(np.int8)
