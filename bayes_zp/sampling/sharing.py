"""A model within a wider one, whose compiled code it shares with others. The wider one's other parameters stay at rest.

The sampler learns and judges in the model's own coordinates. They are widened only on the way into compiled code.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import jax
import numpy as np

from bayes_zp.deferred import Array
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.sampling import density
from bayes_zp.sampling.bending import no_bend
from bayes_zp.sampling.density import AnyArrays, Target
from bayes_zp.sampling.tracing import ModelFunction
from bayes_zp.sampling.whitening import Whitening, in_batches


@dataclass(frozen=True)
class Program:
    table: ParameterTable
    """The model's own."""
    target: Target
    """The wider model, or the model itself."""

    @cached_property
    def places(self) -> np.ndarray:
        """Where each of the model's coordinates lies in a position of the target."""
        names = list(self.target.table.priors)
        return np.array([*map(names.index, self.table.priors), *range(len(names), self.target.table.dimension)])

    @property
    def idle(self) -> int:
        return self.target.table.dimension - len(self.places)

    def wide_position(self, position: np.ndarray) -> np.ndarray:
        wide = np.zeros(self.target.table.dimension)
        wide[self.places] = position
        return wide

    def wide_points(self, points: np.ndarray) -> np.ndarray:
        """The idle coordinates follow the population's, in the last axis."""
        return np.insert(points, [len(self.table.priors)] * self.idle, 0, axis=-1)

    def own_points(self, points: np.ndarray) -> np.ndarray:
        return np.delete(points, len(self.table.priors) + np.arange(self.idle), axis=-1)

    def wide_whitening(self, whitening: Whitening) -> Whitening:
        """An idle coordinate has the scale 0."""
        leading = len(whitening.dense)
        dense = np.zeros((leading + self.idle,) * 2)
        dense[self.places[:leading]] = self.wide_points(whitening.dense)
        if bend := whitening.bend:
            wide = no_bend(len(self.target.table.priors))
            for own, padded in zip(bend, wide, strict=True):
                padded[tuple(map(slice, own.shape))] = own
            bend = wide
        centre, scales = self.wide_position(whitening.centre), self.wide_points(whitening.scales)
        return whitening._replace(centre=centre, dense=dense, scales=scales, bend=bend)

    def parameters_at(self, points: np.ndarray, whitening: Whitening, arrays: AnyArrays) -> tuple[Values, np.ndarray]:
        """The parameters at each point, and the prior's log density there."""
        at = partial(_parameters_at, self.target, self.wide_whitening(whitening), whitening.centring and arrays)
        (values, log_prior), idle = (
            in_batches(at, self.wide_points(points)),
            self.target.table.priors.keys() - self.table.priors,
        )
        return {name: each for name, each in values.items() if name not in idle}, log_prior


@ModelFunction
def _parameters_at(target: Target, whitening: Whitening, arrays: AnyArrays, points: Array) -> tuple[Values, Array]:
    def one(point: Array) -> tuple[Values, Array]:
        position, log_jacobian, _ = whitening.position(target, arrays, point)
        values, log_prior = density.prior_at(target.table, position, whitening.information)
        return values, log_prior + log_jacobian

    return jax.lax.map(one, points)
