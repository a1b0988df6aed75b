"""Draws from the posterior: find the mode, warm up, sample, and sample again if the result shows a need to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_zp.errors import InputError, require_known
from bayes_zp.model.parameters import ParameterTable, Values
from bayes_zp.sampling import nuts
from bayes_zp.sampling.devices import DEVICES, in_float64, pick_device
from bayes_zp.sampling.dynamics import (
    LARGE,
    DelayedAcceptance,
    ExactGradient,
    Gaussian,
    Surrogate,
    choose_dynamics,
)
from bayes_zp.sampling.legs import Leg, Plan, follow
from bayes_zp.sampling.progress import Meter, meter
from bayes_zp.sampling.target import Data, DataSource, Target
from bayes_zp.sampling.whitening import Whitening, parameters_at, whiten_at_mode, whiten_to_draws
from bayes_zp.threads import one_blas_thread

CAUTIOUS_ACCEPT = 0.98
REGION_IF_LARGE, REGION_IF_SMALL = 1.7, 2.2
"""The approximate form of the data must be accurate over a region this many times as wide as the Laplace
approximation. A small corpus gets more room, since its posterior has heavier tails. Too little room costs a second
run, and too much slows every step."""


@dataclass(frozen=True)
class SamplerSettings:
    """`fit` documents them."""

    chains: int = 4
    draws: int = 1000
    seed: int = 0
    device: str = "auto"
    warmup: int | None = None
    target_accept: float | None = None
    vectorised: bool | None = None

    def __post_init__(self) -> None:
        require_known("device", self.device, DEVICES)
        for name, least in (("chains", 1), ("draws", 10), ("seed", 0), ("warmup", 25)):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int | np.integer) or value < least):
                raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept lies between 0 and 1, not at {self.target_accept}")

    def vectorises_on(self, device: Any) -> bool:
        return device.platform != "cpu" if self.vectorised is None else self.vectorised


class Posterior(NamedTuple):
    draws: Values
    """By parameter, one chain after another."""
    statistics: dict[str, np.ndarray]
    """By chain and draw."""
    data: Data
    """The data in a form that is accurate for these draws."""
    record: dict[str, Any]
    """How the sampler ran."""


def sample(target: Target, source: DataSource, settings: SamplerSettings, progress: str | None = None) -> Posterior:
    """`progress` is the label of a progress bar, if there is to be one."""
    return sample_together([(target, source)], settings, progress)[0]


def sample_together(
    problems: Sequence[tuple[Target, DataSource]], settings: SamplerSettings, progress: str | None
) -> list[Posterior]:
    """Each model's posterior, as `sample` gives it but for rounding. If chains are vectorised, so are the models."""
    device = pick_device(settings.device, problems[0][1].size)
    how = {"device": device.device_kind, "vectorised": settings.vectorises_on(device)}
    with in_float64(device), one_blas_thread(), meter(progress) as bar:
        plans = [_plan(target, source, settings, bar) for target, source in problems]
        return [each._replace(record=how | each.record) for each in follow(plans, how["vectorised"], bar.advance)]


def _plan(target: Target, source: DataSource, settings: SamplerSettings, bar: Meter) -> Plan[Posterior]:
    table, rng = target.table, np.random.default_rng(settings.seed)
    if not table.priors:
        return Posterior({}, {}, source.accurate({}), {})

    # Find the mode with a coarse form of the data. Then build an accurate one for the region around the mode.
    whitening = whiten_at_mode(target, source.coarse().arrays)
    width = REGION_IF_LARGE if source.size >= LARGE else REGION_IF_SMALL
    data = source.accurate(parameters_at(table, width * rng.normal(size=(250, table.dimension)), whitening)[0])
    dynamics = choose_dynamics(target, source, data, whitening, rng)
    target_accept, runs = settings.target_accept or dynamics.target_accept, 0

    while True:
        runs, warmup = runs + 1, settings.warmup or dynamics.warmup
        bar.expect(settings.chains * (warmup + settings.draws))
        chains = _scattered_chains(table, settings.chains, dynamics, rng)
        leg = Leg(target, data.arrays, dynamics, chains, whitening, nuts.Tuning(True, target_accept), warmup)
        whitening, chains = yield from _warm_up(leg, rng)
        tuning = nuts.Tuning(False, target_accept)
        _, points, statistics = yield Leg(target, data.arrays, dynamics, chains, whitening, tuning, settings.draws)
        draws, log_prior = parameters_at(table, points.reshape(-1, table.dimension), whitening)

        if (error := data.error(draws)) > source.accepted_error:  # the chains left the accurate region
            data = source.accurate(draws, margin=runs)
        elif dynamics.has_failed(points):
            dynamics = ExactGradient()
            target_accept = settings.target_accept or dynamics.target_accept
        elif statistics["diverging"].any() and not settings.target_accept and target_accept < CAUTIOUS_ACCEPT:
            target_accept = CAUTIOUS_ACCEPT
        else:
            break

    statistics["total_log_likelihood"] = statistics["lp"] - log_prior.reshape(settings.chains, -1)
    record = {
        "warmup": warmup,
        "target_accept": target_accept,
        "runs": runs,
        "log_odds_error_bound": error,
        "delayed_acceptance": isinstance(dynamics, DelayedAcceptance),
        # Users' programs read these three by the names that they were released with.
        "gaussian_force": isinstance(dynamics, Gaussian),
        "guided": isinstance(dynamics, Surrogate),
        "anchors": data.rank,
    }
    return Posterior(draws, statistics, data, record)


def _scattered_chains(
    table: ParameterTable, count: int, dynamics: ExactGradient, rng: np.random.Generator
) -> list[nuts.Chain]:
    """The population's parameters start twice as far apart as the posterior is wide, so that R-hat can find a fault."""
    starts = np.clip(rng.normal(size=(count, table.dimension)), -1.5, 1.5)
    starts[:, : len(table.priors)] *= 2
    return [nuts.new_chain(start, rng, table.dimension**-0.25 * dynamics.first_step) for start in starts]


def _warm_up(leg: Leg, rng: np.random.Generator) -> Plan[tuple[Whitening, list[nuts.Chain]]]:
    """Spend two thirds of the steps on a better whitening, if the dynamics want one, and the rest on the step size."""
    dimension = leg.target.table.dimension
    if first := 2 * leg.steps // 3 // nuts.CHUNK * nuts.CHUNK if leg.dynamics.learns_whitening else 0:
        chains, points, _ = yield leg._replace(steps=first)
        whitening, points = whiten_to_draws(leg.whitening, points[:, first // 5 :].reshape(-1, dimension))
        chains = _share_step_size(chains, points.reshape(len(chains), -1, dimension)[:, -1], rng)
        leg = leg._replace(chains=chains, whitening=whitening, steps=leg.steps - first)
    chains = (yield leg).chains
    return leg.whitening, _share_step_size(chains, np.array([chain.point for chain in chains]), rng)


def _share_step_size(chains: list[nuts.Chain], points: np.ndarray, rng: np.random.Generator) -> list[nuts.Chain]:
    """Start the chains again from these points, all with their median step size."""
    step_size = float(np.exp(np.median(np.log([chain.step_size for chain in chains]))))
    pairs = zip(chains, points, strict=True)
    return [nuts.new_chain(point, rng, step_size)._replace(excess=chain.excess) for chain, point in pairs]
