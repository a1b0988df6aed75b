"""Rivals to the speaker. Each is a `Model`, so it is fitted, scored and saved like any other."""

from bayes_zp.corpus import CorpusLike, as_corpus
from bayes_zp.design.columns import split_by
from bayes_zp.design.model import Model
from bayes_zp.model.terms import TERMS

PAPER_VALUES = {"dropping_ratio": 0.1, "decay": 0.8, "cost": 1.0}
LEAST_SMOOTHING = 0.05
"""The paper has no smoothing. One zero without an earlier mention would then make its log loss infinite."""


def baselines(corpus: CorpusLike, rival_of: Model | None = None) -> dict[str, Model]:
    """Four simpler models to set beside a speaker.

    Args:
        corpus: the one that they will be fitted to. Without roles it gets only `base-rate` and `paper-values`.
        rival_of: the speaker. All but `paper-values` get its groups, and the regression also gets its predictors,
            and its terms for clause type, animacy, direct speech and function.

    Returns:
        Models for `fit_all`, by name: `base-rate`, `rule` (Yeh and Mellish's, with fitted error rates), `paper-values`,
        and `regression`, which is logistic and is given everything that the extended speaker knows.

    >>> list(zp.baselines("sample"))
    ['base-rate', 'rule', 'paper-values', 'regression']
    """
    choices, rival_of = as_corpus(corpus).choices, rival_of or Model()
    by = [
        f"{column}:cost" if listed == ["cost"] else column
        for column, listed in (split_by(each, choices) for each in rival_of.by)
    ]
    flat = Model(
        salience="whole",
        cost_function="constant",
        fixed={"rationality": 0},
        priors={"cost": "LogNormal(0, 2.5)"},
        by=by,
    )
    of_columns = [term for term in rival_of.terms if TERMS[term].codes]
    models = {
        "base-rate": flat,
        "rule": flat.replace(terms=["rule"], priors={**flat.priors, "rule_applies": "LogNormal(0, 2.5)"}),
        "paper-values": Model(fixed=PAPER_VALUES | {"smoothing": LEAST_SMOOTHING}),
        "regression": flat.replace(
            terms=["role", "participant", "priming", "parallelism", "first_mention", "regression", *of_columns],
            predictors=rival_of.predictors,
        ),
    }
    has_roles = choices["role"].notna().all()
    return {name: model for name, model in models.items() if has_roles or not model.terms}


def is_baseline(model: Model) -> bool:
    """Whether it ignores the listener, or has the paper's values."""
    return model.fixed.get("rationality") == 0 or PAPER_VALUES.items() <= model.fixed.items()
