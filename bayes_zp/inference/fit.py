"""`Fit`: a posterior, with all that comparing, predicting and reporting need."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError, require_known
from bayes_zp.inference import draws as posterior_draws
from bayes_zp.inference import prediction
from bayes_zp.inference.resolution import resolve
from bayes_zp.model.design import Design
from bayes_zp.model.model import Model
from bayes_zp.model.plan import Plan, Values
from bayes_zp.model.planning import Constants, plan_of
from bayes_zp.model.scores import Scores

MOST_GROUPS_LISTED, MOST_GROUPS_CONTRASTED, MOST_CONTRASTS = 50, 12, 20_000
MOST_ROWS_PRINTED = 40
MOST_LOG_LIKELIHOODS = 1_000_000_000


@dataclass(frozen=True)
class Diagnostics:
    """Whether a fit can be trusted. Printing it gives the verdict in plain words."""

    r_hat: float
    """The largest of any parameter; likewise the smallest effective sample sizes."""
    ess_bulk: float
    ess_tail: float
    divergences: int
    pareto_k: float
    """The largest of any choice; NaN without LOO."""
    problems: list[str]
    """Reasons not to trust the numbers."""
    cautions: list[str]
    """What to bear in mind although the sampler did its job."""

    @property
    def trusted(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        if self.problems:
            return "Do not trust this fit: " + " ".join(self.problems)
        if np.isnan(self.ess_bulk):
            return "Every parameter is fixed, so there was nothing to sample."
        loo = "" if np.isnan(self.pareto_k) else f" LOO is reliable (Pareto k at most {self.pareto_k:.2f})."
        return (
            f"The sampler can be trusted: the chains agree (R-hat at most {self.r_hat:.3f}), there are at least "
            f"{min(self.ess_bulk, self.ess_tail):,.0f} effective draws, and no divergences.{loo}"
        )


@dataclass(eq=False, repr=False)
class Fit:
    """The result of `fit` or `load`."""

    model: Model
    corpus: Corpus
    diagnostics: Diagnostics
    about: dict[str, Any]
    """The sampler's settings and record, the device and the libraries' versions."""
    checks: pd.DataFrame
    """Observed drop rates by role, person and distance, beside the 95% posterior predictive interval."""
    sensitivity: pd.DataFrame
    """By parameter: how much power-scaling the `prior` or the `likelihood` moves the posterior (over 0.05 is notable),
    and the posterior's `width` as a share of the prior's."""
    _constants: Constants
    _groups: dict[str, xr.Dataset]
    _estimates: pd.DataFrame

    @cached_property
    def _plan(self) -> Plan:
        return plan_of(self.model, self._constants)

    @property
    def _draws(self) -> Values:
        return posterior_draws.unlabelled(self._plan, self.posterior)

    @property
    def posterior(self) -> xr.Dataset:
        return self._groups["posterior"]

    @property
    def listener(self) -> str:
        return "neural" if self._constants.neural else "counts"

    @property
    def notes(self) -> list[str]:
        """What a reader of these numbers must know about the corpus, the model and the fit."""
        return [*self.corpus.notes, *self._constants.notes, *self.diagnostics.cautions]

    @property
    def choices(self) -> pd.DataFrame:
        """A row a choice: the table's columns, then posterior means of `L`, `C` and `p_zero`, its 95% interval, and the
        choice's `elpd` and `pareto_k` from LOO and `kfold_elpd` from K-fold, where those were run."""
        return prediction.beside(self.corpus.choices, self._estimates)

    def summary(self) -> pd.DataFrame:
        """A row a parameter: `mean`, `sd`, `median`, the 95% interval from `lower` to `upper`, and ArviZ's diagnostics.

        Up to 50 groups are listed, and up to 12 are contrasted in ratio, decay and cost. `trusted` is the verdict on
        the whole fit.
        """
        named = posterior_draws.scalars(self.posterior, MOST_GROUPS_LISTED)
        for grouping in self._plan.groupings:
            main = [name for name in grouping.parameters if name in ("dropping_ratio", "decay", "cost")]
            if grouping.size <= MOST_GROUPS_CONTRASTED:
                named |= posterior_draws.contrasts(self._plan, self.posterior, grouping, main)
        return posterior_draws.summarise(named).assign(trusted=self.diagnostics.trusted)

    def contrasts(self, by: str, parameter: str | None = None) -> pd.DataFrame:
        """Every pair of groups, as in `summary`, with `p_greater`: the probability that the first's is larger."""
        groupings = {grouping.column: grouping for grouping in self._plan.groupings}
        require_known("grouping", by, groupings)
        grouping = groupings[by]
        if parameter is not None:
            require_known("pooled parameter", parameter, grouping.parameters)
        parameters = [parameter] if parameter else list(grouping.parameters)
        if len(parameters) * grouping.size**2 / 2 > MOST_CONTRASTS:
            raise InputError(f"{grouping.size:,} groups make too many pairs; take those you need from `posterior`")
        tables = []
        for name in parameters:
            pairs = posterior_draws.contrasts(self._plan, self.posterior, grouping, [name])
            level = self._plan.domains[name] == "positive"
            tables.append(
                posterior_draws.summarise(pairs).assign(p_greater=[(x > level).mean() for x in pairs.values()])
            )
        return pd.concat(tables).assign(trusted=self.diagnostics.trusted)

    def to_frame(self) -> pd.DataFrame:
        """A row a draw, with `.chain`, `.iteration` and `.draw` as R's posterior package reads them."""
        chain, iteration = np.indices((self.posterior.sizes["chain"], self.posterior.sizes["draw"])).reshape(2, -1) + 1
        columns = {name: values.ravel() for name, values in posterior_draws.scalars(self.posterior).items()}
        return pd.DataFrame({".chain": chain, ".iteration": iteration, ".draw": np.arange(len(chain)) + 1} | columns)

    def to_arviz(self, pointwise: bool = True) -> xr.DataTree:
        """For any ArviZ function. `pointwise` adds log-likelihood and posterior predictive, both draws × choices."""
        groups = dict(self._groups)
        if pointwise:
            sizes, design = self.posterior.sizes, self._design()
            if sizes["chain"] * sizes["draw"] * len(design.table) > MOST_LOG_LIKELIHOODS:
                raise InputError(
                    "the log-likelihood would take over 8 GB; pass pointwise=False, and use `compare` for LOO"
                )

            def keep(block: prediction.Block) -> prediction.Columns:
                uniform = np.random.default_rng([self.about["seed"], block.rows[0]]).random(block.p_zero.shape)
                return {
                    "log_likelihood": np.log(block.p_margin),
                    "posterior_predictive": np.int8(uniform < block.p_zero),
                }  # type: ignore[dict-item]

            coordinates = {name: self.posterior[name] for name in ("chain", "draw")} | {
                "choice": groups["observed_data"]["choice"]
            }
            for group, values in prediction.over_blocks(design, self._draws, keep).items():
                by_draw = values.T.reshape(sizes["chain"], sizes["draw"], -1)
                groups[group] = xr.Dataset({"zero": (("chain", "draw", "choice"), by_draw)}, coordinates)
        return xr.DataTree.from_dict(groups)

    def predict(self, corpus: Corpus, scores: Scores | None = None) -> pd.DataFrame:
        """`choices` for another corpus, with `elpd` the log predictive density. New groups come from the population.

        For the corpus that was fitted, `elpd` is LOO's.
        """
        self._warn_if_wider(corpus)
        design = Design.of(self.model, corpus, scores, self._constants)
        draws = prediction.with_new_groups(design, self._draws, self.about["seed"])
        results = pd.DataFrame(
            prediction.over_blocks(
                design, draws, lambda block: prediction.estimates(block) | prediction.log_scores(block)
            )
        )
        key = ["id", "referent", "form"]
        fitted = self.corpus.choices[key].assign(row=range(len(self._estimates)))
        rows = design.table[key].merge(fitted, how="left")["row"].dropna().astype(int)
        same = rows[np.isclose(results["p_zero"][rows.index], self._estimates["p_zero"].to_numpy()[rows], 1e-6)]
        if len(same) == len(rows) and "elpd" in self._estimates:
            held_out = [name for name in ("elpd", "elpd_form") if name in results]
            results.loc[same.index, held_out] = self._estimates[held_out].to_numpy()[same]
        elif len(rows):
            warnings.warn(f"{len(rows):,} of these choices were fitted, so their elpd is optimistic", stacklevel=2)
        return prediction.beside(design.table, results)

    def resolve(self, corpus: Corpus) -> pd.DataFrame:
        """The pragmatic listener of Eq. 1. A row for each zero choice and candidate: `id`, `candidate`, its `salience`
        P(r), its `probability` given that a zero was used, and whether it is the `true` referent."""
        self._warn_if_wider(corpus)
        return resolve(self.model, self._constants, self._draws, corpus, self.about["seed"])

    def save(self, path: str | Path, text: bool = True) -> None:
        """One netCDF file, which ArviZ opens without this package. Without `text`, the words are left out."""
        from bayes_zp.inference.storage import save

        save(self, Path(path), text)

    def _warn_if_wider(self, corpus: Corpus) -> None:
        if lacking := [each for each in self.corpus.conditions if each not in corpus.conditions]:
            message = f"this fit is of choices where {' and '.join(lacking)}; narrow the corpus alike with --where"
            warnings.warn(message, stacklevel=3)

    def _design(self) -> Design:
        scores = self._estimates["score"].set_axis(self.corpus.choices["id"]) if self._constants.neural else None
        return Design.of(self.model, self.corpus, scores, self._constants)

    def __repr__(self) -> str:
        summary = self.summary()[["mean", "sd", "lower", "upper", "r_hat", "ess_bulk"]]
        if len(summary) > MOST_ROWS_PRINTED:
            summary = summary.loc[list(self._plan.priors)]
        table = summary.to_string(
            index_names=False, float_format="{:.3f}".format, formatters={"ess_bulk": "{:.0f}".format}
        )
        fixed = ", ".join(f"{name} = {value:g}" for name, value in self._plan.fixed)
        lines = [str(self.corpus), *([table] if len(summary) else []), *([f"fixed: {fixed}"] if fixed else [])]
        return "\n".join([*lines, str(self.diagnostics), *(f"note: {note}" for note in self.notes)])
