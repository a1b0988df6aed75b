"""Bayesian Rational Speech Acts models of when speakers drop a pronoun.

>>> import bayes_zp as zp
>>> corpus = zp.read("sample")
>>> fits = {name: zp.fit(corpus, zp.Model(cost_function=name)) for name in ("global", "local")}
>>> zp.compare(fits)
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_zp.corpus import Corpus, fetch, read
from bayes_zp.errors import InputError, UnreliableLooWarning, UntrustedFitWarning
from bayes_zp.version import __version__ as __version__

if TYPE_CHECKING:
    from bayes_zp.cues.listening import listen
    from bayes_zp.design.model import Model
    from bayes_zp.evaluation.baselines import baselines
    from bayes_zp.evaluation.comparison import compare
    from bayes_zp.evaluation.replication import replicate
    from bayes_zp.evaluation.robustness import robustness
    from bayes_zp.experiments.analysis import continuation
    from bayes_zp.fitting import fit, fit_all
    from bayes_zp.loading import load
    from bayes_zp.report import plots
    from bayes_zp.report.page import write_report
    from bayes_zp.results.fit import Fit
    from bayes_zp.results.generation import simulate
    from bayes_zp.running import run

__all__ = [
    "Corpus",
    "Fit",
    "InputError",
    "Model",
    "UnreliableLooWarning",
    "UntrustedFitWarning",
    "baselines",
    "compare",
    "continuation",
    "fetch",
    "fit",
    "fit_all",
    "listen",
    "load",
    "plots",
    "read",
    "replicate",
    "robustness",
    "run",
    "simulate",
    "write_report",
]

# Imported on first use, so that reading a corpus, and the `zpr2` process, never load JAX.
_HOMES = {
    "Fit": "results.fit",
    "Model": "design.model",
    "baselines": "evaluation.baselines",
    "compare": "evaluation.comparison",
    "continuation": "experiments.analysis",
    "fit": "fitting",
    "fit_all": "fitting",
    "listen": "cues.listening",
    "load": "loading",
    "replicate": "evaluation.replication",
    "robustness": "evaluation.robustness",
    "run": "running",
    "simulate": "results.generation",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name not in (*_HOMES, "plots"):
        raise AttributeError(f"module 'bayes_zp' has no attribute {name!r}")
    with warnings.catch_warnings():  # NumPyro imports this, and in a notebook it asks for ipywidgets. We do not use it.
        warnings.filterwarnings("ignore", "IProgress not found")
        import_module("tqdm.auto")
    if name == "plots":
        return import_module("bayes_zp.report.plots")
    return getattr(import_module(f"bayes_zp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
