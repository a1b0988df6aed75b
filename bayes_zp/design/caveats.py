"""What a reader must be told when a corpus cannot support a parameter, or a parameter is easily misread."""

from collections.abc import Iterator

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.design import columns
from bayes_zp.design.constants import mentions_near_choices
from bayes_zp.design.design import Design
from bayes_zp.errors import some_of
from bayes_zp.model.functions import name_of
from bayes_zp.model.generative import Speaker

FEW_PARTICIPANTS, FEW_PARTICIPANTS_SHARE = 20, 0.05
WIDE_POPULATION = "The choices include"


def few_participants(mentions: pd.DataFrame) -> bool:
    return mentions["participant"].sum() < max(FEW_PARTICIPANTS, FEW_PARTICIPANTS_SHARE * len(mentions))


def caveats(design: Design) -> Iterator[str]:
    speaker, model, listener = design.speaker, design.model, design.constants.listener
    if design.history:
        yield from _of_speaker(speaker, design.corpus)
    if not design.constants.has_scores:
        for name in (name_of(model.functions[part]) for part in design.reading_scores):
            yield f"{name} reads choices.score, but this fit has no scores, so it was NaN for every choice."
    elif callable(model.speaker) and not design.reading_scores:
        yield f"{name_of(model.speaker)} never reads choices.score, so the {listener} listener changes nothing."
    for name in speaker.table.by_name:
        if len(by := [each for each in speaker.table.groupings if name in each.parameters]) > 1:
            yield (
                f"{name} is pooled by {' and '.join(each.column for each in by)}. A value of {by[-1].values(name)} is "
                "the population's with that group's own effect alone; the other groupings' effects come on top."
            )


def _of_population(choices: pd.DataFrame) -> Iterator[str]:
    first, overt = choices["first_mention"], choices["form"] != "zero"
    included = [f"{first.sum():,} first mentions, of which {overt[first].mean():.0%} are overt"] * int(first.any())
    included += ["names and descriptions as well as pronouns"] * int(
        choices["form"].isin(["name", "description"]).any()
    )
    if included:
        yield (
            f"{WIDE_POPULATION} {', and '.join(included)}. The dropping ratio can change greatly with that; "
            "`run` checks it on later mentions that are zeros or pronouns."
        )


def _of_speaker(speaker: Speaker, corpus: Corpus) -> Iterator[str]:
    table, mentions = speaker.table, mentions_near_choices(corpus)
    if "dropping_ratio" in table.priors:
        yield from _of_population(corpus.choices)
    so = "dropping_ratio acts mostly as a second smoothing constant: do not interpret it."
    if "dropping_ratio" in table.priors and few_participants(mentions):
        yield f"Only {mentions['participant'].sum():,} of {len(mentions):,} mentions are participants, so {so}"
    else:
        for grouping in (each for each in table.groupings if "dropping_ratio" in each.parameters):
            # A group's choices hear every mention of their documents.
            groups = columns.group_labels(corpus.choices, grouping.column)
            counts = mentions.groupby("document")["participant"].agg(["sum", "size"])
            held = pd.DataFrame({"group": groups, "document": corpus.choices["document"]}).drop_duplicates()
            totals = held.join(counts, on="document").groupby("group")[["sum", "size"]].sum()
            if thin := totals.index[totals["sum"] < FEW_PARTICIPANTS_SHARE * totals["size"]].tolist():
                yield f"Hardly any mention is first or second person in {some_of(thin)}, so there {so}"
    lengths = mentions.loc[mentions["form"] != "zero", "length"]
    if speaker.cost_function and speaker.cost_function.needs == "length" and lengths.nunique() == 1:
        yield (
            "All overt mentions have the same length, so a cost that depends on length cannot differ from the "
            "global one. Add a `length` column to compare them."
        )
