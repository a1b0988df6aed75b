"""Draws from the posterior: find the mode, warm up, sample, and sample again if the result shows a need to."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bayes_zp.model.parameters import Values
from bayes_zp.sampling.chains import CHUNK, Chain, Draws, SamplerState, new_chain, step
from bayes_zp.sampling.density import Target
from bayes_zp.sampling.devices import in_float64, pick_device
from bayes_zp.sampling.dynamics import (
    LARGE,
    Data,
    DataSource,
    ExactGradient,
    choose_dynamics,
)
from bayes_zp.sampling.progress import Meter, meter
from bayes_zp.sampling.whitening import parameters_at, whiten_at_mode, whiten_to_draws
from bayes_zp.settings import FitSettings
from bayes_zp.threads import one_blas_thread

Key = TypeVar("Key")
CAUTIOUS_ACCEPT = 0.98
REGION_IF_LARGE, REGION_IF_SMALL = 1.7, 2.2
"""The approximate form of the data must be accurate over a region this many times as wide as the Laplace
approximation. A small corpus gets more room, since its posterior has heavier tails. Too little room costs a second
run, and too much slows every step."""


class Posterior(NamedTuple):
    draws: Values
    """By parameter, one chain after another."""
    statistics: dict[str, np.ndarray]
    """By chain and draw."""
    data: Data
    """The data in a form that is accurate for these draws."""
    record: dict[str, Any]
    """How the sampler ran."""


def sample(target: Target, source: DataSource, settings: FitSettings, label: str = "") -> Posterior:
    """`label` goes on the progress bar."""
    return sample_together({label: (target, source)}, settings, label)[label]


def is_vectorised(settings: FitSettings, device: Any) -> bool:
    return device.platform != "cpu" if settings["vectorised"] is None else settings["vectorised"]


def sample_together(
    problems: Mapping[Key, tuple[Target, DataSource]], settings: FitSettings, label: str
) -> dict[Key, Posterior]:
    """Each model's posterior, as `sample` gives it but for rounding. If chains are vectorised, so are the models."""
    device = pick_device(settings["device"], max(source.size for _, source in problems.values()))
    how = {"device": device.device_kind, "vectorised": is_vectorised(settings, device)}
    with in_float64(device), one_blas_thread(), meter(label if settings["progress"] else None) as bar:
        waiting = {
            key: _init(target, source, settings) for key, (target, source) in problems.items() if target.table.priors
        }
        done = {
            key: Posterior({}, {}, source.accurate({}), {})
            for key, (_, source) in problems.items()
            if key not in waiting
        }
        while waiting:
            shape = next(iter(waiting.values())).shape
            alike = {key: state for key, state in waiting.items() if state.shape == shape}
            for key, draws in zip(alike, _run([*alike.values()], settings, how["vectorised"], bar), strict=True):
                if posterior := _accept_or_mend(alike[key], draws, settings):
                    done[key] = posterior
                    del waiting[key]
    return {key: each._replace(record=how | each.record) for key, each in done.items()}


def _init(target: Target, source: DataSource, settings: FitSettings) -> SamplerState:
    """Find the mode with a coarse form of the data. Then build an accurate one for the region around the mode."""
    table, rng = target.table, np.random.default_rng(settings["seed"])
    whitening = whiten_at_mode(target, source.coarse().arrays)
    width = REGION_IF_LARGE if source.size >= LARGE else REGION_IF_SMALL
    data = source.accurate(parameters_at(table, width * rng.normal(size=(250, table.dimension)), whitening)[0])
    dynamics = choose_dynamics(target, source, data, whitening, rng)
    return SamplerState(
        target, source, data, whitening, dynamics, settings["target_accept"] or dynamics.target_accept, rng
    )


def _run(states: list[SamplerState], settings: FitSettings, vectorised: bool, bar: Meter) -> list[Draws]:
    """Warm up and draw. Two thirds of the warm-up go to a better whitening, if the dynamics want one."""
    dynamics, move = states[0].dynamics, partial(step, states, vectorised=vectorised, bar=bar)
    warmup = settings["warmup"] or dynamics.warmup
    bar.expect(len(states) * settings["chains"] * (warmup + settings["draws"]))
    for state in states:
        state.runs, state.chains = state.runs + 1, _scattered_chains(state, settings["chains"])

    if first := 2 * warmup // 3 // CHUNK * CHUNK if dynamics.learns_whitening else 0:
        for state, (points, _) in zip(states, move(first, adapt=True), strict=True):
            state.whitening, kept = whiten_to_draws(state.whitening, np.concatenate(points[:, first // 5 :]))
            _share_step_size(state, kept.reshape(len(points), -1, kept.shape[1])[:, -1])
    move(warmup - first, adapt=True)
    for state in states:
        _share_step_size(state, [chain.point for chain in state.chains])
    return move(settings["draws"], adapt=False)


def _accept_or_mend(state: SamplerState, result: Draws, settings: FitSettings) -> Posterior | None:
    """The posterior, or None if the draws show a need for another run. The state is then ready for it."""
    points, statistics = result
    draws, log_prior = parameters_at(state.target.table, np.concatenate(points), state.whitening)
    if (error := state.data.error(draws)) > state.source.accepted_error:  # the chains left the accurate region
        state.data = state.source.accurate(draws, margin=state.runs)
    elif state.dynamics.has_failed(points):
        state.dynamics = ExactGradient()
        state.target_accept = settings["target_accept"] or state.dynamics.target_accept
    elif statistics["diverging"].any() and not settings["target_accept"] and state.target_accept < CAUTIOUS_ACCEPT:
        state.target_accept = CAUTIOUS_ACCEPT
    else:
        record: dict[str, Any] = {
            "warmup": settings["warmup"] or state.dynamics.warmup,
            "target_accept": state.target_accept,
        }
        record |= {
            "runs": state.runs,
            "dynamics": state.dynamics.name,
            "rank": state.data.rank,
            "log_odds_error_bound": error,
        }
        total = statistics["lp"] - log_prior.reshape(len(points), -1)
        return Posterior(draws, statistics | {"total_log_likelihood": total}, state.data, record)
    return None


def _scattered_chains(state: SamplerState, count: int) -> list[Chain]:
    """The population's parameters start twice as far apart as the posterior is wide, so that R-hat can find a fault."""
    table = state.target.table
    starts = np.clip(state.rng.normal(size=(count, table.dimension)), -1.5, 1.5)
    starts[:, : len(table.priors)] *= 2
    return [new_chain(start, state.rng, table.dimension**-0.25 * state.dynamics.first_step) for start in starts]


def _share_step_size(state: SamplerState, points: Iterable[np.ndarray]) -> None:
    """Start the chains again from these points, all with their median step size."""
    step_size = float(np.exp(np.median(np.log([chain.step_size for chain in state.chains]))))
    pairs = zip(state.chains, points, strict=True)
    state.chains = [new_chain(point, state.rng, step_size)._replace(excess=chain.excess) for chain, point in pairs]
