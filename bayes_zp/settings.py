"""The settings of a fit. `fit`, `fit_all`, `run` and the commands take their keywords, defaults and help from here."""

import inspect
import math
import textwrap
from collections.abc import Callable
from concurrent.futures import Executor
from numbers import Integral
from typing import Annotated, Any, NamedTuple, TypedDict, Unpack, get_type_hints

from bayes_zp.errors import Arguments, InputError, Result, require_known, suggests_keywords

DEVICES = ("auto", "cpu", "gpu")


class Setting(NamedTuple):
    default: Any
    help: str
    least: int | None = None


class FitSettings(TypedDict, total=False):
    chains: Annotated[int, Setting(4, "How many independent chains to run.", least=1)]
    draws: Annotated[int, Setting(1000, "How many draws to keep of each chain.", least=10)]
    seed: Annotated[int, Setting(0, "The same seed gives the same draws on the same machine.", least=0)]
    device: Annotated[str, Setting("auto", "auto, cpu or gpu.")]
    warmup: Annotated[
        int | None, Setting(None, "Warm-up steps. By default 50 to 700, as the posterior needs.", least=25)
    ]
    target_accept: Annotated[
        float | None,
        Setting(None, "NUTS's target. By default 0.9 or 0.8, and higher in a further run after divergences."),
    ]
    loo: Annotated[bool, Setting(True, "Score each choice by PSIS-LOO, which comparing needs.")]
    refits: Annotated[
        int | None, Setting(None, "The most choices to score by a refit where LOO fails: 20, or 3 from 5,000 choices.")
    ]
    kfold: Annotated[int | None, Setting(None, "Also cross-validate by document, with this number of folds.")]
    control: Annotated[
        bool | None, Setting(None, "Also fit the listener's control. `run` does so when it also fits the counts.")
    ]
    mean_length: Annotated[float | None, Setting(None, "In place of the corpus's mean length of an overt mention.")]
    vectorised: Annotated[bool | None, Setting(None, "Run many short chains in one `vmap`, as on a GPU.")]
    executor: Annotated[Executor | None, Setting(None, "Runs fits side by side. The draws do not depend on it.")]
    progress: Annotated[bool, Setting(True, "Show a bar in a terminal or notebook. `run` also says what it found.")]


KINDS = get_type_hints(FitSettings)
SETTINGS: dict[str, Setting] = {name: each.__metadata__[0] for name, each in FitSettings.__annotations__.items()}


def completed(**given: Unpack[FitSettings]) -> FitSettings:
    """All the settings, checked."""
    settings: Any = {name: each.default for name, each in SETTINGS.items()} | given
    require_known("device", settings["device"], DEVICES)
    for name, (_, _, least) in SETTINGS.items():
        if (
            least is not None
            and (value := settings[name]) is not None
            and not (isinstance(value, Integral) and int(value) >= least)
        ):
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if (target := settings["target_accept"]) is not None and not 0 < target < 1:
        raise InputError(f"target_accept lies between 0 and 1, not at {target}")
    if (length := settings["mean_length"]) is not None and not 0 < length < math.inf:
        raise InputError(f"mean_length must be positive, not {length}")
    return settings


def takes_settings(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Spells out a function's `**settings` for `help` and notebooks. Editors read them from `Unpack[FitSettings]`."""
    *own, _ = (signature := inspect.signature(function)).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.default, annotation=KINDS[name])
        for name, each in SETTINGS.items()
    ]
    function.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    lines = "".join(f"{name}: {each.help}\n" for name, each in SETTINGS.items())
    function.__doc__ = (inspect.getdoc(function) or "").replace(
        "\nReturns:", textwrap.indent(lines, "    ") + "\nReturns:"
    )
    return suggests_keywords(function)


def recorded(settings: FitSettings) -> dict[str, Any]:
    """Those that a fit's `about` keeps as they were given."""
    given: Any = settings
    asked = {name: kind(given[name]) for name, kind in (("warmup", int), ("target_accept", float)) if given[name]}
    return {name: int(given[name]) for name in ("chains", "draws", "seed")} | ({"asked": asked} if asked else {})


def used_again(about: dict[str, Any]) -> dict[str, Any]:
    """The settings with which to fit a variant or a rival of a fit."""
    return {name: about[name] for name in ("chains", "draws", "seed")} | about.get("asked", {})
