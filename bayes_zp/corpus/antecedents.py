"""Columns derived from each mention's history, never from the mention's own form."""

import numpy as np
import numpy.typing as npt
import pandas as pd

DERIVED = ("first_mention", "distance", "previous_form", "previous_role")
ROLE_RANK = {"subject": 3, "object": 2, "other": 1}


def antecedent_rows(mentions: pd.DataFrame, heard: npt.NDArray[np.bool_] | None = None) -> npt.NDArray[np.intp]:
    """The row number of the referent's latest mention at a smaller position, or -1.

    If several mentions share that position, the one with the most prominent role is taken, so that the order of
    the rows does not matter. A row for which `heard` is false is never taken as an antecedent, but gets one itself.
    """
    chain = mentions.groupby(["document", "referent"], sort=False).ngroup().to_numpy()
    position = mentions["position"].to_numpy()
    rank = mentions["role"].map(ROLE_RANK).fillna(0).to_numpy()
    order = np.lexsort((pd.factorize(mentions["form"], sort=True)[0], rank, position, chain))
    chain, position, steps = chain[order], position[order], np.arange(len(order))

    opens_position = (np.diff(chain, prepend=-1) != 0) | (np.diff(position, prepend=0) != 0)
    first_at_position = np.maximum.accumulate(np.where(opens_position, steps, 0))
    latest_heard = steps if heard is None else np.maximum.accumulate(np.where(heard[order], steps, -1))
    before = np.append(-1, latest_heard)[first_at_position]

    rows = np.empty_like(order)
    rows[order] = np.where((before >= 0) & (chain[before] == chain), order[before], -1)
    return rows


def with_antecedents(mentions: pd.DataFrame, heard: npt.NDArray[np.bool_] | None = None) -> pd.DataFrame:
    """The mentions with the `DERIVED` columns, which describe each one's nearest antecedent."""
    rows = antecedent_rows(mentions, heard)
    previous = mentions[["sentence", "form", "role"]].iloc[rows].set_axis(mentions.index)
    known = pd.Series(rows >= 0, index=mentions.index)
    return mentions.assign(
        first_mention=~known,
        distance=(mentions["sentence"] - previous["sentence"]).astype("Int64").where(known),
        previous_form=previous["form"].where(known),
        previous_role=previous["role"].where(known),
    )
