"""`load`, which opens any kind of saved fit."""

from pathlib import Path
from typing import Any

from bayes_zp.experiments.result import KIND, Continuation
from bayes_zp.model.functions import Function
from bayes_zp.results import storage
from bayes_zp.results.fit import load_speaker


def load(
    path: str | Path,
    *,
    speaker: Function | None = None,
    salience: Function | None = None,
    cost_function: Function | None = None,
) -> Any:
    """Open a fit that this release or an earlier one saved.

    Args:
        path: the file.
        speaker, salience, cost_function: your own function, if the fit had one. Predictions and effects need it.

    Returns:
        The `Fit`, with the priors that it was made with. For the file that `continuation` wrote, that call's result.

    >>> fit.save("speaker.nc")
    >>> again = zp.load("speaker.nc")
    """
    if storage.opened(Path(path), None, storage.kind_of) == KIND:
        return Continuation.read(Path(path))
    return load_speaker(path, speaker=speaker, salience=salience, cost_function=cost_function)
