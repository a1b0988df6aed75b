"""Draws from the posterior: find the mode, choose the anchors, warm up, sample, and check the anchors again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from bayes_zp.errors import InputError, require_known
from bayes_zp.inference import density, laplace, nuts
from bayes_zp.inference.devices import in_float64, pick_device
from bayes_zp.inference.laplace import Frame
from bayes_zp.inference.progress import Meter, meter
from bayes_zp.inference.tolerance import ACCEPTED_ERROR, anchors_for, error_bound, rough_anchors
from bayes_zp.model.anchors import Anchors
from bayes_zp.model.blas import one_blas_thread
from bayes_zp.model.choices import Choices
from bayes_zp.model.design import SMALL, Design

CAUTIOUS_ACCEPT = 0.98
WORTH_GUIDING = 18


@dataclass(frozen=True, kw_only=True)
class Sampler:
    chains: int = 4
    draws: int = 1000
    seed: int = 0
    device: str = "auto"
    warmup: int | None = None
    """By default 50 where the posterior is close to Gaussian, else 300."""
    target_accept: float | None = None
    """By default 0.8 where the posterior is close to Gaussian, else 0.9; and 0.98 in a second run after divergences."""
    vectorised: bool | None = None
    """Chains in one `vmap` and not in threads; by default on a GPU."""

    def __post_init__(self) -> None:
        require_known("device", self.device, ("auto", "cpu", "gpu"))
        for name, least in (("chains", 1), ("draws", 10), ("seed", 0), ("warmup", 25)):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int | np.integer) or value < least):
                raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise InputError(f"target_accept lies between 0 and 1, not at {self.target_accept}")


class Posterior(NamedTuple):
    draws: dict[str, np.ndarray]
    """By parameter, one chain after another."""
    statistics: dict[str, np.ndarray]
    """By chain and draw."""
    choices: Choices
    """The corpus's arrays, with anchors that hold for these draws."""
    record: dict[str, Any]
    """How the sampler ran."""


def sample(design: Design, sampler: Sampler, progress: str | None = None) -> Posterior:
    device = pick_device(sampler.device, len(design.table))
    with in_float64(device), one_blas_thread(), meter(progress) as bar:
        if not design.plan.priors:
            anchors = anchors_for(design, {})
            return Posterior({}, {}, jax.device_put(design.choices(anchors)), {"device": device.device_kind})
        return _sample(design, sampler, device, bar)


def _sample(design: Design, sampler: Sampler, device: Any, bar: Meter) -> Posterior:
    plan, rng = design.plan, np.random.default_rng(sampler.seed)
    frame, anchors, choices = _prepare(design, rng)
    vectorised = device.platform != "cpu" if sampler.vectorised is None else sampler.vectorised
    gaussian = len(design.table) >= SMALL and not plan.groupings and _is_gaussian(design, choices, frame, rng)
    guide = None if gaussian else _guide(design, choices, frame, rng)
    target_accept, runs = sampler.target_accept or (0.8 if gaussian else 0.9), 0

    while True:
        runs += 1
        warmup = sampler.warmup or (50 if gaussian else 300)
        bar.restart(sampler.chains * (warmup + sampler.draws))
        runner = nuts.Runner(plan, choices, guide, gaussian, device, vectorised, bar.advance)
        frame, points, statistics = _run(runner, frame, sampler, warmup, target_accept, rng)
        log_prior, draws = laplace.unpack(plan, points.reshape(-1, points.shape[-1]), frame)

        if (error := error_bound(design, anchors, draws)) > ACCEPTED_ERROR:
            anchors = anchors_for(design, draws, margin=runs)
            choices = jax.device_put(design.choices(anchors))
        elif statistics["diverging"].any() and not sampler.target_accept and target_accept < CAUTIOUS_ACCEPT:
            gaussian, target_accept = False, CAUTIOUS_ACCEPT
        else:
            break

    statistics["total_log_likelihood"] = statistics["lp"] - log_prior.reshape(sampler.chains, -1)
    record = {
        "device": device.device_kind,
        "vectorised": vectorised,
        "warmup": warmup,
        "target_accept": target_accept,
        "gaussian_force": gaussian,
        "guided": guide is not None,
        "runs": runs,
        "anchors": len(anchors.distances),
        "log_odds_error_bound": error,
    }
    return Posterior(draws, statistics, choices, record)


def _prepare(design: Design, rng: np.random.Generator) -> tuple[Frame, Anchors, Choices]:
    """Rough anchors over the prior find the mode; fine ones then cover the posterior with room to spare."""
    plan = design.plan
    unsmoothed = dict(plan.fixed).get("smoothing") == 0
    rough = anchors_for(design, {}) if unsmoothed else design.anchors(design.prior_ranges(2), 1e-3)
    frame = laplace.find_frame(plan, jax.device_put(design.choices(rough)), laplace.starting_frame(plan))

    spread = 1.7 if len(design.table) >= SMALL else 2.2
    wide = laplace.unpack(plan, spread * rng.normal(size=(250, len(frame.centre))), frame)[1]
    anchors = anchors_for(design, wide)
    return frame, anchors, jax.device_put(design.choices(anchors))


_potential = jax.jit(
    lambda plan, point, frame, choices: density.potential(plan, frame.position(point), choices, frame.evidence),
    static_argnums=0,
)


def _is_gaussian(design: Design, choices: Choices, frame: Frame, rng: np.random.Generator) -> bool:
    """Whether the posterior's log density keeps close to the Laplace approximation's, well into the tails."""
    points = 1.3 * rng.normal(size=(60, len(frame.centre)))
    residuals = [float(_potential(design.plan, point, frame, choices)) - point @ point / 2 for point in points]
    return bool(np.std(residuals) < 0.4)


def _guide(design: Design, choices: Choices, frame: Frame, rng: np.random.Generator) -> Choices | None:
    """Far fewer anchors, if their density keeps close to the exact one across the posterior."""
    if len(design.table) < SMALL or len(choices.anchors) < WORTH_GUIDING:
        return None
    points = 1.3 * rng.normal(size=(250, len(frame.centre)))
    anchors = rough_anchors(design, laplace.unpack(design.plan, points, frame)[1])
    guide = jax.device_put(design.choices(anchors))
    exact, rough = ([_potential(design.plan, point, frame, each) for point in points[:30]] for each in (choices, guide))
    return guide if np.std(np.subtract(exact, rough)) < 0.25 else None


def _run(
    runner: nuts.Runner, frame: Frame, sampler: Sampler, warmup: int, target_accept: float, rng: np.random.Generator
) -> tuple[Frame, np.ndarray, dict[str, np.ndarray]]:
    size = len(frame.centre)
    # Chains start twice as far apart as the posterior is wide, so that R-hat has something to find.
    starts = np.clip(rng.normal(size=(sampler.chains, size)), -1.5, 1.5) * np.where(
        np.arange(size) < len(runner.plan.priors), 2, 1
    )
    chains = [nuts.new_chain(start, rng, size**-0.25 * (1.5 if runner.gaussian_force else 0.7)) for start in starts]
    adapting = nuts.Tuning(True, target_accept)

    def restart(points: Any) -> list[nuts.Chain]:
        step_size = float(np.exp(np.median(np.log([nuts.step_size_of(chain) for chain in chains]))))
        return [
            nuts.new_chain(point, rng, step_size)._replace(correction=chain.correction)
            for point, chain in zip(points, chains, strict=True)
        ]

    first = 0 if runner.gaussian_force else 2 * warmup // 3 // nuts.CHUNK * nuts.CHUNK
    if first:
        chains, (points, _) = runner.run(chains, frame, adapting, first)
        frame, points = laplace.refit_frame(frame, points[:, first // 5 :].reshape(-1, size))
        chains = restart(points.reshape(sampler.chains, -1, size)[:, -1])
    chains, _ = runner.run(chains, frame, adapting, warmup - first)
    chains = restart(chain.point for chain in chains)
    _, (points, statistics) = runner.run(chains, frame, nuts.Tuning(False, target_accept), sampler.draws)
    return frame, points, statistics
