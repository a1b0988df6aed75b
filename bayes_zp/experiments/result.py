"""`Continuation`: what an experiment showed, and its file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
import xarray as xr

from bayes_zp.report.wording import series
from bayes_zp.results import draws, storage
from bayes_zp.results.record import Diagnostics
from bayes_zp.results.storage import from_dataset, to_dataset

KIND = "continuation"
TABLES = ("trials", "comparison", "ranking", "cells", "biases")
NAMES = {"bayesian": "Bayesian", "expectancy": "Expectancy", "mirror": "Mirror", "rsa": "RSA"}


@dataclass(eq=False, repr=False)
class Continuation:
    """The result of `continuation`. Printing it shows the comparison, and which model wins."""

    name: str
    trials: pd.DataFrame
    comparison: pd.DataFrame
    """A row for each model, estimate and prompt."""
    ranking: pd.DataFrame
    """The pooled models over all the prompts, best first."""
    cells: pd.DataFrame
    biases: pd.DataFrame
    posterior: xr.Dataset
    """The draws by chain. The names of the RSA model's parameters start with `rsa_`."""
    sample_stats: xr.Dataset
    diagnostics: Diagnostics
    notes: list[str]
    about: dict[str, Any]

    @property
    def verdict(self) -> str:
        """Which model wins, and by how much."""
        best, *rivals = self.ranking.itertuples()
        gaps: dict[bool, list[str]] = {True: [], False: []}
        for rival in rivals:
            interval = f" ({rival.gap_low:.3f} to {rival.gap_high:.3f})" * pd.notna(rival.gap_low)
            gaps[bool(rival.gap_low > 0)].append(f"{NAMES[rival.model]} by {rival.gap:.3f}{interval}")
        lead = "has the lowest log loss" if gaps[False] else "wins, with a log loss of"
        sentences = [f"The {NAMES[best.model]} model {lead}{',' * bool(gaps[False])} {best.log_loss:.3f} nats a trial."]
        sentences += [f"It beats {series(gaps[True])}."] if gaps[True] else []
        sentences += [f"It leads {series(gaps[False])}, which other items might reverse."] if gaps[False] else []
        sentences += [
            "With one item there is no interval."
            if pd.isna(best.log_loss_se)
            else "Intervals are 95%, clustered by item."
        ]
        return " ".join(sentences if self.diagnostics.trusted else ["The sampler failed its diagnostics.", *sentences])

    def summary(self) -> pd.DataFrame:
        """The population's parameters and the conditions' values, as in `Fit.summary`."""
        own = [name for name, each in self.posterior.items() if each.ndim == 2 or str(name).endswith("_by_condition")]
        return draws.summarise(draws.scalars(self.posterior[own])).assign(trusted=self.diagnostics.trusted)

    def to_frame(self) -> pd.DataFrame:
        """A row for each draw, as in `Fit.to_frame`."""
        return draws.as_frame(self.posterior)

    def to_bytes(self) -> memoryview:
        """The contents of fit.nc."""
        record = {"name": self.name, "notes": self.notes, "about": self.about, "diagnostics": asdict(self.diagnostics)}
        groups = {"posterior": self.posterior, "sample_stats": self.sample_stats}
        groups |= {name: to_dataset(getattr(self, name)) for name in TABLES}
        return storage.as_netcdf(KIND, self.diagnostics, record, groups)

    @classmethod
    def read(cls, path: Path) -> Self:
        def restore(tree: xr.DataTree) -> Any:
            fields: dict[str, Any] = {name: json.loads(tree.attrs[name]) for name in ("name", "notes", "about")}
            fields |= {name: tree[name].to_dataset() for name in ("posterior", "sample_stats")}
            fields |= {name: from_dataset(tree[name].to_dataset()) for name in TABLES}
            return cls(**fields, diagnostics=Diagnostics(**json.loads(tree.attrs["diagnostics"])))

        return storage.opened(path, KIND, restore)

    def __repr__(self) -> str:
        table = self.comparison.drop(columns=["gap", "gap_low", "gap_high"])
        lines = [table.to_string(index=False, float_format="{:.4f}".format), self.verdict, str(self.diagnostics)]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])
