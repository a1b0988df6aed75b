"""Coordinates in which the posterior is about standard normal. They do the work of a dense mass matrix.

NUTS moves a *point* in these coordinates. A whitening turns it into a *position* (see density.py).
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from bayes_zp.deferred import Array
from bayes_zp.sampling import density
from bayes_zp.sampling.bending import Bend, learn_bend
from bayes_zp.sampling.centring import Centring, uncentred
from bayes_zp.sampling.density import AnyArrays, Target

BATCH = 250


class Whitening(NamedTuple):
    centre: Float[Array, " dimension"]
    dense: Float[Array, "leading leading"]
    scales: Float[Array, " dimension"]
    """Of the coordinates that follow the leading ones. For those it is 1."""
    information: density.Information
    centring: Centring | None = None
    bend: Bend | None = None

    @property
    def is_bent(self) -> bool:
        return bool(self.bend and self.bend.shift.any())

    def position(self, target: Target, arrays: AnyArrays, point: Array) -> tuple[Array, Array, AnyArrays]:
        """With the log of the Jacobian's determinant, but for a constant, and the arrays for that position."""
        point, log_jacobian = self.bend.apply(point) if self.bend else (point, 0.0)
        leading = len(self.dense)
        # On a GPU, a sum of products joins the bend's launches.
        mixed = (self.dense * point[None, :leading]).sum(-1) if self.bend else self.dense @ point[:leading]
        centred = self.centre + jnp.concatenate([mixed, (point * self.scales)[leading:]])
        position, of_centring, arrays = uncentred(target, centred, arrays, self.information, self.centring)
        return position, log_jacobian + of_centring, arrays

    def potential(self, target: Target, arrays: AnyArrays, point: Array) -> Array:
        position, log_jacobian, arrays = self.position(target, arrays, point)
        return density.potential(target, position, arrays, self.information) - log_jacobian


def in_batches(function: Callable[[np.ndarray], Any], points: np.ndarray) -> Any:
    """Equal batches need only one compilation."""
    padded = np.pad(points, ((0, -len(points) % BATCH), (0, 0)))
    batches = [function(batch) for batch in np.split(padded, len(padded) // BATCH)]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(points)], *jax.device_get(batches))


def whiten_to_draws(whitening: Whitening, points: Float[np.ndarray, "draws dimension"]) -> tuple[Whitening, np.ndarray]:
    """A whitening that fits the warm-up's draws, and the same draws in its coordinates.

    The draws' variances and correlations are shrunk towards the old whitening's, the more the fewer draws there are.
    """
    count, leading = len(points), len(whitening.dense)
    deviations = np.sqrt((count * points.var(0) + 10) / (count + 10))
    points = points / deviations
    belief = count / (count + 20 * leading)
    correlations = belief * np.atleast_2d(np.cov(points[:, :leading].T)) + (1 - belief) * np.eye(leading)
    variances, axes = np.linalg.eigh(correlations)
    root = axes * np.sqrt(variances) @ axes.T
    points[:, :leading] = np.linalg.solve(root, points[:, :leading].T).T

    scales = whitening.scales * deviations
    dense = whitening.dense * scales[:leading] @ root
    scales[:leading] = 1
    return whitening._replace(dense=dense, scales=scales), points


_bent = jax.jit(jax.vmap(lambda bend, point: bend.apply(point)[0], (None, 0)))


def bend_to_draws(whitening: Whitening, points: np.ndarray, population: int) -> tuple[Whitening, np.ndarray, float]:
    """Like `whiten_to_draws`, with a bend of the first so many coordinates, and what that gains."""
    points = in_batches(partial(_bent, whitening.bend), points) if whitening.is_bent else points
    whitening, points = whiten_to_draws(whitening._replace(bend=None), points)
    mean, leading = points.mean(0), len(whitening.dense)
    centre = whitening.centre + np.concatenate([whitening.dense @ mean[:leading], (mean * whitening.scales)[leading:]])
    # Turn the points, so that the widest parameters drive the bend: each depends only on the coordinates up to its own.
    order = np.argsort(-np.linalg.norm(whitening.dense[:population], axis=1), kind="stable")
    turn = np.linalg.qr(whitening.dense[order].T, mode="complete").Q
    points = points - mean
    points[:, :leading] = points[:, :leading] @ turn
    bend, points[:, :population], gain = learn_bend(points[:, :population])
    return whitening._replace(centre=centre, dense=whitening.dense @ turn, bend=bend), points, gain
