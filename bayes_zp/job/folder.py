"""The folder that `run` writes to. It holds one run's results, and keeps what other runs left in `earlier`.

A result is used again if its fingerprint, a hash of all that it was made from, is the one wanted. A fit holds its own.
The folder's mark lists those of its tables, each beside a hash of the table.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from glob import escape
from inspect import getsource
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from filelock import FileLock, Timeout

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Listener
from bayes_zp.errors import InputError
from bayes_zp.fitting import fit_designs
from bayes_zp.outputs import RUN_FILES, RUN_MARK, remove_scratch, unprotected, write_csv, write_files
from bayes_zp.results.fit import Fit, load_speaker
from bayes_zp.results.storage import describe_model, opened
from bayes_zp.sampling.devices import helper
from bayes_zp.settings import FitSettings
from bayes_zp.version import __version__


class RunFolder:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self.path, self.say, self.mark = path, say, path / RUN_MARK
        self.files = [path / name for name in RUN_FILES]
        self.report, self.comparison, self.choices, self.scores, self.robustness, self.population = self.files

    def fit_file(self, name: str) -> Path:
        return self.path / "fits" / f"{name}.nc"

    def _in_earlier(self, file: Path) -> Path:
        return self.path / "earlier" / file.relative_to(self.path)

    def _set_aside(self, file: Path) -> Path:
        first = self._in_earlier(file)
        places = chain([first], (first.with_stem(f"{first.stem}-{number}") for number in count(2)))
        return _move(file, next(each for each in places if not each.exists()))

    def _tables(self) -> list[str]:
        return self.mark.read_text("latin-1").splitlines()

    def _made_from(self, file: Path) -> str | None:
        """The file's fingerprint, or None if no run wrote it as it is now."""
        if not file.is_file():
            return None
        if file.suffix != ".nc":
            contents = _hash_of(file)
            return next((line[len(contents) :] for line in reversed(self._tables()) if line.startswith(contents)), None)
        with suppress(InputError):
            return opened(file, None, lambda tree: json.loads(tree.attrs["about"]).get("fingerprint"))
        return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second run out. The system lifts the lock when this process ends, even if it is killed."""
        lock = FileLock(self.path / f"{RUN_MARK}.lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.mark.touch()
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
            for file in (*self.files, self.mark):
                remove_scratch(self.path, file.name)
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self, files: dict[Path, str]) -> Iterator[None]:
        """For a block that writes these files, with these fingerprints.

        What is there is set aside, unless it is a run's table or report, which has none and can be made from the fits.
        """
        moved = {file: self._set_aside(file) for file in files if file.exists() and self._made_from(file) != ""}
        try:
            yield
        finally:
            for file, target in moved.items():
                if file.exists():
                    self.say(f"note: the {file} that was there is kept as {target}")
                else:  # the write failed
                    _move(target, file)
        if lines := [_hash_of(file) + each for file, each in files.items() if file.suffix != ".nc"]:
            write_files({self.mark: "\n".join([*self._tables(), *lines]).encode("latin-1")})

    def _take_back(self, file: Path, wanted: str) -> bool:
        """Whether a run has made the file with this fingerprint. If it has been set aside, it is put back."""
        kept = (file, *self._in_earlier(file).parent.glob(f"{escape(file.stem)}*{file.suffix}"))
        if found := next((each for each in kept if self._made_from(each) == wanted), None):
            if found != file:
                with self.writing({file: wanted}):
                    _move(found, file)
            self.say(f"reusing {file}")
        return bool(found)

    def make_once(self, file: Path, make: Callable[[], object], *inputs: Any) -> None:
        if not self._take_back(file, wanted := fingerprint(*inputs)):
            with self.writing({file: wanted}):
                make()

    def sample_or_load(
        self, designs: dict[str, Design], listeners: dict[str, Listener], settings: FitSettings, text: bool
    ) -> dict[str, Fit]:
        """Those that the folder has are loaded. The others are fitted, and each is saved as soon as it is done."""
        data = fingerprint(corpus := next(iter(designs.values())).corpus, text)
        wanted = {name: f"{name} {_of_fit(each, data, listeners, settings)}" for name, each in designs.items()}
        fits = {
            name: load_speaker(file) for name in designs if self._take_back(file := self.fit_file(name), wanted[name])
        }
        missing = {name: each for name, each in designs.items() if name not in fits}

        def save(name: str) -> None:
            with self.writing({self.fit_file(name): wanted[name]}):
                fits[name].save(self.fit_file(name), text=text)

        with helper(len(corpus.choices)) as meanwhile:
            for name, fit in fit_designs(missing, listeners, settings):
                fits[name] = replace(fit, about=fit.about | {"fingerprint": wanted[name]})
                meanwhile(save, name)
        return {name: fits[name] for name in designs}

    def variants(self, file: Path, fit: Fit, check: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        self.make_once(file, lambda: write_csv(check(), file), fit.about["fingerprint"])
        text = {"variant": str, "parameter": unprotected}
        return pd.read_csv(file, converters=text, dtype={"holds": "boolean", "trusted": bool})

    def set_aside_all_but(self, files: Collection[Path]) -> None:
        """Move the fits, scores and tables that are not this run's, so that nobody takes them for its own."""
        others = sorted({*self.path.glob("fits/*.nc")} - {*files})
        stale = [file for file in others if str(self._made_from(file)).startswith(f"{file.stem} ")]
        if stale := stale + [file for file in self.files if file.exists() and file not in files]:
            for file in stale:
                self._set_aside(file)
            names = ", ".join(file.name for file in stale)
            self.say(f"note: moved to {self.path / 'earlier'}, as they are not from this run: {names}")


def _of_fit(design: Design, data: str, listeners: dict[str, Listener], settings: FitSettings) -> str:
    model, source = design.model, listeners[design.constants.listener].source
    if model.functions or any(prior.support for prior in model.priors.values()):
        return uuid4().hex  # the user may have edited her own function or distribution
    code = [getsource(each.function) for each in model.equations.values()]  # so may a built-in one have been
    own = {
        name: each for name, each in settings.items() if name not in ("device", "vectorised", "executor", "progress")
    }
    own["control"] = bool(own["control"]) and design.constants.has_scores
    described = describe_model(model), str(model), code, design.table
    return fingerprint(data, *described, Path(source) if isinstance(source, str) else source, own)


def fingerprint(*parts: Any) -> str:
    """A hash of corpora, tables, files' contents and anything that JSON can hold."""

    def plain(part: Any) -> Any:
        if isinstance(part, Corpus):
            return vars(part) | {"files": None}
        if isinstance(part, pd.DataFrame | pd.Series):
            return _hash(part.to_csv().encode())
        return _hash_of(Path(part).expanduser()) if isinstance(part, PathLike) else str(part)

    return _hash(json.dumps([__version__, *parts], default=plain).encode())


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _hash_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _move(file: Path, target: Path) -> Path:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        return file.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", target) from None
