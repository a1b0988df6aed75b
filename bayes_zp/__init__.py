"""Bayesian Rational Speech Acts models of when speakers drop a pronoun."""

from bayes_zp.corpus import Corpus, read
from bayes_zp.errors import InputError

__version__ = "0.1.0"
__all__ = ["Corpus", "InputError", "read"]
