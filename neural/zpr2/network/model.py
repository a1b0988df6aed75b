"""A model is a network with its tokeniser, settings and thresholds. This module also saves and loads it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd
import safetensors.torch
import torch
from tokenizers import Tokenizer

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import write_files
from bayes_zp.version import __version__
from zpr2.network.devices import Hardware
from zpr2.network.encoder import Encoder, blank_encoder, load_pretrained
from zpr2.network.heads import Network
from zpr2.network.prediction import predict
from zpr2.outputs import LOG, MANIFEST, PARTS, part_files
from zpr2.settings import CHINESE_ENCODER, MULTILINGUAL_ENCODER, Settings, Task
from zpr2.text.documents import AnnotatedDocument, are_chinese, seen_among
from zpr2.text.queries import FEATURES, Query, make_queries
from zpr2.text.tokens import Tokeniser
from zpr2.text.windows import Window, WindowTask, cut_windows

FORMAT = 3
CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1 = 37, 3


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
        base = pretrained.checksum() if settings.rank else None
        if settings.rank:
            pretrained.add_low_rank(settings.layers, settings.rank)
        return cls(_on(hardware, Network(pretrained), settings), tokeniser, settings, name, base=base)

    def windows(self, documents: Iterable[AnnotatedDocument], task: WindowTask) -> list[Window]:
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
        """Write the model's files. A crash leaves the old model whole.

        New parts never overwrite old ones, since each is named after its hash. The manifest is replaced last.
        """
        weights = self.network.state_dict()
        if self.base:
            pretrained = self.network.encoder.pretrained_weights("encoder.")
            weights = {name: each for name, each in weights.items() if name not in pretrained}
        contents = {
            "weights": safetensors.torch.save({name: each.cpu().contiguous() for name, each in weights.items()}),
            "tokenizer": self.tokeniser.backend.to_str().encode(),
        }
        files = {part: _file_name(part, content) for part, content in contents.items()}
        manifest = {
            "format": FORMAT,
            "written_by": f"bayes-zp {__version__}, torch {torch.__version__}",
            "files": files,
            "settings": asdict(self.settings),
            "special_tokens": self.tokeniser.special,
            "base": self.base,
            "encoder_config": self.network.encoder.transformer.config.to_dict(),
        } | {name: getattr(self, name) for name in PLAIN_FIELDS}
        parts = {folder / files[part]: content for part, content in contents.items()}
        log = {} if self.log is None else {folder / LOG: self.log}
        write_files({**parts, **log, folder / MANIFEST: json.dumps(manifest, ensure_ascii=False, indent=1).encode()})
        for old in part_files(folder) - parts.keys():
            old.unlink()

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> "ZPR2Model":
        if not (folder / MANIFEST).is_file():
            raise InputError(f"this is no ZPR² model: it has no {MANIFEST}; `zpr2 train` makes one", folder)
        try:
            manifest = json.loads(read_text(folder / MANIFEST))
            if manifest["format"] > FORMAT:
                cause = f"this model has format {manifest['format']}, and this version reads up to {FORMAT}"
                raise InputError(f"{cause}; upgrade bayes-zp", folder)
            contents = {part: (folder / manifest["files"][part]).read_bytes() for part in PARTS}
            for part, content in contents.items():
                if _file_name(part, content) != manifest["files"][part]:
                    raise ValueError(f"{manifest['files'][part]} does not match its checksum")
            tokeniser = Tokeniser(Tokenizer.from_buffer(contents["tokenizer"]), manifest["special_tokens"])
            settings, plain = Settings(**manifest["settings"]), {name: manifest[name] for name in PLAIN_FIELDS}
            weights = safetensors.torch.load(contents["weights"])
            for migrate in MIGRATIONS[manifest["format"] - 1 :]:
                weights = migrate(weights)
            if base := manifest.get("base"):
                network = Network(_base_encoder(plain["encoder_name"], base, settings))
                weights = network.encoder.pretrained_weights("encoder.") | weights
            else:
                network = Network(blank_encoder(manifest["encoder_config"], tokeniser.special["padding"]))
            network.load_state_dict(weights)
            network.encoder.merge_low_rank()
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
            cause = f"{MANIFEST} has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            raise InputError(f"this model is damaged: {cause}", folder) from None
        return cls(_on(hardware, network, settings), tokeniser, settings, **plain)


PLAIN_FIELDS = ("encoder_name", "tasks", "thresholds", "commonest_pronoun", "seen")


def _from_format_1(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Its ranker had fewer cues, and no cues listener. These get a weight of 0, so that it scores as it did."""

    def padded(old: torch.Tensor) -> torch.Tensor:
        cues, own = old.split([CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1])
        return torch.cat([cues, torch.zeros(len(FEATURES) - len(old)), own])

    return weights | {name: padded(weights[name]) for name in ("ranker.weights", "ranker.object_weights")}


def _from_format_2(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Its ranker always gave the span score a weight of 1."""
    return weights | {"ranker.span_weight": torch.ones(())}


MIGRATIONS = (_from_format_1, _from_format_2)


def _base_encoder(name: str, checksum: str, settings: Settings) -> Encoder:
    encoder, _ = load_pretrained(name)
    if encoder.checksum() != checksum:
        raise InputError(f"this model is a difference from the encoder {name}, whose weights have since changed")
    encoder.add_low_rank(settings.layers, settings.rank)
    return encoder


def _on(hardware: Hardware, network: Network, settings: Settings) -> Network:
    network.to(hardware.device).encoder.choose_precision(hardware.precision, low_rank=settings.rank > 0)
    return network


def _file_name(part: str, content: bytes) -> str:
    return f"{part}-{hashlib.sha256(content).hexdigest()[:12]}{PARTS[part]}"
