"""Rivals to the speaker. Each is a `Model`, so it is fitted, scored and saved like any other."""

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.evaluation.fitting import fit_all
from bayes_zp.inference.fit import Fit
from bayes_zp.model.model import Model

PAPER_VALUES = {"dropping_ratio": 0.1, "decay": 0.8, "cost": 1.0}
LEAST_SMOOTHING = 0.05
"""The paper has none, and so gives a zero with no earlier mention no chance and itself an infinite log loss."""


def baselines(corpus: Corpus, rival_of: Model | None = None) -> dict[str, Model]:
    """The base rate, Yeh and Mellish's rule with fitted error rates, the paper's values, and a logistic regression.

    All but the paper's get the groups of `rival_of`. The regression also gets its predictors and everything that the
    extended speaker knows, with slopes that vary wherever the speaker's parameters do. A corpus without roles gets only
    the base rate and the paper's values.
    """
    rival_of = rival_of or Model()
    columns = [by.partition(":") for by in rival_of.by]
    by = [f"{column}:cost" if listed.strip() == "cost" else column for column, _, listed in columns]
    flat = Model(
        salience="whole",
        cost_function="constant",
        fixed={"rationality": 0},
        priors={"cost": "LogNormal(0, 2.5)"},
        by=by,
    )
    models = {
        "base-rate": flat,
        "rule": flat.replace(terms=["rule"], priors={**flat.priors, "rule_applies": "LogNormal(0, 2.5)"}),
        "paper-values": Model(fixed=PAPER_VALUES | {"smoothing": LEAST_SMOOTHING}),
        "regression": flat.replace(
            terms=["role", "participant", "priming", "parallelism", "first_mention", "regression"],
            predictors=rival_of.predictors,
        ),
    }
    has_roles = corpus.choices["role"].notna().all()
    return {name: model for name, model in models.items() if has_roles or not model.terms}


def is_baseline(model: Model) -> bool:
    """It ignores the listener, or has the paper's values."""
    return model._fixed.get("rationality") == 0 or PAPER_VALUES.items() <= model.fixed.items()


def with_baselines(fits: dict[str, Fit]) -> dict[str, Fit]:
    """These fits, and the baselines fitted as the best informed of them was."""
    rival = max(fits.values(), key=lambda fit: (len(fit.model.by), len(fit.model.predictors)))
    models = baselines(rival.corpus, rival.model)
    if taken := [name for name in models if name in fits and not is_baseline(fits[name].model)]:
        raise InputError(f"{taken[0]} is a baseline's name; rename that fit")
    settings = {name: rival.about[name] for name in ("chains", "draws", "seed", "kfold")}
    return fits | fit_all(rival.corpus, {name: model for name, model in models.items() if name not in fits}, **settings)
