"""The paper's network with its tokeniser, settings and thresholds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import torch

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from zpr2.network.devices import Hardware
from zpr2.network.folder import Stored, own_weights, write_folder
from zpr2.network.heads import Network
from zpr2.network.prediction import predict
from zpr2.network.pretrained import load_pretrained
from zpr2.settings import CHINESE_ENCODER, MULTILINGUAL_ENCODER, Settings, Task
from zpr2.text.documents import AnnotatedDocument, are_chinese, seen_among
from zpr2.text.queries import Query, make_queries
from zpr2.text.tokens import Tokeniser
from zpr2.text.windows import Window, cut_windows

PLAIN_FIELDS = ("encoder_name", "tasks", "thresholds", "commonest_pronoun", "seen")


@dataclass
class ZPR2Model:
    network: Network
    tokeniser: Tokeniser
    settings: Settings
    encoder_name: str
    tasks: list[str] = field(default_factory=list)
    """What it was trained for: recovery, resolution, detection, ranking."""
    thresholds: dict[str, float] = field(default_factory=dict)
    commonest_pronoun: str | None = None
    """The commonest pronoun in its training data, which the baseline always predicts."""
    seen: list[str] = field(default_factory=list)
    """The names and fingerprints of the documents that it was trained, stopped or calibrated on."""
    base: str | None = None
    """The checksum of the pretrained encoder, if the model is saved as a low-rank difference from it."""
    log: pd.DataFrame | None = None
    """The losses and development scores of each epoch, if it has just been trained."""

    @classmethod
    def pretrained(
        cls,
        encoder: str | Path | None,
        documents: Sequence[AnnotatedDocument],
        settings: Settings,
        hardware: Hardware,
    ) -> "ZPR2Model":
        """New heads on a pretrained encoder: by default, the one for these documents' script."""
        name = str(encoder or (CHINESE_ENCODER if are_chinese(documents) else MULTILINGUAL_ENCODER))
        torch.manual_seed(settings.seed)
        pretrained, tokeniser = load_pretrained(name, slots=settings.slots)
        base = pretrained.pretrained_checksum if settings.rank else None
        if settings.rank:
            pretrained.add_low_rank(settings.layers, settings.rank)
        return cls(_on(hardware, Network(pretrained), settings), tokeniser, settings, name, base=base)

    def windows(self, documents: Iterable[AnnotatedDocument], task: Task) -> list[Window]:
        limit = self.network.encoder.limit
        return [w for document in documents for w in cut_windows(document, task, self.tokeniser, self.settings, limit)]

    def queries(self, corpus: Corpus, *, zeros_only: bool = False, participants: bool = False) -> list[Query]:
        context = min(self.settings.context, self.network.encoder.limit // 2)
        return make_queries(corpus, self.tokeniser, context, zeros_only=zeros_only, participants=participants)

    def predict(self, documents: Iterable[AnnotatedDocument], task: Task, least_pronoun: float = 0) -> pd.DataFrame:
        table = predict(
            self.network, self.windows(documents, task), spans=task == "resolution", least_pronoun=least_pronoun
        )
        if "detection" not in self.tasks:
            table["p_zero"] = 1 - table["p_no_pronoun" if task == "recovery" else "p_no_span"]
        return table

    def require(self, task: Task, folder: Path) -> None:
        if task not in self.tasks:
            raise InputError(f"this model was not trained for {task}; train one with --{task}", folder)

    def has_seen(self, documents: Iterable[AnnotatedDocument]) -> list[str]:
        return seen_among(documents, self.seen)

    def save(self, folder: Path) -> None:
        manifest = {"network": "paper", "base": self.base} | {name: getattr(self, name) for name in PLAIN_FIELDS}
        weights = own_weights(self.network, self.network.encoder, self.base)
        write_folder(folder, Stored(manifest, self.settings, self.tokeniser, weights), self.network.encoder, self.log)

    @classmethod
    def of(cls, stored: Stored, hardware: Hardware) -> "ZPR2Model":
        network = Network(stored.encoder())
        stored.fill(network, network.encoder)
        plain = {name: stored.manifest[name] for name in PLAIN_FIELDS}
        return cls(_on(hardware, network, stored.settings), stored.tokeniser, stored.settings, **plain)


def _on(hardware: Hardware, network: Network, settings: Settings) -> Network:
    network.to(hardware.device).encoder.choose_precision(hardware.precision, low_rank=settings.rank > 0)
    return network
