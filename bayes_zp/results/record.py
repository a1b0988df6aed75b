"""What a fit holds, and its file keeps. fit.py adds the methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus import Corpus
from bayes_zp.design.constants import Constants
from bayes_zp.design.design import Design
from bayes_zp.design.model import Model
from bayes_zp.errors import counted
from bayes_zp.model.parameters import ParameterTable

DRAW_MORE = "Draw more (--draws)."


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
    """Reasons not to trust the draws."""
    cautions: list[str]
    """What to bear in mind although the sampler did its job."""
    unreliable_loo: int = 0
    """How many choices' LOO scores are in doubt. That bears on comparisons, and not on the parameters."""
    refitted: int = 0
    """How many choices were scored with a fit that left them out."""

    @property
    def trusted(self) -> bool:
        """Whether the sampler did its job."""
        return not self.problems

    @property
    def reasons(self) -> str:
        """The problems in one text, which gives the advice that they share only once."""
        text = " ".join(self.problems)
        return text.replace(f" {DRAW_MORE}", "", max(text.count(DRAW_MORE) - 1, 0))

    @property
    def sampler_verdict(self) -> str:
        if self.problems:
            return f"Do not trust this fit: {self.reasons}"
        if np.isnan(self.ess_bulk):
            return "Every parameter is fixed, so there was nothing to sample."
        return (
            f"The sampler can be trusted: the chains agree (R-hat at most {self.r_hat:.3f}), there are at least "
            f"{min(self.ess_bulk, self.ess_tail):,.0f} effective draws, and no divergences."
        )

    @property
    def loo_verdict(self) -> str:
        if (count := self.unreliable_loo) and self.problems:
            return f"LOO is unreliable for {counted(count, 'choice')} (by Pareto k). Mend the sampler's failure first."
        if count:
            advice = (
                "Refits did not settle this. Draw more (--draws), and look for outliers where `pareto_k` is high."
                if self.refitted
                else f"To score each with a fit that leaves it out, fit again with --refits {count}."
            )
            return (
                f"LOO is unreliable for {counted(count, 'choice')} (by Pareto k), so its elpd may be off; "
                f"the parameters are not affected. {advice}"
            )
        reliable = self.trusted and not np.isnan(self.pareto_k + self.ess_bulk)
        return f"LOO is reliable (Pareto k at most {self.pareto_k:.2f})." if reliable else ""

    def __str__(self) -> str:
        return f"{self.sampler_verdict} {self.loo_verdict}".strip()


@dataclass(eq=False, repr=False)
class FitRecord:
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

    # The rest is for the package's own use.
    constants: Constants
    table: ParameterTable
    datasets: dict[str, xr.Dataset]
    """ArviZ's groups, such as `posterior`."""
    estimates: pd.DataFrame
    """What the fit says about each choice."""


def fitted_design(fit: FitRecord) -> Design:
    """The fit's view of its own corpus."""
    scores = fit.estimates["score"].set_axis(fit.corpus.choices["id"]) if fit.constants.has_scores else None
    return Design.for_prediction(fit.model, fit.constants, fit.table, fit.corpus, scores)
