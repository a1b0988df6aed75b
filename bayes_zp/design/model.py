"""`Model`: a specification (model/specification.py) that can also be applied to a corpus."""

from collections.abc import Callable
from functools import partial

import jax

from bayes_zp.corpus import CorpusLike, as_corpus
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Scores
from bayes_zp.model.specification import Specification


class Model(Specification):
    """An account of the speaker. The default is that of Chen et al. (2018), with priors in place of their fixed values.

    Printing a model shows its equations and priors.

    Args:
        speaker: `paper`, `regression` for the formula alone, or a function `(choices, salience, parameter, ...)` that
            returns the log odds of a zero. docs/speakers.md shows how to write one.
        salience: `recency`, `window`, `whole`, `power`, or a function `(distance, parameter, ...)`.
        cost_function: `global`, `local`, `power`, `exponential`, `centering`, `constant`, or a function
            `(choices, parameter, ...)`.
        priors: by parameter, a NumPyro distribution or its text, such as `"LogNormal(0, 1)"`. The names
            `coefficients`, `spreads` and `correlations` stand for all the parameters of that kind.
        fixed: by parameter, a value that is not inferred.
        terms: additions to the paper's speaker, such as `role` and `priming`.
        preset: `paper`, `extended` for the seven recommended terms, or `full` for all twelve.
        predictors: columns of the mention table that multiply the cost.
        by: columns whose groups get their own parameters, partially pooled: `"language"` or `"speaker:cost,decay"`.
        outcome: `zero` for zero against overt, or `form` for zero, pronoun, name and description.
        formula: the right-hand side of an lme4 formula, such as `"animacy * role + (1 + role | speaker)"`. Its value is
            added to the log odds of a zero. For a token table, it is the whole model. docs/formulas.md has the syntax.
        columns: those of your columns that your own speaker or cost function reads, as `choices.columns["age"]`, or as
            `choices.columns["mood"]["asks"]` for a level.

    >>> model = zp.Model(cost_function="local", priors={"decay": "Gamma(2, 2)"}, terms="role")
    """

    def to_numpyro(self, corpus: CorpusLike, scores: Scores | None = None) -> Callable[..., None]:
        """The bare NumPyro model of a corpus, which is the one that `fit` samples.

        Args:
            corpus: a `Corpus`, or anything that `read` takes.
            scores: as in `fit`.

        Returns:
            A model for NumPyro's `MCMC`, `SVI` or `Predictive`. Its site `form` holds the choices on a padded grid,
            with 0 for a zero. Call it with `condition=False` to draw that site. Turn on `jax_enable_x64` to sample it.

        >>> from numpyro.infer import MCMC, NUTS
        >>> mcmc = MCMC(NUTS(zp.Model().to_numpyro("sample")), num_warmup=500, num_samples=500)
        """
        design = Design.of(self, as_corpus(corpus), scores)
        return partial(design.speaker.generate, jax.device_get(Approximator(design).over_prior(6, 1e-11).arrays))
