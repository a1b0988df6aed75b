"""The neural listener's scores for a run: the user's own, or ZPR²'s."""

import pickle
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import without_conditions
from bayes_zp.design.scores import Scores, read_scores
from bayes_zp.errors import InputError, UnavailableError
from bayes_zp.job.folder import RunFolder
from bayes_zp.outputs import write_csv

LISTEN = """
import pickle, sys, zpr2
from bayes_zp.errors import InputError, UnavailableError
try:
    zpr2.listen(**pickle.load(sys.stdin.buffer))
except InputError as error:
    sys.stdout.buffer.write(str(error).encode())
    sys.exit(3 if isinstance(error, UnavailableError) else 2)
except KeyboardInterrupt:
    sys.exit(130)
"""


def check_neural_listener(corpus: Corpus, given: Scores | None) -> None:
    if given is not None:
        read_scores(given, corpus)
    elif corpus.text is None:
        raise InputError("the neural listener needs words, which a table lacks; give it --scores", corpus.name)
    elif not find_spec("torch"):
        raise InputError("the neural listener needs torch: install bayes-zp with its `neural` extra")


def write_neural_scores(
    corpus: Corpus, folder: RunFolder, given: Scores | None, *, device: str, progress: bool, **settings: Any
) -> Scores:
    """Put them in the folder, and return them. `settings` are for `zpr2.listen`."""
    file = folder.scores
    if given is None:
        whole = without_conditions(corpus)
        listen = partial(_listen, {"corpus": whole, "out": file, "device": device, "progress": progress, **settings})
        folder.make_once(file, listen, whole.mentions, whole.text, _starting_model(), settings)
        return file
    if not (isinstance(given, PathLike | str) and file.exists() and file.samefile(given)):
        table = read_scores(given, corpus).rename("score").reset_index()  # type: ignore[union-attr]
        with folder.writing([file]):
            write_csv(table, file)
    return given


def _starting_model() -> Path | None:
    """The manifest of the model for Chinese, since installing or upgrading it changes the scores."""
    package = find_spec("zpr2_zh")
    return Path(package.origin).with_name("zpr2.json") if package and package.origin else None


def _listen(arguments: dict[str, Any]) -> None:
    """JAX and torch fight over a GPU, so the resolver has a process of its own, which ends before sampling starts."""
    child = subprocess.run([sys.executable, "-c", LISTEN], input=pickle.dumps(arguments), stdout=subprocess.PIPE)
    if child.returncode:
        cause = child.stdout.decode(errors="replace") if child.returncode in (2, 3) else ""
        kind = UnavailableError if child.returncode == 3 else InputError
        raise kind(cause or f"the neural listener's process ended with status {child.returncode}")
