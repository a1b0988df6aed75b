"""The state of a training run after its last whole epoch, in one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from bayes_zp.errors import InputError
from bayes_zp.outputs import replacing

Weights = dict[str, Tensor]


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
