"""The folder that `run` writes to."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.design.model import Model
from bayes_zp.job.stamps import Stamp, fingerprint
from bayes_zp.outputs import require_output, write_csv
from bayes_zp.results.fit import Fit, load
from bayes_zp.results.storage import describe_model


class RunFolder:
    def __init__(self, path: Path, corpus: Corpus, say: Callable[[str], None]) -> None:
        self.path, self.say, self.corpus = path, say, fingerprint(corpus)
        self.report, self.scores = path / "report.html", path / "scores.csv"
        for name in ("report.html", "comparison.csv", "choices.csv", "scores.csv", "fits/fit.nc"):
            require_output(path / name, corpus.files)

    def fit_once(
        self,
        name: str,
        make: Callable[[], dict[str, Fit]],
        model: Model,
        scores: Path | None,
        settings: Any,
        text: bool,
    ) -> Fit:
        """The fit that an earlier run made from the same corpus, model, scores and settings, or else a new one."""
        stamp = Stamp(self.path / "fits" / f"{name}.nc", self.corpus, describe_model(model), scores, settings, text)
        # A stamp cannot tell whether the user has edited her own function or distribution.
        own = callable(model.salience) or callable(model.cost_function) or any(p.support for p in model.priors.values())
        if stamp.is_current() and not own:
            self.say(f"reusing {stamp.file}")
            return load(stamp.file)
        fit = make()[name]
        fit.save(stamp.file, text=text)
        stamp.record()
        self.say(f"wrote {stamp.file}")
        return fit

    def write_tables(self, choices: pd.DataFrame, comparison: pd.DataFrame | None, fits: dict[str, Fit]) -> None:
        if stale := sorted(path.name for path in (self.path / "fits").glob("*.nc") if path.stem not in fits):
            self.say(
                f"note: {', '.join(stale)} in {self.path / 'fits'} came from another run, and stayed out of this one"
            )
        write_csv(choices, self.path / "choices.csv")
        if comparison is None:
            (self.path / "comparison.csv").unlink(missing_ok=True)
        else:
            write_csv(comparison, self.path / "comparison.csv")
