"""The listeners of a run, and the scores in its folder: ZPR²'s, or else the user's own."""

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
from bayes_zp.design.listeners import Listener, Scores, listener_for, read_scores
from bayes_zp.errors import InputError, UnavailableError, warn
from bayes_zp.job.folder import RunFolder
from bayes_zp.outputs import write_csv
from bayes_zp.settings import FitSettings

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


def scores_by_listener(corpus: Corpus, names: tuple[str, ...], given: Scores | None) -> dict[str, Scores | None]:
    """The `given` scores are the supplied listener's, or else the neural one's. Refuses what cannot be listened to."""
    takes = "supplied" if "supplied" in names else "neural"
    scores = {name: given if name == takes else None for name in ("counts", *names)}
    read_scores(given, corpus)
    if "supplied" in names:
        listener_for(corpus, "supplied", given, 0)
    if "neural" in names and scores["neural"] is None:
        if corpus.text is None:
            raise InputError("the neural listener needs words, which a table lacks; give --scores", corpus.name)
        if not find_spec("torch"):
            raise InputError("the neural listener needs torch: install bayes-zp with its `neural` extra")
    return scores


def listeners_for(
    corpus: Corpus,
    scores: dict[str, Scores | None],
    folder: RunFolder,
    encoder: str | None,
    settings: FitSettings,
    *,
    alone: bool,
) -> dict[str, Listener]:
    """ZPR² makes any scores that the neural listener lacks. If it cannot, it is left out, unless it is `alone`."""
    file, seed, scores = folder.scores, settings["seed"], dict(scores)
    if "neural" in scores and scores["neural"] is None:
        whole, options = without_conditions(corpus), {"encoder": encoder, "seed": seed}
        arguments = {"corpus": whole, "out": file, "device": settings["device"], "progress": settings["progress"]}
        try:
            folder.make_once(
                file, partial(_listen, arguments | options), whole.mentions, whole.text, _starting_model(), options
            )
            scores["neural"] = file
        except UnavailableError as error:
            if encoder or alone:
                raise
            warn(f"going on without the neural listener, since {error}")
            del scores["neural"]
    else:
        for given in (each for each in scores.values() if each is not None):
            if not (isinstance(given, PathLike | str) and file.exists() and file.samefile(given)):
                with folder.writing({file: ""}):
                    write_csv(read_scores(given, corpus).rename("score").reset_index(), file)  # type: ignore[union-attr]
    return {name: listener_for(corpus, name, each, seed) for name, each in scores.items()}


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
