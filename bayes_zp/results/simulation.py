"""Whole discourses from the model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus, read
from bayes_zp.corpus.table import with_antecedents
from bayes_zp.deferred import Array
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.columns import split_by
from bayes_zp.design.design import Design
from bayes_zp.design.model import Model
from bayes_zp.errors import InputError
from bayes_zp.model.choices import Choices
from bayes_zp.model.formula import parse
from bayes_zp.model.parameters import Values
from bayes_zp.model.pooling import draw_offsets, prior_draws
from bayes_zp.model.speaker import Speaker
from bayes_zp.results.draws import labelled, scalars
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.tracing import ModelFunction

MOST_CHOICES = 5_000_000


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
    choices: int, model: Model | None = None, *, seed: int = 0, groups: int = 6, from_prior: bool = False
) -> Simulation:
    """Generate documents whose referents recur, and draw their forms from the model in order.

    Args:
        choices: how many choices the corpus has.
        model: by default the paper's. A parameter that is not fixed takes its prior's median.
        seed: the same seed gives the same corpus.
        groups: a column that the model is pooled by deals the documents into so many groups.
        from_prior: draw the parameters that are not fixed from their priors.

    Returns:
        The `corpus`, the true `parameters`, the `mean_length` that the speaker went by, and the `log_likelihood`.

    >>> truth = zp.simulate(500, zp.Model(fixed={"decay": 2}))
    >>> truth.parameters["decay"]
    2.0
    """
    if not 1 <= choices <= MOST_CHOICES or seed < 0:
        raise InputError(f"simulate takes 1 to {MOST_CHOICES:,} choices and a seed of 0 or more")
    model, rng = model or Model(), np.random.default_rng(seed)
    columns = [split_by(by, ())[0] for by in model.by]
    columns += [group.column for group in parse(model.formula).groups] if model.formula else []
    mentions = discourse(choices, rng, groups if columns else 1)
    for column in [name for name in columns if name not in mentions]:
        mentions[column] = [f"g{number % groups + 1}" for number in pd.factorize(mentions["document"])[0]]
    corpus = replace(read(mentions), name="simulated")

    # The constants come from a corpus with both outcomes, so that no term is dropped for want of a zero.
    mixed = _with_forms(corpus, np.where(rng.random(choices) < 0.5, "zero", corpus.choices["form"]))
    design = Design.of(model, mixed, mean_length=corpus.mean_length)
    table = design.table
    if from_prior:
        truth = prior_draws(table, 1, rng)
    else:
        truth = {name: prior.quantiles([0.5]) for name, prior in table.priors.items()}
        truth |= {each.offsets: draw_offsets(table, each, truth, each.size, rng) for each in table.groupings}

    drawn, log_likelihood = draw_forms(design, corpus, truth, rng.random(choices))
    parameters = {name: float(value[0, 0]) for name, value in scalars(labelled(table, truth, design.levels, 1)).items()}
    return Simulation(drawn, parameters | table.fixed, corpus.mean_length, log_likelihood)


def _with_forms(overt: Corpus, forms: np.ndarray) -> Corpus:
    mentions = overt.mentions.copy()
    mentions.loc[mentions["choice"], "form"] = forms
    mentions["length"] = mentions["length"].mask(mentions["form"] == "pronoun", 1).mask(mentions["form"] == "zero", 0)
    return replace(overt, mentions=with_antecedents(mentions))


@ModelFunction
def _probabilities(speaker: Speaker, values: Values, choices: Choices) -> Array:
    return speaker.speak(choices, values).forms.probs


def draw_forms(design: Design, overt: Corpus, truth: Values, uniform: np.ndarray) -> tuple[Corpus, float]:
    """Each form is the `uniform` quantile of its distribution given the forms before it.

    All choices are drawn at once, again and again with the same numbers. A choice whose history has stopped changing is
    final, so this ends, after a few rounds, at exactly what drawing them one by one would give.
    """
    values = {name: value[0] for name, value in truth.items()}
    with in_float64():
        choices, drawn = design.choices(Approximator(design).accurate(truth).salience), None
        while True:
            probabilities = design.grid.from_grid(_probabilities(design.speaker, values, choices))
            forms = (probabilities.cumsum(1)[:, :-1] <= uniform[:, None]).sum(1)
            if drawn is not None and (forms == drawn).all():
                return design.corpus, float(np.log(probabilities[np.arange(len(forms)), forms]).sum())
            drawn, names = forms, np.array(design.speaker.outcome.forms)[forms]
            corpus = _with_forms(overt, np.where(names == "overt", overt.choices["form"], names))
            design = design.with_mentions(corpus.mentions)
            choices = Choices(**design.choice_arrays, histories=choices.histories)  # salience does not depend on forms
