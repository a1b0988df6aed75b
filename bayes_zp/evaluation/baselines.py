"""Rivals to the speaker. Each is a `Model` that ignores the listener, so it is fitted, scored and saved like any other."""

from bayes_zp.corpus import Corpus
from bayes_zp.model.model import Model

PAPER_VALUES = {"dropping_ratio": 0.1, "decay": 0.8, "cost": 1.0}
LEAST_SMOOTHING = 0.05
"""The paper has none, and so gives a zero with no earlier mention no chance and itself an infinite log loss."""


def baselines(corpus: Corpus, rival_of: Model | None = None) -> dict[str, Model]:
    """The base rate, Yeh and Mellish's rule with fitted error rates, the paper's fixed values, and a logistic regression.

    All but the paper's get the groups of `rival_of`. The regression also gets its predictors and everything that the
    extended speaker knows, with slopes that vary wherever the speaker's parameters do. A corpus without roles gets only
    the base rate and the paper's values.
    """
    rival_of = rival_of or Model()
    columns = [by.partition(":") for by in rival_of.by]
    by = [f"{column}:cost" if listed else column for column, _, listed in columns]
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
