"""Draws from the posterior: find the mode, warm up, sample, and sample again if the result shows a need to."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from bayes_zp.model.parameters import Values
from bayes_zp.progress import meter
from bayes_zp.sampling.bending import no_bend
from bayes_zp.sampling.chains import CHUNK, Draws, SamplerState, Stage, new_chain, step
from bayes_zp.sampling.code_cache import make_room_to_compile
from bayes_zp.sampling.density import Target
from bayes_zp.sampling.devices import in_float64, pick_device
from bayes_zp.sampling.dynamics import (
    LARGE,
    TINY,
    Data,
    DataSource,
    ExactGradient,
    choose_dynamics,
)
from bayes_zp.sampling.mode import whiten_at_mode
from bayes_zp.sampling.sharing import Program
from bayes_zp.sampling.whitening import bend_to_draws, whiten_to_draws
from bayes_zp.settings import FitSettings
from bayes_zp.threads import one_blas_thread

Key = TypeVar("Key")
NEARLY_NORMAL_ACCEPT, CAUTIOUS_ACCEPTS = 0.8, (0.98, 0.995)
MOST_RUNS, MOST_THINNING, LEAST_DRAWS_TO_MEND = 4, 8, 1000
"""A fit that fails its diagnostics is run again, unless the user asked for too few draws in all to pass them."""
MOST_AT_ONCE, LEAST_WARMUP = 1 << 23, 100
"""Vectorised chains are split into subchains, as long as subchains × observations stay below this, for memory's sake.
The subchains pool what they learn, so their warm-up is shorter."""
LEAST_GAIN, GAIN_BY_CHANCE, LEAST_DRAWS_TO_BEND = 0.08, 0.005, 400
"""A bend must gain so many nats a draw, and so many more for each parameter."""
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
    diagnostics: Any = None
    """What the problem's `judge` made of it."""


class Problem(NamedTuple):
    target: Target
    source: DataSource
    judge: Callable[[Posterior], Any] | None = None
    """Gives diagnostics, whose `trusted` says whether the draws will do."""
    wider: Target | None = None
    """It gives the same posterior while its other parameters rest at 0, and other models share its compiled code."""
    multimodal: Sequence[str] = ()
    """The parameters along which there may be more than one mode."""


def sample(problem: Problem, settings: FitSettings, label: str = "") -> Posterior:
    """`label` goes on the progress bar."""
    return sample_together({label: problem}, settings, label)[label]


def is_vectorised(settings: FitSettings, device: Any) -> bool:
    return device.platform != "cpu" if settings["vectorised"] is None else settings["vectorised"]


def sample_together(problems: Mapping[Key, Problem], settings: FitSettings, label: str) -> dict[Key, Posterior]:
    """Each model's posterior, as `sample` gives it but for rounding. If chains are vectorised, so are the models."""
    make_room_to_compile()
    device = pick_device(settings["device"], max(each.source.size for each in problems.values()))
    how = {"device": device.device_kind, "vectorised": is_vectorised(settings, device)}
    with in_float64(device), one_blas_thread(), meter(label if settings["progress"] else None) as bar:
        waiting = {
            key: _init(each, settings, how["vectorised"]) for key, each in problems.items() if each.target.table.priors
        }
        done = {
            key: _judged(each, Posterior({}, {}, each.source.accurate({}), {}))
            for key, each in problems.items()
            if key not in waiting
        }
        while waiting:
            bar.expect(sum(len(each.chains) * x.draws * x.thinning for each in waiting.values() for x in each.stages))
            # Those with the most to do go first, so that they can join the others again.
            shape = max(waiting.values(), key=lambda state: len(state.stages)).shape
            alike = {key: state for key, state in waiting.items() if state.shape == shape}
            for (key, state), draws in zip(alike.items(), step([*alike.values()], how["vectorised"], bar), strict=True):
                stage = state.stages.pop(0)
                if stage.purpose != "keep":
                    _after_warm_up(state, stage, draws[0], settings)
                elif posterior := _accept_or_mend(state, problems[key], stage, draws, settings):
                    done[key] = posterior
                    del waiting[key]
    return {key: each._replace(record=how | each.record) for key, each in done.items()}


def _init(problem: Problem, settings: FitSettings, vectorised: bool) -> SamplerState:
    """Find the mode with a coarse form of the data. Then build an accurate one for the region around the mode."""
    (target, source, _, wider, multimodal), rng = problem, np.random.default_rng(settings["seed"])
    program = Program(table := target.table, wider if wider and (vectorised or source.size < LARGE) else target)
    coarse = source.coarse().arrays
    whitening, rivals = whiten_at_mode(program, coarse, multimodal)
    if source.size < LARGE and not table.groupings:  # so that nothing is compiled again if it needs one
        whitening = whitening._replace(bend=no_bend(len(table.priors)))
    width = REGION_IF_LARGE if source.size >= LARGE else REGION_IF_SMALL
    region = program.parameters_at(width * rng.normal(size=(250, table.dimension)), whitening, coarse)[0]
    # Where steps are taken on cheaper data, accuracy to spare costs little, and may save a second run.
    is_cheap = whitening.centring or (TINY <= source.size < LARGE and not table.groupings)
    data = source.accurate(region, margin=2 if is_cheap else int(bool(table.groupings)))
    dynamics = choose_dynamics(program, source, data, whitening, rng)

    # The population's parameters start twice as far apart as the posterior is wide, so that R-hat can find a fault.
    starts = np.clip(rng.normal(size=(settings["chains"], table.dimension)), -1.5, 1.5)
    starts[:, : len(table.priors)] *= 2
    # A chain's subchains share its start and are joined, which makes R-hat the nested one (Margossian et al. 2024).
    room = min(settings["draws"] // CHUNK, MOST_AT_ONCE // (settings["chains"] * source.size))
    starts = starts.repeat(max(room, 1) if vectorised else 1, axis=0)
    state = SamplerState(program, source, data, whitening, dynamics, rng, (whitening, starts), rivals)
    _start(state, settings)
    return state


def _start(state: SamplerState, settings: FitSettings) -> None:
    """Put the chains at their starts, with all the warm-up before them."""
    (state.whitening, starts), dynamics = state.start, state.dynamics
    state.chains = [new_chain(each, state.rng, len(each) ** -0.25 * dynamics.first_step) for each in starts]
    state.target_accept, state.seen, state.warmup = settings["target_accept"] or dynamics.target_accept, [], 0
    state.stages = _stages(dynamics, settings, len(starts) // settings["chains"])


def _stages(dynamics: ExactGradient, settings: FitSettings, subchains: int, thinning: int = 1) -> list[Stage]:
    """Two thirds of the warm-up go to a better whitening, if the dynamics want one."""
    warmup = settings["warmup"] or min(dynamics.warmup, max(dynamics.warmup // subchains, LEAST_WARMUP))
    first = 2 * warmup // 3 // CHUNK * CHUNK if dynamics.learns_whitening else 0
    stages = [Stage("tune", warmup - first), Stage("keep", math.ceil(settings["draws"] / subchains), thinning)]
    return [Stage("learn", first), *stages] if first else stages


def _after_warm_up(state: SamplerState, stage: Stage, points: np.ndarray, settings: FitSettings) -> None:
    is_first, state.warmup = not state.warmup, state.warmup + stage.draws
    if stage.purpose == "tune":
        _restart(state, points[:, -1])
        return
    is_curved = _learn(state, points[:, stage.draws // 5 * is_first :])
    if is_first and is_curved and not settings["warmup"]:
        # In the bent coordinates the chains reach further, which shows more of the curve.
        state.stages[:0] = [stage, stage]
    elif is_first and is_curved is False and state.runs == 1 and state.source.size >= TINY:  # else its tails are heavy
        state.target_accept = settings["target_accept"] or NEARLY_NORMAL_ACCEPT


def _learn(state: SamplerState, points: np.ndarray) -> bool | None:
    """Fit the whitening to all the points so far. Returns whether the posterior is clearly curved, if tested."""
    table, points = state.program.table, np.concatenate([*state.seen, points], axis=1)
    flat, whitening, is_curved = np.concatenate(points), state.whitening, None
    if len(flat) >= LEAST_DRAWS_TO_BEND and (state.runs > 1 or not (table.groupings or whitening.centring)):
        bent, seen, gain = bend_to_draws(whitening, flat, len(table.priors))
        is_curved = gain > LEAST_GAIN + GAIN_BY_CHANCE * len(table.priors)
    if is_curved or whitening.is_bent:
        state.whitening = bent
    else:
        state.whitening, seen = whiten_to_draws(whitening, flat)
    state.seen = [seen.reshape(points.shape)]
    _restart(state, state.seen[0][:, -1])
    return is_curved


def _restart(state: SamplerState, points: np.ndarray) -> None:
    """Go on from these points, with the chains' median step size."""
    step_size = float(np.exp(np.median(np.log([chain.step_size for chain in state.chains]))))
    state.chains = [new_chain(point, state.rng, step_size) for point in points]


def _accept_or_mend(
    state: SamplerState, problem: Problem, stage: Stage, result: Draws, settings: FitSettings
) -> Posterior | None:
    """The posterior, or None if the draws show a need for another run. The state is then ready for it."""
    chains, subchains, thinning = settings["chains"], len(state.chains) // settings["chains"], stage.thinning
    points, statistics = jax.tree.map(lambda x: x.reshape(chains, -1, *x.shape[2:])[:, : settings["draws"]], result)
    draws, log_prior = state.program.parameters_at(np.concatenate(points), state.whitening, state.data.arrays)
    can_mend = len(log_prior) >= LEAST_DRAWS_TO_MEND and chains > 1 and state.runs < MOST_RUNS
    higher = [each for each in CAUTIOUS_ACCEPTS[: 1 + can_mend] if each > state.target_accept]
    is_stuck, error = state.dynamics.has_failed(result[0]), state.data.error(draws)
    if is_stuck or error > state.source.accepted_error:  # what such chains have learnt is no use either
        if is_stuck:
            state.dynamics = ExactGradient()
        else:  # they left the region where the data are accurate
            state.data = state.source.accurate(draws, margin=state.runs)
        state.runs += 1
        _start(state, settings)
        return None
    if statistics["diverging"].any() and higher and not settings["target_accept"]:
        state.target_accept = higher[0]
    else:
        record = _record(state) | {"thinning": thinning, "subchains": subchains, "log_odds_error_bound": error}
        record |= {"missed_peak": missed} if (missed := _missed_peak(state.rivals, draws)) else {}
        statistics["total_log_likelihood"] = statistics["lp"] - log_prior.reshape(chains, -1)
        posterior = _judged(problem, Posterior(draws, statistics, state.data, record))
        if missed or not (can_mend and problem.judge and not posterior.diagnostics.trusted):
            return posterior
        thinning = thinning if statistics["diverging"].any() else min(2 * thinning, MOST_THINNING)

    # The chains go on from where they are, in coordinates that these draws have improved.
    state.runs += 1
    if state.dynamics.learns_whitening:
        _learn(state, result[0])
    state.stages = _stages(state.dynamics, settings, subchains, thinning)[-2:]
    return None


def _missed_peak(rivals: list[dict[str, float]], draws: Values) -> dict[str, float]:
    """Those of a rival peak's values that lie well beyond every draw. R-hat cannot see it, as no chain starts there."""

    def is_beyond(value: float, own: np.ndarray) -> bool:
        return not own.min() - own.std() <= value <= own.max() + own.std()

    beyond = ({name: value for name, value in peak.items() if is_beyond(value, draws[name])} for peak in rivals)
    return next(filter(None, beyond), {})


def _record(state: SamplerState) -> dict[str, Any]:
    record: dict[str, Any] = {"warmup": state.warmup, "target_accept": state.target_accept, "runs": state.runs}
    return record | {"dynamics": state.dynamics.name, "bent": state.whitening.is_bent, "rank": state.data.rank}


def _judged(problem: Problem, posterior: Posterior) -> Posterior:
    return posterior._replace(diagnostics=problem.judge(posterior)) if problem.judge else posterior
