"""The speakers that one `run` fits."""

import inspect
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from bayes_zp.corpus import Corpus
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import FROM_A_FILE
from bayes_zp.design.matrix import coefficients_of
from bayes_zp.design.model import Model
from bayes_zp.design.tabulation import settable, tabulate
from bayes_zp.errors import InputError, require_known, warn
from bayes_zp.evaluation.comparison import default_name
from bayes_zp.fitting import prepare
from bayes_zp.model.cost import COST_FUNCTIONS, USUAL_COSTS
from bayes_zp.model.functions import Function
from bayes_zp.model.parameters import storable
from bayes_zp.model.speakers import LISTENERS
from bayes_zp.model.specification import Names, names_in
from bayes_zp.settings import FitSettings

Functions = str | Function | Iterable[str | Function]


def listeners_of(given: Names | None, has_scores: bool, has_encoder: bool) -> tuple[str, ...]:
    listeners = names_in(given or ("supplied" if has_scores else "counts"))
    for each in listeners:
        require_known("listener", each, LISTENERS)
    if has_scores and not {*FROM_A_FILE} & {*listeners}:
        raise InputError("--scores are for the supplied listener; add it with --listener counts,supplied")
    if has_encoder and "neural" not in listeners:
        raise InputError("--encoder is for the neural listener; add it with --listener counts,neural")
    return listeners


def usual_costs(corpus: Corpus) -> list[str]:
    if not corpus.has_chains:
        return ["global"]
    if not (has_roles := corpus.choices["role"].notna().all()):
        warn("the centering cost is left out, since it needs every choice's role")
    return [name for name in USUAL_COSTS if has_roles or COST_FUNCTIONS[name].needs != "role"]


def combinations_of(
    corpus: Corpus, speakers: Functions, saliences: Functions, costs: Functions | None
) -> list[dict[str, Any]]:
    """Each speaker with each salience, and with each cost function if it takes one."""
    costs = _each(costs or usual_costs(corpus))
    return [
        {"speaker": speaker, "salience": salience, "cost_function": cost}
        for speaker, salience in product(_each(speakers), _each(saliences))
        for cost in (costs if speaker == "paper" or "overt_cost" in _arguments(speaker) else ["global"])
    ]


def designs_of(
    corpus: Corpus,
    combinations: list[dict[str, Any]],
    shared: dict[str, Any],
    listeners: tuple[str, ...],
    settings: FitSettings,
) -> dict[str, Design]:
    """By name, a design for each listener and combination. `shared` has `Model`'s other keywords."""
    given = {part: {storable(name): x for name, x in (shared[part] or {}).items()} for part in ("priors", "fixed")}

    def of(names: Collection[str]) -> dict[str, Any]:
        """A prior or a fixed value goes to every model that has its parameter."""
        return {part: {name: x for name, x in each.items() if name in names} for part, each in given.items()}

    def bare(functions: dict[str, Any]) -> Model:
        reads_columns = callable(functions["speaker"]) or callable(functions["cost_function"])
        own = of([name for function in functions.values() for name in _arguments(function)])
        arguments: dict[str, Any] = shared | own | functions | {"columns": shared["columns"] if reads_columns else ()}
        model = Model(**arguments)
        # A formula is checked with its fixed coefficients, which may be what makes it estimable.
        rows = model.rows if corpus.has_chains else {}
        return model.replace(**of([*rows, *coefficients_of(model.formula or "1", corpus.choices, rows)]))

    models = dict(enumerate(map(bare, combinations)))
    if names_in(shared["columns"]) and not any(model.columns for model in models.values()):
        raise InputError("`columns` names what a speaker or cost function of your own reads, and there is none")
    designs = {}
    for listener, design in product(listeners, prepare(corpus, models, settings).values()):
        names = settable(tabulate(design.model, replace(design.constants, listener=listener)))
        model = design.model.replace(**of([*design.model.priors, *design.model.fixed, *names]))
        if (name := default_name(listener, model)) in designs:
            raise InputError(f"two speakers are both called {name!r}; give each function a name of its own")
        designs[name] = design.with_model(model, listener)
    used = {name for design in designs.values() for name in (*design.model.priors, *design.model.fixed)}
    if unused := {*given["priors"], *given["fixed"]} - used:
        raise InputError(f"none of these models has a parameter {min(unused)!r}")
    return designs


def _arguments(function: str | Function) -> list[str]:
    return list(inspect.signature(function).parameters) if callable(function) else []


def _each(given: Functions) -> list[str | Function]:
    return [given] if isinstance(given, str) or callable(given) else list(dict.fromkeys(given))
