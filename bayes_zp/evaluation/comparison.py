"""Which model predicts best, and is the gap more than noise?"""

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bayes_zp.design.listeners import Scores, read_by_id
from bayes_zp.errors import InputError, counted, warn
from bayes_zp.evaluation.baselines import is_baseline
from bayes_zp.evaluation.checks import calibration, held_out_probability
from bayes_zp.model.functions import name_of
from bayes_zp.model.parameters import slug
from bayes_zp.model.specification import Specification
from bayes_zp.results.fit import Fit, load_speaker
from bayes_zp.results.prediction import beside

FEW_DOCUMENTS = 10
SMALL_GAP = 4
"""Below this many nats the standard error of a difference is itself unreliable (Sivula et al. 2020)."""
Fits = Mapping[str, Fit] | Iterable[Fit | str | Path]


class FewDocumentsWarning(UserWarning):
    """Too few documents for a clustered standard error to be reliable."""


def default_name(listener: str, model: Specification) -> str:
    """Such as `counts-recency-global`. A speaker of the user's is named before its cost function, if it has one."""
    if model.is_regression:
        return "formula" if listener == "counts" else "formula-scores"
    parts = ("salience", *["speaker"] * callable(model.speaker), "cost_function")
    return "-".join([listener, *(name_of(getattr(model, part)) for part in parts if part in model.equations)])


def named(fits: Fits | Fit) -> dict[str, Fit]:
    """A file is named by its stem, and a bare fit by its listener, salience and cost function."""
    if isinstance(fits, Mapping):
        result = {str(name): fit for name, fit in fits.items()}
    else:
        result = {}
        for each in [fits] if isinstance(fits, Fit | str | Path) else fits:
            name = default_name(each.listener, each.model) if isinstance(each, Fit) else Path(each).stem
            if name in result:
                raise InputError(f"two fits are both called {name!r}; rename one")
            result[name] = each if isinstance(each, Fit) else load_speaker(each)
    if not result:
        raise InputError("there are no fits")
    return result


def standard_errors(values: np.ndarray, documents: np.ndarray) -> tuple[float, float]:
    """Of a sum over choices: as if they were independent, and clustered by document.

    A large document pulls the mean towards itself, which shrinks its own residual. The clustered error undoes that
    with Bell and McCaffrey's (2002) correction, CR2.
    """
    residuals, shares = values - values.mean(), np.bincount(documents) / len(documents)
    plain = np.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else np.nan
    clustered = np.sqrt((np.bincount(documents, residuals) ** 2 / (1 - shares)).sum()) if len(shares) > 1 else np.nan
    return plain, clustered


def pointwise(fits: dict[str, Fit]) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """The choices, and each fit's estimates in their order. Fits of different choices are refused."""
    (first, reference), *_ = fits.items()
    choices, estimates = reference.corpus.choices, {}
    for name, fit in fits.items():
        own = fit.corpus.choices
        rows = pd.Index(own["id"]).get_indexer(choices["id"])
        if len(own) != len(choices) or (rows < 0).any():
            cause = f"{len(choices):,} and {len(own):,}, of which {(rows >= 0).sum():,} are shared"
            raise InputError(
                f"{first} and {name} were fitted to different choices ({cause}), so they cannot be compared"
            )
        if ((own["form"] == "zero").to_numpy()[rows] != (choices["form"] == "zero").to_numpy()).any():
            raise InputError(f"{first} and {name} disagree on which choices are zero, so they cannot be compared")
        estimates[name] = fit.estimates.iloc[rows].reset_index(drop=True)
    return choices, estimates


def side_by_side(fits: dict[str, Fit]) -> pd.DataFrame:
    """A row a choice, with a set of columns for each model, such as `p_zero_counts_recency_global`."""
    choices, estimates = pointwise(fits)
    return beside(choices, pd.concat([each.add_suffix(f"_{slug(name)}") for name, each in estimates.items()], axis=1))


def clustered_multiple(documents: np.ndarray) -> float:
    """How many clustered standard errors make a 95% interval.

    The degrees of freedom are Satterthwaite's for CR2: one less than the number of documents if all are the same size,
    and fewer the more their sizes differ.
    """
    shares = np.bincount(documents) / len(documents)
    if len(shares) < 2:
        return np.nan
    weights = shares**2 / (1 - shares)
    return stats.t.ppf(0.975, 1 / ((shares**2).sum() + weights.sum() ** 2 - (weights**2).sum()))


def verdict_of(gap: float, error: float, clustered: float, documents: np.ndarray) -> str:
    if abs(gap) < max(SMALL_GAP, 2 * error):
        return "within noise"
    # A few documents would rank a large gap below a small one by the luck of how alike they are.
    carries_over = documents.max() + 1 >= FEW_DOCUMENTS and abs(gap) > clustered_multiple(documents) * clustered
    return "worse" if carries_over else "worse on these texts"


class Gap(NamedTuple):
    """One model's elpd minus another's."""

    size: float
    error: float
    clustered: float
    verdict: str


def gap_between(one: pd.Series, other: pd.Series, documents: np.ndarray) -> Gap:
    gaps = (one - other).to_numpy()
    errors = standard_errors(gaps, documents)
    return Gap(gaps.sum(), *errors, verdict_of(gaps.sum(), *errors, documents))


def _scores(elpds: pd.DataFrame, documents: np.ndarray) -> pd.DataFrame:
    best, rows = elpds.sum().idxmax(), {}
    for name, elpd in elpds.items():
        gaps = (elpd - elpds[best]).to_numpy()
        with np.errstate(invalid="ignore"):
            (se, se_clustered), (dse, dse_clustered) = (standard_errors(x, documents) for x in (elpd.to_numpy(), gaps))
        rows[name] = {
            "elpd": elpd.sum(),
            "se": se,
            "elpd_diff": gaps.sum(),
            "dse": dse,
            "se_clustered": se_clustered,
            "dse_clustered": dse_clustered,
            "verdict": "best" if name == best else verdict_of(gaps.sum(), dse, dse_clustered, documents),
            "log_loss": -elpd.mean(),
        }
    return pd.DataFrame.from_dict(rows, "index")


def _gains_over_controls(estimates: dict[str, pd.DataFrame], documents: np.ndarray) -> pd.DataFrame:
    rows: dict[str, dict[str, float | str]] = {}
    for (name, table), prefix in product(estimates.items(), ("", "kfold_")):
        if f"{prefix}elpd_control" in table:
            gain, error, clustered, verdict = gap_between(
                table[f"{prefix}elpd"], table[f"{prefix}elpd_control"], documents
            )
            verdict = verdict.replace("worse", "better" if gain > 0 else "worse") if np.isfinite(gain) else "undefined"
            found: dict[str, float | str] = {"gain": gain, "dse": error, "dse_clustered": clustered, "verdict": verdict}
            rows.setdefault(name, {}).update({f"{prefix}control_{key}": value for key, value in found.items()})
    return pd.DataFrame.from_dict(rows, "index")


def _as_classifier(zero: np.ndarray, elpd: np.ndarray) -> dict[str, float]:
    right = (said := held_out_probability(zero, elpd) > 0.5) == zero
    return {
        "accuracy": right.mean(),
        "balanced_accuracy": pd.Series(right).groupby(zero).mean().mean(),
        "zero_f1": 2 * right[zero].sum() / max(zero.sum() + said.sum(), 1),
    }


def _calibration_error(zero: np.ndarray, estimates: pd.DataFrame) -> float:
    bins = calibration(zero, estimates)
    return np.average((bins["observed"] - bins["predicted"]).abs(), weights=bins["choices"])


def compare(fits: Fits, *, external: Mapping[str, Scores] | None = None) -> pd.DataFrame:
    """Rank fits of the same choices by their held-out log score for zero against overt.

    Args:
        fits: by name, or a list of fits or of their files.
        external: models fitted elsewhere, by name, as files or tables of `id,elpd` from their own LOO.

    Returns a row for each model, the best first, with these columns:

    - `elpd`, `se`: the sum of LOO log scores and its standard error. `log_loss` is minus their mean.
    - `elpd_diff`, `dse`: the model's elpd minus the best one's, and that difference's standard error.
    - `se_clustered`, `dse_clustered`: the same errors, allowing that choices within a document go together.
    - `verdict`: `best`; `within noise` (under 4 nats or two `dse`); `worse`; or `worse on these texts`, where the
      clustered error leaves open whether other texts would agree, or there are under ten documents to tell by.
    - `kfold_...`: the same from K-fold by document, for the fits that have the same folds.
    - `control_gain`, `control_dse`, `control_dse_clustered`, `control_verdict`: for a fit that has a control, its elpd
      minus the control's. The verdict may also be `better`. `control_trusted` is the verdict on the control's sampler.
    - `elpd_form`: the score for all four forms, for fits that predict them.
    - `accuracy`, `balanced_accuracy`, `zero_f1`: of the held-out P(zero), cut at one half.
    - `calibration_error`: the mean gap between that P(zero) and the drop rate, over ten bins.
    - `trusted`: whether the sampler passed its diagnostics.
    - `unreliable_loo`: how many choices' LOO scores are in doubt. An external model lacks these last three.

    >>> zp.compare({"mine": fit})["verdict"].tolist()
    ['best']
    """
    fits = named(fits)
    choices, estimates = pointwise(fits)
    zero, documents = (choices["form"] == "zero").to_numpy(), pd.factorize(choices["document"])[0]
    if lacking := [name for name, table in estimates.items() if "elpd" not in table]:
        raise InputError(f"{lacking[0]} was fitted without LOO (--no-loo), so it cannot be compared")
    elpds = pd.DataFrame({name: table["elpd"] for name, table in estimates.items()})
    for name, given in (external or {}).items():
        if name in elpds:
            raise InputError(f"two models are both called {name!r}; rename one")
        elpds[name] = read_by_id(given, "elpd", choices["id"], choices["id"])[choices["id"]].to_numpy()
        if not (elpds[name] <= 0).all():
            raise InputError(f"every elpd of {name} must be a log probability: present, and at most 0")

    table = _scores(elpds, documents)
    folded = {name: each for name, each in estimates.items() if "kfold_elpd" in each}
    if folded:
        if len({each["fold"].to_numpy().tobytes() for each in folded.values()}) > 1:
            raise InputError("these fits have different folds; give them all the same --kfold")
        table = table.join(
            _scores(pd.DataFrame({n: each["kfold_elpd"] for n, each in folded.items()}), documents).add_prefix("kfold_")
        )
    table = table.join(_gains_over_controls(estimates, documents))
    if controls := {name: fit.about["control"]["trusted"] for name, fit in fits.items() if "control" in fit.about}:
        table["control_trusted"] = pd.Series(controls)
    if forms := {name: each["elpd_form"].sum() for name, each in estimates.items() if "elpd_form" in each}:
        table["elpd_form"] = pd.Series(forms)
    table = table.join(pd.DataFrame({name: _as_classifier(zero, elpd.to_numpy()) for name, elpd in elpds.items()}).T)
    table["calibration_error"] = pd.Series({name: _calibration_error(zero, each) for name, each in estimates.items()})
    table["trusted"] = pd.Series({name: fit.diagnostics.trusted for name, fit in fits.items()})
    table["unreliable_loo"] = pd.Series({name: fit.diagnostics.unreliable_loo for name, fit in fits.items()})
    table.insert(0, "model", table.index)
    compares = len(table) > 1 or "control_gain" in table
    if compares and (count := int(documents.max()) + 1) < FEW_DOCUMENTS:
        message = f"with only {counted(count, 'document')}, the data cannot show whether a gap holds for other texts"
        warn(message, FewDocumentsWarning)
    return table.sort_values("elpd", ascending=False, kind="stable")


class Ranking:
    """Which of some fits predict best, and which one to show in detail."""

    def __init__(self, fits: dict[str, Fit], external: Mapping[str, Scores] | None = None) -> None:
        self.fits = fits
        self.choices, self.estimates = pointwise(fits)
        self.documents = pd.factorize(self.choices["document"])[0]
        self.comparison: pd.DataFrame | None = None
        if external or all("elpd" in each for each in self.estimates.values()):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FewDocumentsWarning)  # the page says so itself
                self.comparison = compare(fits, external=external)

    @cached_property
    def speakers(self) -> list[str]:
        """The fits other than baselines, best first."""
        ranked = self.fits if self.comparison is None else self.comparison.index
        ours = [name for name in ranked if name in self.fits]
        return [name for name in ours if not is_baseline(self.fits[name].model)] or ours

    @cached_property
    def featured(self) -> str:
        """The simplest speaker that is within noise of the best, since the winner among equals is down to chance.

        A listener that does not beat its control is passed over: what it gains is no knowledge of referents.
        """
        earned = [name for name in self.speakers if not self.fails_its_control(name)] or self.speakers
        sound = [name for name in earned if self.fits[name].diagnostics.trusted] or earned
        if self.comparison is None:
            return sound[0]
        equals = [name for name in self.fits if name in sound and self.gap(name, sound[0]).verdict == "within noise"]
        return min(equals or sound[:1], key=self._complexity)

    def fails_its_control(self, name: str) -> bool:
        gain = self.gain_over_control(name)
        return gain is not None and not (gain.size > 0 and gain.verdict != "within noise")

    def _complexity(self, name: str) -> tuple[int, bool, bool, bool, str]:
        size, model = self.fits[name].table.dimension, self.fits[name].model
        return size, model.speaker != "paper", model.cost_function != "global", model.salience != "recency", name

    def gap(self, one: str, other: str, column: str = "elpd") -> Gap:
        return gap_between(self.estimates[one][column], self.estimates[other][column], self.documents)

    def gain_over_control(self, name: str, column: str = "elpd") -> Gap | None:
        table, control = self.estimates[name], f"{column}_control"
        return gap_between(table[column], table[control], self.documents) if control in table else None
