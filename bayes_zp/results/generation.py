"""The speaker as a generator: it chooses forms in turn, with its own earlier choices as the history."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus, read
from bayes_zp.corpus.table import FORMS, OPEN_FORM, with_antecedents
from bayes_zp.design.approximation import arrays_for
from bayes_zp.design.columns import split_by
from bayes_zp.design.design import Design
from bayes_zp.design.model import Model
from bayes_zp.errors import InputError, warn
from bayes_zp.model.formula import parse
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import count_of, draw_offsets, median_draw, prior_draws
from bayes_zp.results.draws import labelled, scalars, unlabelled
from bayes_zp.results.prediction import Block, Columns, over_blocks, with_new_groups
from bayes_zp.results.record import FitRecord
from bayes_zp.sampling.devices import in_float64

MOST_CHOICES = 5_000_000
DISTANCE_BANDS = (0, 1, 2, 3, 6)
"""Each starts a band. First mentions have their own."""


def open_mentions(corpus: Corpus, again: bool) -> pd.Series:
    mentions = corpus.mentions
    is_open = mentions.get(OPEN_FORM, False) | (mentions["choice"] & again)
    if not (is_open & mentions["choice"]).any():
        warn("every choice has its form already, so none is chosen; leave forms empty, or give --again")
    return is_open


def with_forms(corpus: Corpus, rows: pd.Series, forms: np.ndarray | str, length: float | None = None) -> Corpus:
    """A zero has no words and a pronoun one. Other forms have the `length`, or else keep their own."""
    mentions = corpus.mentions.copy()
    mentions.loc[rows, "form"] = forms
    if corpus.has_chains:
        lengths = mentions["length"] if length is None else mentions["length"].astype(float).mask(rows, length)
        lengths = lengths.mask(rows & (mentions["form"] == "pronoun"), 1).mask(rows & (mentions["form"] == "zero"), 0)
        mentions = with_antecedents(mentions.assign(length=lengths))
    return replace(corpus, mentions=mentions)


def choose(
    overt: Design, redesign: Callable[[Corpus], Design], is_open: pd.Series, draws: Values, uniform: np.ndarray | None
) -> tuple[Design, np.ndarray]:
    """The likeliest forms, or those at the `uniform` quantiles, and each choice's probability of every form.

    In `overt`, each open mention has the form and length that it takes if it is no zero. All are chosen at once, again
    and again. A choice whose history has stopped changing is final, so this ends at exactly what choosing from left
    to right would give. Each round looks only at the choices that it bears on.
    """
    design, names, is_choice = overt, np.array(overt.speaker.forms), overt.corpus.mentions["choice"]
    probabilities, known = np.empty((len(overt.rows), len(names))), _from_forms(overt)
    stale = np.arange(len(overt.rows))
    with in_float64():
        histories = arrays_for(overt, draws).histories  # forms do not bear on them
    while len(stale):
        arrays = design.arrays._replace(histories=histories)
        probabilities[stale] = over_blocks(design, draws, _mean_probabilities, arrays, stale)["forms"]
        if uniform is None:
            picks = np.where(probabilities[:, 0] > 0.5, 0, 1 + probabilities[:, 1:].argmax(1))
        else:
            picks = (probabilities.cumsum(1)[:, :-1] <= uniform[:, None]).sum(1)
        forms = np.where(names[picks] == "overt", overt.rows["form"], names[picks])
        design = redesign(with_forms(overt.corpus, is_open & is_choice, forms[is_open[is_choice]]))
        before, known = known, _from_forms(design)
        stale = np.flatnonzero((known != before).any(1))
    return design, probabilities


def _from_forms(design: Design) -> np.ndarray:
    """For each choice, all that earlier forms can change."""
    known = design.arrays.choices
    arrays = [
        design.grid.from_grid(each) for each in (known.local_length, known.named, known.score) if each is not None
    ]
    own = [pd.Index(FORMS).get_indexer(design.rows["previous_form"])] if "previous_form" in design.model.columns else []
    return np.nan_to_num(np.column_stack([*arrays, *own, *design.features().values()]).astype(float), nan=-1)


def _mean_probabilities(block: Block) -> Columns:
    means = [each.mean(1) for each in (block.p_zero, *block.p_overt.values())]
    return {"forms": np.column_stack(means if block.p_overt else [*means, 1 - means[0]])}


def agreement(chosen: pd.DataFrame, corpus: Corpus, design: Design) -> dict[str, float]:
    """How often the chosen forms, Yeh and Mellish's rule and "always overt" agree with the given ones on being zero."""
    choices = corpus.choices.reset_index(drop=True)
    zero, given = (choices["form"] == "zero").to_numpy(), ~choices.get(OPEN_FORM, pd.Series(False, choices.index))
    guesses = {"accuracy": chosen["form"] == "zero", "overt_accuracy": pd.Series(False, choices.index)}
    if design.history and choices["role"].notna().all():
        guesses["rule_accuracy"] = pd.Series(design.history.rule_applies())
    return {name: float((guess == zero)[given].mean()) for name, guess in guesses.items() if given.any()}


class Simulation(NamedTuple):
    corpus: Corpus
    parameters: dict[str, float]
    """The true values, named as in `Fit.summary`."""
    mean_length: float
    """The mean length that the speaker went by. Give it to `fit` to recover the cost exactly."""
    log_likelihood: float
    """Of the drawn forms at the true values."""


def discourse(choices: int, rng: np.random.Generator, least_documents: int = 1) -> pd.DataFrame:
    """Who is mentioned where, with the overt form that each mention would take. Documents average about 80 choices."""
    size, typical = 2 * choices + 20, min(60.0, 0.25 * choices / least_documents + 1)
    mentions_in = rng.choice([1, 2, 3], size, p=[0.4, 0.45, 0.15])
    sentence = np.repeat(np.arange(size), mentions_in)[:size]
    sentences_in = np.clip(typical * rng.lognormal(-0.35, 0.7, size), 1, 6 * typical).astype(int)
    document = np.searchsorted(np.cumsum(sentences_in), sentence, "right")
    row = np.arange(size)
    slot, opening = row - np.searchsorted(sentence, sentence), np.searchsorted(document, document)

    # A mention takes up the referent of an earlier one, mostly a recent one, or brings in its own.
    lag = np.where(rng.random(size) < 0.7, rng.geometric(0.5, size), rng.geometric(0.04, size))
    source = np.where((row - slot - lag < opening) | (rng.random(size) < 0.1 + 0.15 * slot), row, row - slot - lag)
    while (source != source[source]).any():
        source = source[source]

    participant = ((rng.random(size) < 0.2) | (row == 0))[source]
    words = np.where(participant, 1, 1 + rng.poisson(rng.gamma(1.5, 0.8, size)[source]))
    pronoun = participant | ((source != row) & (rng.random(size) < 0.3))
    table = pd.DataFrame(
        {
            "document": document,
            "sentence": sentence - sentence[opening] + 1,
            "referent": source - opening,
            "form": np.where(pronoun, "pronoun", np.where((rng.random(size) < 0.3)[source], "name", "description")),
            "role": np.array(["subject", "object", "other"])[slot],
            "participant": participant,
            "length": np.where(pronoun, 1, words),
            "choice": slot < 2,
        }
    ).drop_duplicates(["document", "sentence", "referent"])
    table = table[table["choice"].cumsum() <= choices]
    names = np.array([f"d{number + 1:0{len(str(size))}}" for number in range(document.max() + 1)], object)
    return table.assign(document=names[table["document"]], referent="r" + (table["referent"] + 1).astype(str))


def simulate(
    choices: int, model: Model | FitRecord | None = None, *, seed: int = 0, groups: int = 6, from_prior: bool = False
) -> Simulation:
    """Generate documents whose referents recur, and draw their forms from the model in order.

    Args:
        choices: how many choices the corpus has.
        model: by default the paper's. A parameter that is not fixed takes its prior's median. A `Fit` gives texts like
            its own: its documents, resampled, with new forms from one draw of its posterior. A listener's scores stay
            as they were, in the column `score`; to fit with them, give `scores=corpus.choices`.
        seed: the same seed gives the same corpus.
        groups: a column that a `Model` is pooled by deals the documents into so many groups.
        from_prior: draw the parameters that are not fixed from their priors.

    Returns:
        The `corpus`, the true `parameters`, the `mean_length` that the speaker went by, and the `log_likelihood`.

    >>> zp.simulate(500, zp.Model(fixed={"decay": 2})).parameters["decay"]
    2.0
    >>> len(zp.simulate(2000, fit).corpus.choices)
    2000
    """
    if not 1 <= choices <= MOST_CHOICES or seed < 0:
        raise InputError(f"simulate takes 1 to {MOST_CHOICES:,} choices and a seed of 0 or more")
    rng = np.random.default_rng(seed)
    if isinstance(model, FitRecord):
        design, posterior = _like_a_fit(model, choices, rng), unlabelled(model.table, model.datasets["posterior"])
    else:
        design, posterior = _made_up(model or Model(), choices, groups, rng), None
    table = design.table
    if from_prior:
        truth = prior_draws(table, 1, rng)
    elif posterior is None:
        truth = median_draw(table)
        truth |= {each.offsets: draw_offsets(table, each, truth, each.size, rng) for each in table.groupings}
    else:
        draw = rng.integers(count_of(posterior))
        truth = with_new_groups(table, {name: each[[draw]] for name, each in posterior.items()}, seed)

    corpus, log_likelihood = draw_forms(design, truth, rng.random(choices))
    parameters = {name: float(value[0, 0]) for name, value in scalars(labelled(table, truth, design.levels, 1)).items()}
    return Simulation(corpus, parameters | table.fixed, design.constants.mean_length, log_likelihood)


def _made_up(model: Model, choices: int, groups: int, rng: np.random.Generator) -> Design:
    columns = [split_by(by, ())[0] for by in model.by]
    columns += [group.column for group in parse(model.formula).groups] if model.formula else []
    mentions = discourse(choices, rng, groups if columns else 1)
    for column in [name for name in columns if name not in mentions]:
        mentions[column] = [f"g{number % groups + 1}" for number in pd.factorize(mentions["document"])[0]]
    corpus = replace(read(mentions), name="simulated")
    # The constants come from a corpus with both outcomes, so that no term is dropped for want of a zero.
    forms = np.where(rng.random(choices) < 0.5, "zero", corpus.choices["form"])
    mixed = with_forms(corpus, corpus.mentions["choice"], forms)
    return Design.of(model, mixed, mean_length=corpus.mean_length).with_mentions(corpus.mentions)


def _like_a_fit(fit: FitRecord, choices: int, rng: np.random.Generator) -> Design:
    """Its documents in random order, as often as needed, with every choice overt."""
    pilot, is_choice = fit.corpus.mentions.copy(), fit.corpus.mentions["choice"]
    if fit.constants.has_scores:
        pilot.loc[is_choice, "score"] = fit.estimates["score"].to_numpy()
    rows_of, sizes = pilot.groupby("document").indices, fit.corpus.choices["document"].value_counts().sort_index()
    order = np.concatenate([rng.permutation(sizes.index) for _ in range(choices // sizes.sum() + 1)])
    copies = [rows_of[name] for name in order]
    mentions = pilot.iloc[np.concatenate(copies)].reset_index(drop=True)
    suffix = "#" + pd.Series(np.repeat(np.arange(len(copies)) + 1, list(map(len, copies)))).astype(str)
    mentions = mentions.assign(document=mentions["document"] + suffix, id=mentions["id"] + suffix)
    mentions = mentions[mentions["choice"].cumsum() - mentions["choice"] < choices].copy()
    _redraw_overt_forms(mentions, fit.corpus, rng)
    mentions = with_antecedents(mentions) if fit.corpus.has_chains else mentions
    corpus = replace(fit.corpus, mentions=mentions, name="simulated", text=None, files=(), left_out={})
    scores = corpus.choices[["id", "score"]] if fit.constants.has_scores else None
    return Design.for_prediction(fit.model, fit.constants, fit.table, corpus, scores)


def _redraw_overt_forms(mentions: pd.DataFrame, pilot: Corpus, rng: np.random.Generator) -> None:
    """Each choice takes the form and length of a random overt choice of the pilot that is like it.

    An overt choice does so too: if it kept its own form, that would tell the pilot's outcome.
    """
    takers, donors = mentions[mentions["choice"]], pilot.choices[pilot.choices["form"] != "zero"]
    columns, keys = ["form"], ["choice"]
    if pilot.has_chains:
        columns += ["length"]
        keys += ["participant", "first_mention", *["language"] * ("language" in mentions), "band"]
        takers, donors = (
            each.assign(band=np.digitize(each["distance"].astype(float).fillna(-1), DISTANCE_BANDS))
            for each in (takers, donors)
        )
    drawn = np.zeros(len(takers), int)
    for count in range(len(keys)):  # a closer match, where there is one, replaces a coarser one
        alike = donors.groupby(keys[: count + 1]).indices
        for group, rows in takers.groupby(keys[: count + 1]).indices.items():
            if group in alike:
                drawn[rows] = rng.choice(alike[group], len(rows))
    mentions.loc[takers.index, columns] = donors[columns].iloc[drawn].set_axis(takers.index)


def draw_forms(overt: Design, truth: Values, uniform: np.ndarray) -> tuple[Corpus, float]:
    """Each form is the `uniform` quantile of its distribution given the forms before it. Also their log-likelihood."""
    everything = overt.corpus.mentions["choice"]
    design, probabilities = choose(
        overt, lambda corpus: overt.with_mentions(corpus.mentions), everything, truth, uniform
    )
    used = probabilities[np.arange(len(uniform)), design.grid.from_grid(design.arrays.form)]
    return design.corpus, float(np.log(used).sum())
