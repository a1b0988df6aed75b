"""The speakers that one `run` fits."""

import inspect
from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches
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
from bayes_zp.model.specification import BUILT_IN, Names, names_in, speaker_and_parts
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
    corpus: Corpus, speakers: Functions, saliences: Functions, costs: Functions | None, outcome: str
) -> list[dict[str, Any]]:
    """Each speaker with each salience and each cost function, as far as it reads them."""
    costs = _each(costs or usual_costs(corpus))
    return [
        {"speaker": speaker, "salience": salience, "cost_function": cost}
        for speaker in _each(speakers)
        for parts in [speaker_and_parts(speaker, outcome)[1]]
        for salience in (_each(saliences) if "salience" in parts else ["recency"])
        for cost in (costs if "cost_function" in parts else ["global"])
    ]


def designs_of(
    corpus: Corpus,
    combinations: list[dict[str, Any]],
    shared: dict[str, Any],
    listeners: tuple[str, ...],
    settings: FitSettings,
) -> dict[str, Design]:
    """By name, a design for each listener and combination. `shared` has `Model`'s other keywords."""
    chosen = {part: {storable(name): x for name, x in (shared[part] or {}).items()} for part in ("priors", "fixed")}
    named = {*chosen["priors"], *chosen["fixed"]}

    def priors_and_fixed(names: Collection[str]) -> dict[str, Any]:
        """A prior or a fixed value goes to every model that has its parameter."""
        return {part: {name: x for name, x in each.items() if name in names} for part, each in chosen.items()}

    def before_listeners(functions: dict[str, Any]) -> Model:
        """The model, as yet without the priors and fixed values that depend on its listener or its groups."""
        reads_columns = callable(functions["speaker"]) or callable(functions["cost_function"])
        names = [name for function in functions.values() for name in _arguments(function)]
        # A misspelt name goes along, so that `Model` can point to it.
        misspelt = [x for name in {*names} - {*named, *BUILT_IN} for x in get_close_matches(name, named, 1, 0.8)]
        own = priors_and_fixed([*names, *misspelt])
        arguments: dict[str, Any] = shared | own | functions | {"columns": shared["columns"] if reads_columns else ()}
        model = Model(**arguments)
        # A formula is checked with its fixed coefficients, which may be what makes it estimable.
        rows = model.rows if corpus.has_chains else {}
        return model.replace(**priors_and_fixed([*rows, *coefficients_of(model.formula or "1", corpus.choices, rows)]))

    models = dict(enumerate(map(before_listeners, combinations)))
    if names_in(shared["columns"]) and not any(model.columns for model in models.values()):
        raise InputError("`columns` names what a speaker or cost function of your own reads, and there is none")
    designs = {}
    for listener, design in product(listeners, prepare(corpus, models, settings, listeners[0]).values()):
        names = settable(tabulate(design.model, replace(design.constants, listener=listener)))
        model = design.model.replace(**priors_and_fixed([*design.model.priors, *design.model.fixed, *names]))
        if (name := default_name(listener, model)) in designs:
            raise InputError(f"two speakers are both called {name!r}; give each function a name of its own")
        designs[name] = design.with_model(model, listener)
    used = {name for design in designs.values() for name in (*design.model.priors, *design.model.fixed)}
    if unused := named - used:
        raise InputError(f"none of these models has a parameter {min(unused)!r}")
    return designs


def _arguments(function: str | Function) -> list[str]:
    return list(inspect.signature(function).parameters) if callable(function) else []


def _each(given: Functions) -> list[str | Function]:
    return [given] if isinstance(given, str) or callable(given) else list(dict.fromkeys(given))
