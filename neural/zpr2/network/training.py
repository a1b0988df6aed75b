"""What both networks' training shares: AdamW with warm-up, early stopping, and a checkpoint after each epoch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from bayes_zp.errors import InputError
from bayes_zp.outputs import replacing, write_csv
from zpr2.folders import CHECKPOINT, LOG, MANIFEST
from zpr2.network.model import Weights
from zpr2.progress import Tell
from zpr2.settings import Settings


@dataclass
class TrainingState:
    """`weights` are the parameters being trained, and `best` their values at the best epoch so far."""

    weights: Weights
    optimiser: torch.optim.Optimizer
    best: Weights = field(default_factory=dict)
    log: list[dict[str, float]] = field(default_factory=list)

    def save(self, path: Path, signature: str) -> None:
        moments = self.optimiser.state_dict()["state"]
        groups = {"weights": self.weights, "best": self.best} | {str(index): moments[index] for index in moments}
        tensors = {f"{group}/{name}": t.detach().cpu() for group, named in groups.items() for name, t in named.items()}
        with replacing(path) as scratch:
            try:
                save_file(tensors, scratch, metadata={"signature": signature, "log": json.dumps(self.log)})
            except SafetensorError as error:  # it reports a full disk with its own error, not with OSError
                raise OSError(str(error).rpartition(": ")[2]) from None

    def resume(self, path: Path, signature: str) -> None:
        groups: dict[str, Weights] = {}
        try:
            with safe_open(path, "pt") as file:
                if file.metadata()["signature"] != signature:
                    raise InputError("this is from a run with other data or settings; delete it to start again", path)
                self.log = json.loads(file.metadata()["log"])
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (SafetensorError, OSError, KeyError, TypeError) as error:
            raise InputError(f"this checkpoint is damaged ({error}); delete it to start again", path) from None
        self.restore(groups.pop("weights"))
        self.best = groups.pop("best", {})
        moments = {int(index): state for index, state in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def log_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.log, pd.RangeIndex(1, len(self.log) + 1, name="epoch")).reset_index()

    def snapshot(self) -> Weights:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    def restore(self, values: Weights) -> None:
        for name, value in values.items():
            self.weights[name].data.copy_(value)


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
