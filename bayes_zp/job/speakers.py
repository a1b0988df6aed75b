"""The speakers that one `run` fits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from bayes_zp.corpus import Corpus
from bayes_zp.design.design import Design
from bayes_zp.design.formula_coding import encode
from bayes_zp.design.model import Model
from bayes_zp.design.tabulation import settable, tabulate
from bayes_zp.errors import InputError, require_known, warn
from bayes_zp.evaluation.comparison import default_name
from bayes_zp.model.cost import COST_FUNCTIONS, USUAL_COSTS
from bayes_zp.model.equation import Equation
from bayes_zp.model.listener import LISTENERS
from bayes_zp.model.parameters import INTERCEPT, storable
from bayes_zp.model.specification import Function, Names, names_in

Functions = str | Function | Iterable[str | Function]


def listeners_of(given: Names | None, has_scores: bool, has_encoder: bool) -> tuple[str, ...]:
    listeners = names_in(given or ("neural" if has_scores else "counts"))
    for each in listeners:
        require_known("listener", each, LISTENERS)
    if (has_scores or has_encoder) and "neural" not in listeners:
        raise InputError("--scores and --encoder are for the neural listener; add it with --listener counts,neural")
    return listeners


def speakers_of(
    corpus: Corpus,
    shared: Model,
    listeners: tuple[str, ...],
    saliences: Functions,
    costs: Functions | None,
    priors: Mapping[str, Any],
    fixed: Mapping[str, Any],
    mean_length: float | None,
    columns: Names,
) -> dict[str, tuple[str, Model]]:
    """By name, each speaker's listener and model. All are checked against the corpus."""
    if not (costs or corpus.has_chains):
        costs = "global"
    if not costs:
        has_roles = corpus.choices["role"].notna().all()
        costs = [name for name in USUAL_COSTS if has_roles or COST_FUNCTIONS[name].needs != "role"]
        if not has_roles:
            warn("the centering cost is left out, since it needs every choice's role")

    if names_in(columns) and not any(map(callable, costs := list(_each(costs)))):
        raise InputError("`columns` names what a cost function of your own reads, and there is none")

    priors, fixed = ({storable(name): value for name, value in each.items()} for each in (priors, fixed))

    def taking(model: Model, names: Iterable[str], **changes: Any) -> Model:
        """A prior or a fixed value goes to every model that has its parameter."""
        own = {*names}
        given = {"priors": priors, "fixed": fixed}
        return model.replace(
            **{part: {k: v for k, v in each.items() if k in own} for part, each in given.items()}, **changes
        )

    speakers, unused = {}, {*priors, *fixed}
    for salience, cost in product(_each(saliences), _each(costs)):
        own_arguments = [p for each in (salience, cost) if callable(each) for p in Equation(each).parameters]
        bare = taking(
            shared, own_arguments, salience=salience, cost_function=cost, columns=columns if callable(cost) else ()
        )
        # A formula is checked with its fixed coefficients, which may be what makes it estimable.
        bare = taking(bare, [*(bare.rows if corpus.has_chains else ()), *_coefficients(bare, corpus)])
        constants = Design.for_fitting(bare, corpus, None, mean_length).constants
        for listener in listeners:
            for_listener = replace(constants, listener=listener)
            model = taking(bare, [*bare.priors, *bare.fixed, *settable(tabulate(bare, for_listener))])
            tabulate(model, for_listener)
            if (name := default_name(listener, model, corpus)) in speakers:
                raise InputError(f"two speakers are both called {name!r}; give each function a name of its own")
            speakers[name] = listener, model
            unused -= {*model.priors, *model.fixed}
    if unused:
        raise InputError(f"none of these models has a parameter {min(unused)!r}")
    return dict(sorted(speakers.items(), key=lambda item: listeners.index(item[1][0])))


def _coefficients(model: Model, corpus: Corpus) -> list[str]:
    names = encode(model.formula, corpus.choices, model.rows)["coefficients"] if model.formula else {}
    return [name for name in names if name != INTERCEPT]


def _each(given: Functions) -> Iterable[str | Function]:
    return [given] if isinstance(given, str) or callable(given) else dict.fromkeys(given)
