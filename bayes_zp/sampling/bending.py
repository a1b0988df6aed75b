"""A curved change of coordinates, for a posterior that is a banana or a funnel. It is learnt from draws.

A few wide coordinates, the *drivers*, come first. Each coordinate's centre and scale follow the drivers before it, and
it has a skew of its own. That is a small inverse autoregressive flow, as Hoffman et al. (2019) use
for NUTS. Like any change of variables, it leaves the posterior as it is.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from bayes_zp.deferred import Array

DRIVERS = 6
REACH = 3
"""Beyond about so many standard deviations, where there are few draws to go by, the curves level off."""
LEAST_T, DRAWS_FOR_ONE = 2.5, 3
"""A term is kept if it is so many standard errors from 0, when so many draws count as one."""
MOST_SKEW = 0.6


class Bend(NamedTuple):
    shift: Float[Array, "bent terms"]
    log_scale: Float[Array, "bent terms"]
    skew: Float[Array, " bent"]

    def apply(self, point: Array) -> tuple[Array, Array]:
        """The bent point, and the log of the Jacobian's determinant."""
        straight = point[: len(self.skew)]
        root, terms = jnp.sqrt(straight**2 + 1), _terms(straight[:DRIVERS], jnp)
        # One sum of products takes a GPU fewer launches than two matrix products.
        log_scale, shift = jnp.unstack((jnp.stack([self.log_scale, self.shift]) * terms[None, None]).sum(-1))
        bent = (straight + self.skew * (root - 1)) * jnp.exp(log_scale) + shift
        log_jacobian = (log_scale + jnp.log1p(self.skew * straight / root)).sum()
        return jnp.concatenate([bent, point[len(bent) :]]), log_jacobian


def no_bend(size: int) -> Bend:
    """It changes nothing, but compiles to the same code as one that does."""
    terms = (DRIVERS + 1) ** 2
    return Bend(np.zeros((size, terms)), np.zeros((size, terms)), np.zeros(size))


def _terms(drivers: Array, library: Any = np) -> Array:
    """1, each driver, and each product of two, as a flattened square."""
    ends = [(0, 0)] * (drivers.ndim - 1) + [(1, DRIVERS - drivers.shape[-1])]
    levelled = library.pad(REACH * library.tanh(drivers / REACH), ends, constant_values=1)
    return (levelled[..., :, None] * levelled[..., None, :]).reshape(*drivers.shape[:-1], -1)


def learn_bend(draws: Float[np.ndarray, "draws bent"]) -> tuple[Bend, np.ndarray, float]:
    """The bend that makes these whitened draws nearly standard normal, and the points that it takes to them.

    The number is by how many nats a draw its curves fit better than a normal does.
    """
    later, earlier = np.divmod(np.arange((DRIVERS + 1) ** 2), DRIVERS + 1)
    bend, (straight, residuals), log_scales = no_bend(draws.shape[1]), np.zeros((2, *draws.shape)), 0.0
    for index, values in enumerate(draws.T):
        terms = _terms(straight[:, :DRIVERS])
        bend.shift[index], bend.log_scale[index] = _regression(
            values, terms, (earlier <= later) & (later <= index), earlier == 0
        )
        residuals[:, index] = (values - terms @ bend.shift[index]) / np.exp(log_scale := terms @ bend.log_scale[index])
        bend.skew[index], straight[:, index] = _unskewed(residuals[:, index])
        log_scales += log_scale.mean()
    before, after = (np.linalg.slogdet(np.atleast_2d(np.cov(each.T)))[1] / 2 for each in (draws, residuals))
    return bend, straight, float(before - after - log_scales)


def _unskewed(values: np.ndarray) -> tuple[float, np.ndarray]:
    """The skew matches how much further the values reach on one side than on the other."""
    low, middle, high = np.quantile(values, (0.025, 0.5, 0.975))
    end, width = ndtri(0.975), (high - low) / 2
    skew = np.clip((high + low - 2 * middle) / 2 / width * end / (np.hypot(end, 1) - 1), -MOST_SKEW, MOST_SKEW)
    skew *= np.abs(skew) > 6 * (DRAWS_FOR_ONE / len(values)) ** 0.5
    moved = values + skew
    return skew, (moved - skew * np.sqrt(moved**2 + 1 - skew**2)) / (1 - skew**2)


def _regression(values: np.ndarray, terms: np.ndarray, allowed: np.ndarray, is_linear: np.ndarray) -> np.ndarray:
    """A normal's mean and log scale as sums of those `allowed` terms that are clearly needed, by Fisher scoring."""
    kept, found = np.stack([allowed, allowed & is_linear]), np.zeros((2, len(allowed)))
    for turn in range(16):
        clearness = np.full_like(found, np.inf)
        for part, own in enumerate(kept):
            scale = np.exp(terms @ found[1])
            residuals = (values - terms @ found[0]) / scale
            slopes = terms[:, own] / scale[:, None] if part == 0 else terms[:, own] * 2**0.5
            working = residuals if part == 0 else (np.minimum(residuals**2, 25) - 1) / 2**0.5
            covariance = np.linalg.inv(slopes.T @ slopes + 10 * np.eye(own.sum()))
            found[part, own] += covariance @ (slopes.T @ working - 10 * found[part, own])
            clearness[part, own] = np.abs(found[part, own]) / np.sqrt(DRAWS_FOR_ONE * np.diag(covariance))
        if 4 <= turn < 12:  # the weakest go first, since terms stand in for each other
            kept &= (clearness > LEAST_T * (turn - 3) / 8) | (np.arange(len(allowed)) == 0)
            found *= kept
    return found
