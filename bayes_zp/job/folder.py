"""The folder that `run` writes to. It holds one run's results, and keeps what other runs left in `earlier`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from inspect import getsource
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from filelock import FileLock, Timeout

from bayes_zp.design.model import Model
from bayes_zp.errors import InputError
from bayes_zp.job.stamps import fingerprint, made_from, move_with_stamp, record
from bayes_zp.outputs import RUN_MARK, remove_scratch, stamp_of, unprotected, write_csv
from bayes_zp.results.fit import Fit, load_speaker
from bayes_zp.results.storage import describe_model


class RunFolder:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.path, self.say = path, say
        self.report, self.scores = path / "report.html", path / "scores.csv"
        self.choices, self.comparison = path / "choices.csv", path / "comparison.csv"
        self.robustness, self.population = path / "robustness.csv", path / "population.csv"

    def fit_file(self, name: str) -> Path:
        return self.path / "fits" / f"{name}.nc"

    def _places_in_earlier(self, file: Path) -> Iterator[Path]:
        first = self.path / "earlier" / file.relative_to(self.path)
        return chain([first], (first.with_stem(f"{first.stem}-{number}") for number in count(2)))

    def _set_aside(self, file: Path) -> Path:
        move_with_stamp(file, target := next(each for each in self._places_in_earlier(file) if not each.exists()))
        return target

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second run out. The system lifts the lock when this process ends, even if it is killed."""
        lock = FileLock(self.path / f"{RUN_MARK}.lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / RUN_MARK).touch()
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                "another run is writing here; wait for it, or give --out another folder", self.path
            ) from None
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror or error}", self.path) from None
        try:
            for folder in (self.path / "fits", self.path / "report_files"):
                remove_scratch(folder)
            for file in (self.report, self.scores, self.choices, self.comparison, self.robustness, self.population):
                remove_scratch(self.path, file.name)
                remove_scratch(self.path, stamp_of(file).name)
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self, files: Collection[Path], inputs: str = "") -> Iterator[None]:
        """For a block that writes these files. What is in their place is set aside, unless a run wrote it so."""
        in_the_way = [file for file in files if file.exists() and made_from(file) is None]
        moved = {file: self._set_aside(file) for file in in_the_way}
        try:
            yield
        finally:
            for file, target in moved.items():
                if file.exists():
                    self.say(f"note: {file} was not as this version's `run` left it, so it is kept as {target}")
                else:  # the write failed
                    move_with_stamp(target, file)
        for file in files:
            record(file, inputs)

    def make_once(self, file: Path, make: Callable[[], object], *inputs: Any) -> bool:
        """Make the file, unless a run has made it from the same inputs before. Returns whether it was made now."""
        wanted = fingerprint(*inputs)
        kept = (file, *takewhile(Path.exists, self._places_in_earlier(file)))
        found = next((each for each in kept if made_from(each) == wanted), None)
        if found != file:
            with self.writing([file], wanted):
                if found:
                    move_with_stamp(found, file)
                else:
                    make()
        if found:
            self.say(f"reusing {file}")
        return not found

    def fit_once(self, name: str, model: Model, fit: Callable[[], Fit], text: bool, *inputs: Any) -> Fit:
        file, made = self.fit_file(name), []

        def make() -> None:
            made.append(fit())
            made[0].save(file, text=text)

        # A stamp cannot tell whether the user has edited her own function or distribution, so those are never reused.
        if callable(model.salience) or callable(model.cost_function) or any(p.support for p in model.priors.values()):
            inputs += (uuid4().hex,)
        else:  # a built-in function or its default priors may have been edited too
            inputs += (getsource(model.salience_equation.function), getsource(model.cost_equation.function), str(model))
        return made[0] if self.make_once(file, make, describe_model(model), text, *inputs) else load_speaker(file)

    def variants_once(self, file: Path, name: str, check: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """`name` is that of the fit that is checked."""
        self.make_once(file, lambda: write_csv(check(), file), self.fit_file(name))
        text = {"variant": str, "parameter": unprotected}
        return pd.read_csv(file, converters=text, dtype={"holds": "boolean", "trusted": bool})

    def set_aside_all_but(self, files: Collection[Path]) -> None:
        """Move the fits, scores and tables that are not this run's, so that nobody takes them for its own."""
        stamped = (*sorted(self.path.glob("fits/*.nc")), self.robustness, self.population)
        results = [*(file for file in stamped if stamp_of(file).exists()), self.scores, self.comparison]
        if stale := [file for file in results if file.exists() and file not in files]:
            for file in stale:
                self._set_aside(file)
            names = ", ".join(file.name for file in stale)
            self.say(f"note: moved to {self.path / 'earlier'}, as they are not from this run: {names}")
