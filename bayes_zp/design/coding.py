"""Which products of parts code a formula's terms, as R chooses them."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, product

from bayes_zp.design.transforms import FACTORS, Learnt
from bayes_zp.errors import InputError
from bayes_zp.model.formula import Interaction, Variable, written

MOST_COEFFICIENTS = 200
Product = tuple[Interaction, list[str]]
"""A term, and the parts that make one of its features."""


def products_of(
    terms: tuple[Interaction, ...], learnt: Learnt, part_names: Callable[[Variable, bool], list[str]]
) -> Iterator[Product]:
    """Each term's features, as lists of parts. They span what R's `model.matrix` does, and repeat nothing.

    A margin of a term is its product with some of its factors left out, and the others without their reference.
    """
    covered: set[frozenset[Variable]] = set()
    count, needs_intercept = 0, () not in terms
    for number, term in enumerate(terms):
        factors = [variable for variable in term if "levels" in learnt.get(variable.text, {})]
        if constant := [each for each in factors if len(learnt[each.text]["levels"]) < 2]:
            raise InputError(
                f"the term {written(term)} cannot be estimated: {constant[0].text} is the same for every choice"
            )
        require_few(2 ** len(factors), term)
        # R drops a factor's reference if an earlier term holds the rest of this one. Without an intercept, one stays.
        reduced = [each for each in factors if any({*term} - {each} <= {*other} for other in ((), *terms[:number]))]
        if needs_intercept and reduced:
            needs_intercept, reduced = False, reduced[1:]
        numbers = {variable: True for variable in term if variable not in factors}
        margins = [
            numbers | dict.fromkeys(some, False)
            for size in range(len(factors) + 1)
            for some in combinations(factors, size)
            if {*reduced} <= {*some} and frozenset((*numbers, *some)) not in covered
        ]
        count += sum(math.prod(len(part_names(*each)) for each in margin.items()) for margin in margins)
        require_few(count, term)
        covered.update(map(frozenset, margins))
        for margin in _merged(margins):
            names = [part_names(each, margin[each]) for each in reversed(term) if each in margin]
            yield from ((term, list(reversed(each))) for each in product(*names))


def _merged(margins: list[dict[Variable, bool]]) -> list[dict[Variable, bool]]:
    """Join a margin and its product with a factor that lacks its reference. They span its product with the whole."""
    for smaller, larger in combinations(margins, 2):
        if len(extra := larger.keys() - smaller.keys()) == 1 and smaller.items() <= larger.items():
            joined = larger | dict.fromkeys(extra, True)
            return _merged([joined if each is larger else each for each in margins if each is not smaller])
    return margins


def coded_alike(one: list[Product], other: list[Product]) -> bool:
    """Whether the terms that both have mean the same in both. Only then can a group's offset be added to a coefficient.

    In `role + (0 + role | speaker)`, the first role[subject] is a difference from objects, and the second is none.
    """

    def by_term(products: list[Product]) -> dict[frozenset[str], set[frozenset[str]]]:
        found: dict[frozenset[str], set[frozenset[str]]] = {}
        for term, names in products:
            key = frozenset(each.columns[0] if each.function in FACTORS else each.text for each in term)
            found.setdefault(key, set()).add(frozenset(names))
        return found

    mine, theirs = by_term(one), by_term(other)
    return all(mine[term] == theirs[term] for term in mine.keys() & theirs.keys())


def require_few(coefficients: float, term: Interaction) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise InputError(f"with {written(term)}, the formula passes the limit of {MOST_COEFFICIENTS} coefficients")
