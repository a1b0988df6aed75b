"""What both networks' training shares: AdamW with warm-up, early stopping, and a checkpoint after each epoch."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bayes_zp.outputs import write_csv
from zpr2.outputs import CHECKPOINT, LOG, MANIFEST
from zpr2.progress import Tell
from zpr2.settings import Settings
from zpr2.training.checkpoints import TrainingState


def new_state(network: nn.Module, settings: Settings) -> TrainingState:
    weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    rates = {"encoder": settings.learning_rate, "ranker": settings.feature_learning_rate}
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in weights.items():
        part = name.partition(".")[0]
        decay = settings.weight_decay if part == "encoder" and weight.ndim > 1 else 0.0
        groups.setdefault((rates.get(part, settings.head_boost * settings.learning_rate), decay), []).append(weight)
    listed = [{"params": members, "peak": rate, "weight_decay": decay} for (rate, decay), members in groups.items()]
    return TrainingState(dict(weights), torch.optim.AdamW(listed, fused=True))


def seeded(settings: Settings, epoch: int) -> np.random.Generator:
    """Each epoch has its own seed, so that a resumed run is the same as one that was never interrupted."""
    random = np.random.default_rng([settings.seed, epoch])
    torch.manual_seed(int(random.integers(2**31)))
    return random


def step(state: TrainingState, settings: Settings, losses: Sequence[Tensor], epochs_done: float) -> None:
    done = epochs_done / settings.epochs
    for group in state.optimiser.param_groups:
        group["lr"] = group["peak"] * min(done / settings.warm_up, (1 - done) / (1 - settings.warm_up))
    state.optimiser.zero_grad()
    torch.stack(list(losses)).sum().backward()
    torch.nn.utils.clip_grad_norm_(state.weights.values(), settings.batch_tokens / 16)
    state.optimiser.step()


def run_epochs(
    state: TrainingState,
    settings: Settings,
    run_epoch: Callable[[int], dict[str, float]],
    folder: Path | None,
    signature: str,
    tell: Tell,
) -> int:
    """Leave the weights at the epoch that gave the highest `score`, and return its number.

    `folder` gets a checkpoint from which a call with the same `signature` resumes. It also gets the log so far, unless
    it holds an earlier model, which keeps its own log until it is replaced.
    """
    if folder and (folder / CHECKPOINT).exists():
        state.resume(folder / CHECKPOINT, signature)
        tell(f"Resuming after epoch {len(state.log)}.")

    def best_epoch() -> int:
        return max(range(len(state.log)), key=lambda epoch: (state.log[epoch]["score"], epoch), default=0)

    while (epoch := len(state.log)) < settings.epochs and epoch - best_epoch() <= settings.patience:
        state.log.append(run_epoch(epoch))
        if best_epoch() == epoch:
            state.best = state.snapshot()
        if folder:
            state.save(folder / CHECKPOINT, signature)
            if not (folder / MANIFEST).exists():
                write_csv(state.log_table(), folder / LOG)
        tell(f"epoch {epoch + 1}: " + ", ".join(f"{name} {value:.4g}" for name, value in state.log[-1].items()))
    state.restore(state.best)
    tell(f"Keeping epoch {best_epoch() + 1}.")
    return best_epoch() + 1
