"""What both networks' training shares: AdamW with warm-up, early stopping, and a checkpoint after each epoch."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from bayes_zp.errors import InputError
from bayes_zp.outputs import replacing, write_csv
from zpr2.folders import CHECKPOINT, LOG, MANIFEST
from zpr2.network.model import TrainedModel, Weights
from zpr2.progress import progress, tell
from zpr2.settings import Settings

T = TypeVar("T")
Losses = list[tuple[str, Tensor]]
"""The terms of a batch's loss, each with the name under which it is logged."""


def seeded(settings: Settings, epoch: int) -> np.random.Generator:
    """Each epoch has its own seed, so that a resumed run is the same as one that was never interrupted."""
    random = np.random.default_rng([settings.seed, epoch])
    torch.manual_seed(int(random.integers(2**31)))
    return random


class TrainingState:
    """`weights` are the parameters being trained, and `best` their values at the best epoch so far."""

    def __init__(self, model: TrainedModel) -> None:
        self.model, settings = model, model.settings
        self.weights = {name: weight for name, weight in model.network.named_parameters() if weight.requires_grad}
        self.best: Weights = {}
        self.log: list[dict[str, float]] = []
        rates = {"encoder": settings.learning_rate, "ranker": settings.feature_learning_rate}
        groups = defaultdict(list)
        for name, weight in self.weights.items():
            part = name.partition(".")[0]
            decay = settings.weight_decay if part == "encoder" and weight.ndim > 1 else 0.0
            groups[rates.get(part, settings.head_boost * settings.learning_rate), decay].append(weight)
        listed = [{"params": members, "peak": rate, "weight_decay": decay} for (rate, decay), members in groups.items()]
        self.optimiser = torch.optim.AdamW(listed, fused=True)

    def run_epoch(
        self, epoch: int, steps: Sequence[tuple[float, list[T]]], losses: Callable[[list[T]], Losses]
    ) -> dict[str, float]:
        """The mean losses. Each step has the share of the epoch that is done at its middle, and its batch."""
        settings, examples = self.model.settings, sum(len(batch) for _, batch in steps)
        means: dict[str, float] = defaultdict(float)
        for share, batch in progress(steps, f"Epoch {epoch + 1}"):
            done, terms = (epoch + share) / settings.epochs, losses(batch)
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak"] * min(done / settings.warm_up, (1 - done) / (1 - settings.warm_up))
            self.optimiser.zero_grad()
            torch.stack([loss for _, loss in terms]).sum().backward()
            torch.nn.utils.clip_grad_norm_(self.weights.values(), settings.batch_tokens / 16)
            self.optimiser.step()
            for name, loss in terms:
                means[f"{name}_loss"] += loss.item() / examples
        return dict(sorted(means.items()))

    def run(self, run_epoch: Callable[[int], dict[str, float]], folder: Path | None, data: object) -> int:
        """Leave the weights at the epoch that gave the highest `score`, and return its number.

        With a `folder`, each epoch is reported and leaves a checkpoint, from which a call with the same model and
        `data` resumes. The folder also gets the log so far, unless it holds an earlier model, which keeps its own.
        """
        settings = self.model.settings
        signature = hashlib.sha256(repr((settings, self.model.encoder_name, data)).encode()).hexdigest()
        if folder and (folder / CHECKPOINT).exists():
            self.resume(folder / CHECKPOINT, signature)
            tell(f"Resuming after epoch {len(self.log)}.")
        while (epoch := len(self.log)) < settings.epochs and epoch - self._best_epoch() <= settings.patience:
            self.log.append(run_epoch(epoch))
            if self._best_epoch() == epoch:
                self.best = {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}
            if folder:
                self.save(folder / CHECKPOINT, signature)
                if not (folder / MANIFEST).exists():
                    write_csv(self._log_table(), folder / LOG)
                tell(f"epoch {epoch + 1}: " + ", ".join(f"{name} {value:.4g}" for name, value in self.log[-1].items()))
        self.model.network.load_state_dict(self.best, strict=False)
        self.model.log = self._log_table()
        if folder:
            tell(f"Keeping epoch {self._best_epoch() + 1}.")
        return self._best_epoch() + 1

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
        self.model.network.load_state_dict(groups.pop("weights"), strict=False)
        self.best = groups.pop("best", {})
        moments = {int(index): state for index, state in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _best_epoch(self) -> int:
        return max(range(len(self.log)), key=lambda epoch: (self.log[epoch]["score"], epoch), default=0)

    def _log_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.log, pd.RangeIndex(1, len(self.log) + 1, name="epoch")).reset_index()
