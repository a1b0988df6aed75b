"""Parameters: the population's from their priors, and each group's around them."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from bayes_zp.model.choices import Choices
from bayes_zp.model.plan import Grouping, Plan, Values
from bayes_zp.model.priors import Domain


def link(value: Any, domain: Domain, xp: Any = np) -> Any:
    """The scale on which groups vary: log, logit or the value itself."""
    if domain == "real":
        return value
    return xp.log(value) if domain == "positive" else xp.log(value) - xp.log1p(-value)


def unlink(value: Any, domain: Domain, xp: Any = np) -> Any:
    if domain == "real":
        return value
    return xp.exp(value) if domain == "positive" else 1 / (1 + xp.exp(-value))


def spreads(plan: Plan, grouping: Grouping, values: Values) -> list[Any]:
    """The standard deviation among the groups of each pooled parameter, on its link's scale."""
    known = dict(plan.fixed) | dict(values)
    return [known[grouping.spread(name)] for name in grouping.parameters]


def draw_offsets(plan: Plan, grouping: Grouping, draws: Values, groups: int, rng: np.random.Generator) -> np.ndarray:
    """For each draw of the population, the offsets of so many groups that no data speak of."""
    scales = np.stack(np.broadcast_arrays(*spreads(plan, grouping, draws)), axis=-1)[..., None, :]
    return scales * rng.normal(size=(count_of(draws), groups, len(grouping.parameters)))


def count_of(draws: Values) -> int:
    """A model with every parameter fixed has one draw."""
    return len(next(iter(draws.values()), [None]))


def sample_parameters(plan: Plan) -> Values:
    values = {name: numpyro.sample(name, prior.distribution()) for name, prior in plan.priors.items()}
    for grouping in plan.groupings:
        scales = jnp.stack(spreads(plan, grouping, values))
        offsets = dist.Normal(0.0, scales).expand((grouping.size, len(scales))).to_event(2)
        values[grouping.offsets] = numpyro.sample(grouping.offsets, offsets)
    return values


def per_choice(plan: Plan, values: Values, choices: Choices) -> Values:
    """Every parameter as a number, or where it is pooled as an array that broadcasts over the choices."""
    shifts: dict[str, Any] = {}
    for grouping, group in zip(plan.groupings, choices.groups, strict=True):
        offsets = jnp.unstack(jnp.asarray(values[grouping.offsets])[group], axis=-1)
        for name, offset in zip(grouping.parameters, offsets, strict=True):
            shifts[name] = shifts.get(name, 0.0) + offset
    return shifted(plan, dict(plan.fixed) | {name: values[name] for name in plan.priors}, shifts)


def shifted(plan: Plan, values: Values, shifts: Values) -> Values:
    domains = plan.domains
    return {**values} | {
        name: unlink(link(values[name], domains[name], jnp) + shift, domains[name], jnp)
        for name, shift in shifts.items()
    }


def prior_draws(plan: Plan, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    draws = {name: prior.quantiles(rng.random(count)) for name, prior in plan.priors.items()}
    for grouping in plan.groupings:
        draws[grouping.offsets] = draw_offsets(plan, grouping, draws, grouping.size, rng)
    return draws
