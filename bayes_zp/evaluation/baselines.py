"""Rivals to the speaker. Each is a `Model`, so it is fitted, scored and saved like any other."""

import pandas as pd

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.design.columns import MOST_LEVELS, is_numeric, labels, split_by
from bayes_zp.design.design import Design
from bayes_zp.design.matrix import columns_of
from bayes_zp.design.model import Model
from bayes_zp.model.formula import parse
from bayes_zp.model.parameters import INTERCEPT, ParameterTable
from bayes_zp.model.speakers import TRUST
from bayes_zp.model.terms import ALL_TERMS, REGRESSORS, RULE
from bayes_zp.results.record import FitRecord

PAPER_VALUES = {"dropping_ratio": 0.1, "decay": 0.8, "cost": 1.0}
LEAST_SMOOTHING = 0.05
"""The paper has no smoothing. One zero without an earlier mention would then make its log loss infinite."""
NO_LISTENER = "no-listener"
BASELINES = ("base-rate", "rule", "paper-values", "regression", NO_LISTENER)


def baselines(corpus: CorpusLike, rival_of: Model | None = None) -> dict[str, Model]:
    """Five simpler models to set beside a speaker.

    Args:
        corpus: the one that they will be fitted to. Without roles it gets no `rule` or `regression`, and a token
            table gets only `base-rate` and `no-listener`.
        rival_of: the speaker. All but `paper-values` get its groups, and the regression also gets its predictors,
            its formula, the `columns` that its functions read, and its terms for clause type, animacy, direct
            speech and function.

    Returns:
        Models for `fit_all`, by name: `base-rate`, `rule` (Yeh and Mellish's, with fitted error rates), `paper-values`,
        `regression`, which is logistic and is given everything that the extended speaker knows, and `no-listener`,
        which is the speaker itself with a rationality of 0, if it has that parameter.

    >>> list(zp.baselines("sample"))
    ['base-rate', 'rule', 'paper-values', 'regression', 'no-listener']
    """
    corpus, rival_of = as_corpus(corpus), rival_of or Model()
    intercept, listed = "cost" if corpus.has_chains else INTERCEPT, _groups(corpus.choices, rival_of)
    by = [f"{column}:{intercept}" if each == [intercept] else column for column, each in listed.items()]
    of_formula = dict.fromkeys(
        each.column for each in parse(rival_of.formula or "1").groups if each.column not in listed
    )
    all_by = [*by, *(f"{column}:{intercept}" for column in of_formula)]
    if not corpus.has_chains:
        return {
            "base-rate": Model(by=all_by, fixed={"rationality": 0}),
            NO_LISTENER: without_listener(corpus, rival_of),
        }

    flat = Model(
        salience="whole",
        cost_function="constant",
        fixed={"rationality": 0},
        priors={"cost": "LogNormal(0, 2.5)"},
        by=all_by,
    )
    of_columns = [term for term in rival_of.terms if ALL_TERMS[term].codes]
    # The regression gets every column that the speaker's functions read. One with very many levels is a grouping.
    covered = (*rival_of.predictors, *columns_of(rival_of.formula or "1", corpus.choices))
    sizes = {each: labels(corpus.choices, each).nunique() for each in rival_of.columns if each not in covered}
    wide = [each for each, size in sizes.items() if size > MOST_LEVELS and not is_numeric(corpus.choices, each)]
    coefficients = {}
    if rival_of.formula:  # such a value may be what makes the formula estimable
        table = _table_with_scores(corpus, rival_of)
        coefficients = {
            name: x for name, x in rival_of.fixed.items() if name in table and table[name].kind == "coefficient"
        }
    models = {
        "base-rate": flat,
        "rule": flat.replace(terms=[RULE], priors={**flat.priors, "rule_applies": "LogNormal(0, 2.5)"}),
        "paper-values": Model(fixed=PAPER_VALUES | {"smoothing": LEAST_SMOOTHING}),
        "regression": flat.replace(
            terms=["role", "participant", "priming", "parallelism", "first_mention", REGRESSORS, *of_columns],
            predictors=[*rival_of.predictors, *(each for each, size in sizes.items() if size > 1 and each not in wide)],
            formula=rival_of.formula and f"{rival_of.formula} + 1",
            fixed=flat.fixed | coefficients,
            by=[*by, *(f"{each}:cost" for each in wide if each not in (*listed, *of_formula))],
        ),
    }
    has_roles = corpus.choices["role"].notna().all()
    models = {name: model for name, model in models.items() if has_roles or not model.terms}
    return models | ({NO_LISTENER: without_listener(corpus, rival_of)} if "rationality" in rival_of.rows else {})


def baselines_for(fit: FitRecord | Design) -> dict[str, Model]:
    """Those of a fit's model, less `no-listener` if the fit has no listener itself."""
    listens = "rationality" in fit.table and fit.table.fixed.get("rationality") != 0
    return {
        name: model
        for name, model in baselines(fit.corpus, Model(**fit.model.arguments)).items()
        if listens or name != NO_LISTENER
    }


def _groups(choices: pd.DataFrame, model: Model) -> dict[str, list[str]]:
    return dict(split_by(each, choices) for each in model.by)


def _table_with_scores(corpus: Corpus, model: Model) -> ParameterTable:
    return Design.of(model, corpus, listener="supplied").table


def without_listener(corpus: Corpus, model: Model) -> Model:
    """The same speaker with a rationality of 0, less the groups and priors of the parameters that then do nothing."""
    table = _table_with_scores(corpus, model)
    idle = {row.name for row in table.rows if row.kind in ("salience", "listener")} | {"rationality"}
    by = []
    for column, listed in _groups(corpus.choices, model).items():
        named = {name for name in listed if not name.startswith("-")}
        kept = [name for name in listed if name.removeprefix("-") not in idle]
        if not named or named - idle:
            by.append(f"{column}:{','.join(kept)}" if kept else column)
    # The salience's own settings stay, since a user's function needs them.
    gone = {"rationality", *(idle & {TRUST.name}), *(each.spread(name) for each in table.groupings for name in idle)}
    gone |= set() if by or parse(model.formula or "1").groups else {"spreads"}
    priors, fixed = (
        {name: value for name, value in each.items() if name not in gone} for each in (model.priors, model.fixed)
    )
    return model.replace(by=by, priors=priors, fixed=fixed | {"rationality": 0})


def is_baseline(model: Model) -> bool:
    """Whether it ignores the listener, or has the paper's values."""
    return model.fixed.get("rationality") == 0 or PAPER_VALUES.items() <= model.fixed.items()
