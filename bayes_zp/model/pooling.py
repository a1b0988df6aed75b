"""Partial pooling: the population's parameters come from their priors, and each group's lie around them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, compress
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import Domain, Grouping, ParameterTable, Values


def link(value: Array, domain: Domain, library: Any = np) -> Array:
    """To the scale on which groups vary: the log of a positive number, the logit of a share, or the value itself."""
    if domain in ("real", "signed"):
        return value
    return library.log(value) if domain == "positive" else library.log(value) - library.log1p(-value)


def unlink(value: Array, domain: Domain, library: Any = np) -> Array:
    if domain in ("real", "signed"):
        return value
    return library.exp(value) if domain == "positive" else 1 / (1 + library.exp(-value))


def links(table: ParameterTable, names: Sequence[str], values: Values) -> Array:
    """These parameters' links in one array, along its last axis. XLA would compile a kernel for each by itself."""
    stack = jnp.stack(jnp.broadcast_arrays(*(values[name] for name in names)), axis=-1)
    return _by_domain(link, table, names, stack)


def _by_domain(change: Callable[..., Array], table: ParameterTable, names: Sequence[str], stack: Array) -> Array:
    result = stack
    for domain in ("positive", "unit"):
        if (has := np.array([table[name].domain == domain for name in names], ndmin=stack.ndim)).any():
            result = jnp.where(has, change(jnp.where(has, stack, 0.5), domain, jnp), result)
    return result


def picked(stack: Array, names: Sequence[str], wanted: Sequence[str]) -> Array:
    """Some entries of the last axis, by name. Indexing would cost a GPU three more launches in the gradient."""
    if tuple(names) == tuple(wanted):
        return stack
    chosen = np.array(np.equal.outer(wanted, names), ndmin=stack.ndim + 1)
    return jnp.where(chosen, stack[..., None, :], 0).sum(-1)


def spreads(table: ParameterTable, grouping: Grouping, values: Values) -> list[Array]:
    """The standard deviation among the groups of each pooled parameter, on its link's scale."""
    known = table.fixed | values
    return [known[grouping.spread(name)] for name in grouping.parameters]


def covariance_root(table: ParameterTable, grouping: Grouping, values: Values, library: Any = np) -> Array:
    """The Cholesky factor of the covariance of a group's offsets, in the last two axes."""
    known, names = table.fixed | values, grouping.parameters
    entries: dict[tuple[str, str], Array] = {(name, name): 1.0 for name in names}
    for block in grouping.blocks:
        for (given, one), (_, other) in combinations(enumerate(block), 2):
            partial = known[grouping.correlation(one, other, given > 0)]
            entries[other, one] = entries[other, other] * partial
            entries[other, other] *= library.sqrt(1 - partial**2)
    scales = dict(zip(names, spreads(table, grouping, values), strict=True))
    cells = [scales[row] * entries.get((row, column), 0.0) for row in names for column in names]
    flat = library.stack(library.broadcast_arrays(*cells), axis=-1)
    return flat.reshape(*flat.shape[:-1], len(names), len(names))


def sample_parameters(table: ParameterTable) -> Values:
    """The prior, as NumPyro's sample statements."""
    values = {name: numpyro.sample(name, prior.distribution()) for name, prior in table.priors.items()}
    for grouping in table.groupings:
        zeros = jnp.zeros((grouping.size, len(grouping.parameters)))
        if grouping.blocks:
            root = covariance_root(table, grouping, values, jnp)
            offsets = dist.MultivariateNormal(zeros, scale_tril=root).to_event(1)
        else:
            offsets = dist.Normal(zeros, jnp.stack(spreads(table, grouping, values))[None]).to_event(2)
        values[grouping.offsets] = numpyro.sample(grouping.offsets, offsets)
    return values


def per_choice(table: ParameterTable, values: Values, groups: tuple[Array, ...]) -> Values:
    """Every parameter's value, fixed ones included. A pooled one is an array with each choice's own group's value."""
    parameters, alike = table.fixed | {name: values[name] for name in table.priors}, defaultdict(list)
    for name in filter(table.is_pooled, parameters):
        alike[tuple(name in grouping.parameters for grouping in table.groupings)].append(name)
    for pools, names in alike.items():
        shifted = links(table, names, parameters)
        for grouping, group in compress(zip(table.groupings, groups, strict=True), pools):
            offsets = picked(jnp.asarray(values[grouping.offsets]), grouping.parameters, names)
            shifted = jnp.expand_dims(shifted, tuple(range(group.ndim + 1 - shifted.ndim))) + offsets[group]
        parameters |= dict(zip(names, jnp.unstack(_by_domain(unlink, table, names, shifted), axis=-1), strict=True))
    return parameters


def count_of(draws: Values) -> int:
    """How many draws there are. A model with every parameter fixed counts as having one."""
    return len(next(iter(draws.values()), [None]))


def draw_offsets(
    table: ParameterTable, grouping: Grouping, draws: Values, groups: int, rng: np.random.Generator
) -> np.ndarray:
    """For each draw of the population's parameters, the offsets of so many new groups."""
    normal = rng.normal(size=(count_of(draws), groups, len(grouping.parameters)))
    return normal @ covariance_root(table, grouping, draws).mT


def prior_draws(table: ParameterTable, count: int, rng: np.random.Generator) -> Values:
    draws = {name: prior.quantiles(rng.random(count)) for name, prior in table.priors.items()}
    for grouping in table.groupings:
        draws[grouping.offsets] = draw_offsets(table, grouping, draws, grouping.size, rng)
    return draws


def median_draw(table: ParameterTable) -> Values:
    """One draw, with each parameter at its prior's median and each group at the population's values."""
    offsets = {each.offsets: np.zeros((1, each.size, len(each.parameters))) for each in table.groupings}
    return {name: prior.quantiles([0.5]) for name, prior in table.priors.items()} | offsets
