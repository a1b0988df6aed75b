"""The NumPyro model of the free trials: whom a writer mentions next, P(r), and in what form, P(form | r)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd

from bayes_zp.deferred import Array
from bayes_zp.experiments.trials import Trials
from bayes_zp.model.generative import ChoiceRule
from bayes_zp.model.parameters import Grouping, Parameter, ParameterTable, Values, slug
from bayes_zp.model.pooling import per_choice, sample_parameters
from bayes_zp.model.priors import Prior
from bayes_zp.model.speakers import RATIONALITY, informativeness
from bayes_zp.sampling.density import PRODUCT_TERMS

AMBIGUOUS = ("zero", "pronoun")
"""The forms that could stand for any of an item's referents."""
WIDE_RATIONALITY = Prior("LogNormal", (0, 1))
"""Among few referents P(r) varies little, so it may need a much higher power than in a corpus."""
SPREAD = Prior("Gamma", (2, 3))
"""It keeps off 0, where the spreads of items and of their cells are hard to tell apart and slow to sample."""
SPREAD_OF_CONDITIONS = 1.5
"""It is fixed, since an experiment has too few conditions to infer it from."""


class TrialArrays(NamedTuple):
    referent: Array
    form: Array
    observed: Array
    groups: tuple[Array, ...]


@dataclass(frozen=True)
class Writer:
    """Each parameter is a log odds against the last referent or the last form, and varies among groups."""

    table: ParameterTable
    next_mention: tuple[str, ...]
    production: tuple[tuple[str, ...], ...]
    """By referent and form. With `rsa`, all referents have the same parameters."""
    forms: tuple[str, ...]
    rsa: bool

    @classmethod
    def of(cls, trials: Trials, levels: dict[str, list[str]], rsa: bool) -> Self:
        stems, forms = _distinct_slugs(trials.referents), tuple(trials.forms)
        next_mention = tuple(f"next_{stem}" for stem in stems[:-1])
        production = tuple(tuple(form if rsa else f"{form}_for_{stem}" for form in forms[:-1]) for stem in stems)
        names = tuple(dict.fromkeys([*next_mention, *(name for each in production for name in each)]))
        rows = [Parameter(name, name, "factor", Prior("Normal", (0, 2)), "real", neutral=0) for name in names]
        rows += [replace(RATIONALITY, fixed=None, prior=WIDE_RATIONALITY)] * rsa
        groupings = []
        for column, stem in zip(levels, _distinct_slugs([each.removeprefix("by ") for each in levels]), strict=True):
            # In the RSA speaker, a passage bears on the form only through P(r).
            varying = next_mention if rsa and column in ("item", "cell") else names
            groupings.append(grouping := Grouping(column, stem, varying, len(levels[column]), separate=True))
            fixed = SPREAD_OF_CONDITIONS if column == "condition" else None
            rows += [replace(grouping.spread_row(name), prior=SPREAD, fixed=fixed) for name in varying]
        return cls(ParameterTable(tuple(rows), tuple(groupings)), next_mention, production, forms, rsa)

    def biases(self, groups: tuple[Array, ...], values: Values) -> tuple[list[Array], list[list[Array]]]:
        """P(r) by referent, and numbers proportional to P(form | r) by referent and form."""
        parameters = per_choice(self.table, values, groups)

        def odds(names: tuple[str, ...]) -> list[Array]:
            return [*(jnp.exp(parameters[name]) for name in names), jnp.ones(())]

        weights = odds(self.next_mention)
        next_mention, production = [each / sum(weights) for each in weights], list(map(odds, self.production))
        if self.rsa:  # Eq. 3: P(form | r) ∝ L^rationality / C, where L is P(r) for an ambiguous form and 1 otherwise
            for listener, own in zip(next_mention, production, strict=True):
                understood = informativeness(listener, parameters["rationality"])
                own[:] = [
                    each * understood if form in AMBIGUOUS else each for form, each in zip(self.forms, own, strict=True)
                ]
        return next_mention, production

    def _rules(self, trials: TrialArrays, values: Values) -> tuple[ChoiceRule, ChoiceRule]:
        next_mention, production = self.biases(trials.groups, values)
        chosen = [trials.referent == number for number in range(len(next_mention))]
        forms = [
            sum(jnp.where(is_it, each, 0) for is_it, each in zip(chosen, form, strict=True))
            for form in zip(*production, strict=True)
        ]
        return ChoiceRule(next_mention, trials.observed), ChoiceRule(forms, trials.observed)

    def generate(self, trials: TrialArrays) -> None:
        referent, form = self._rules(trials, sample_parameters(self.table))
        numpyro.sample("referent", referent, obs=trials.referent)
        numpyro.sample("form", form, obs=trials.form)

    def likelihood(self, trials: TrialArrays, values: Values) -> Array:
        referent, form = self._rules(trials, values)
        return referent.likelihood(trials.referent) * form.likelihood(trials.form)


def _distinct_slugs(texts: list[str]) -> list[str]:
    stems: list[str] = []
    for stem in map(slug, texts):
        while stem in stems:
            stem += "_"
        stems.append(stem)
    return stems


def levels_of(trials: Trials) -> dict[str, list[str]]:
    """The groups of the free trials, by column. Cells are left out where they are just the items or the conditions."""
    sizes = trials.free.nunique()
    columns = ["condition", "item", *["cell"] * int(sizes["cell"] > sizes[["item", "condition"]].max())]
    columns += [column for column in trials.table if column.startswith("by ")]
    return {column: sorted(trials.free[column].unique()) for column in columns if sizes[column] > 1}


def groups_of(rows: pd.DataFrame, levels: dict[str, list[str]]) -> tuple[np.ndarray, ...]:
    return tuple(pd.Index(each).get_indexer(rows[column]) for column, each in levels.items())


class FreeTrials:
    """The sampler's source of data (see sampling/dynamics.py). Trials need no approximation."""

    accepted_error, rank = 0.0, 0

    def __init__(self, trials: Trials, levels: dict[str, list[str]]) -> None:
        free = trials.free.sort_values(list(trials.free))  # so that the order of a file's rows changes no draw
        self.size = len(free)
        # Trials that share all their groups lie in rows, so that parameters are looked up once for each row.
        alike = free.groupby([free[column] for column in levels] or np.zeros(self.size))
        width = int(alike.size().median())
        rank, places = alike.cumcount().to_numpy(), alike.ngroup().to_numpy() * self.size
        rows = pd.factorize(places + rank // width)[0]
        height = rows.max() + 1 - (rows.max() + 1) % -PRODUCT_TERMS

        def laid_out(values: np.ndarray, width: int = width) -> np.ndarray:
            grid = np.zeros((height, width), values.dtype)
            grid[rows, rank % width] = values
            return grid

        referent, form = groups_of(free, {"referent": trials.referents, "form": trials.forms})
        groups = tuple(laid_out(each, 1) for each in groups_of(free, levels))
        self.arrays = TrialArrays(laid_out(referent), laid_out(form), laid_out(np.ones(self.size, bool)), groups)

    def error(self, draws: Values) -> float:
        return 0.0

    def coarse(self, draws: Values | None = None, margin: int = 0) -> Self:
        return self

    accurate = cheap = coarse
