"""Bayesian Rational Speech Acts models of when speakers drop a pronoun.

>>> import bayes_zp as zp
>>> corpus = zp.read("sample")
>>> fits = {name: zp.fit(corpus, zp.Model(cost_function=name)) for name in ("global", "local")}
>>> zp.compare(fits)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_zp.corpus import Corpus, read
from bayes_zp.errors import InputError

if TYPE_CHECKING:
    from bayes_zp.evaluation.baselines import baselines
    from bayes_zp.evaluation.comparison import compare
    from bayes_zp.evaluation.fitting import fit, fit_all
    from bayes_zp.evaluation.replication import replicate
    from bayes_zp.inference.fit import Fit
    from bayes_zp.inference.simulation import simulate
    from bayes_zp.inference.storage import load
    from bayes_zp.model.model import Model
    from bayes_zp.report import plots
    from bayes_zp.report.page import write_report

__version__ = "0.1.0"
__all__ = [
    "Corpus",
    "Fit",
    "InputError",
    "Model",
    "baselines",
    "compare",
    "fit",
    "fit_all",
    "load",
    "plots",
    "read",
    "replicate",
    "simulate",
    "write_report",
]

# Imported on first use, so that reading a corpus, and the `zpr2` process, never load JAX.
_HOMES = {
    "Fit": "inference.fit",
    "Model": "model.model",
    "baselines": "evaluation.baselines",
    "compare": "evaluation.comparison",
    "fit": "evaluation.fitting",
    "fit_all": "evaluation.fitting",
    "load": "inference.storage",
    "replicate": "evaluation.replication",
    "simulate": "inference.simulation",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("bayes_zp.report.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayes_zp' has no attribute {name!r}")
    return getattr(import_module(f"bayes_zp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
