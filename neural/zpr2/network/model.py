"""A network with all that it needs to read, and its folder: a manifest, and parts that are named after their hash."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
import safetensors.torch
import torch
from tokenizers import Tokenizer
from torch import nn

from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import write_files
from bayes_zp.version import __version__
from zpr2.folders import CHECKPOINT, LOG, MANIFEST, PARTS, part_files
from zpr2.network.encoder import Hardware, is_low_rank
from zpr2.network.pretrained import blank_encoder, load_pretrained
from zpr2.settings import CHINESE_ENCODER, MULTILINGUAL_ENCODER, Settings
from zpr2.text.documents import AnnotatedDocument, openings
from zpr2.text.queries import FEATURES
from zpr2.text.tokens import Tokeniser, is_chinese

FORMAT = 4
CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1 = 37, 3
Manifest = dict[str, Any]
Weights = dict[str, torch.Tensor]


@dataclass
class TrainedModel:
    """What both networks' models have. A field that a subclass adds is saved in the manifest."""

    KIND: ClassVar[str]
    """Its `network` in the manifest."""
    NETWORK: ClassVar[type[nn.Module]]
    SAVED_AS: ClassVar[torch.dtype | None] = None
    """The type that its weights are rounded to in its folder, if any."""

    network: Any
    tokeniser: Tokeniser
    settings: Settings
    encoder_name: str
    base: str | None = None
    """The checksum of the pretrained encoder, if the model is to be saved as a low-rank difference from it."""
    log: pd.DataFrame | None = None
    """The losses and development scores of each epoch, if it has just been trained."""
    commonest_pronoun: str | None = None
    """The commonest pronoun in its training data, which the baseline always predicts."""
    seen: list[str] = field(default_factory=list)
    """Fingerprints of the documents that it was trained, stopped or calibrated on, for `has_seen`."""

    @classmethod
    def pretrained(
        cls, encoder: str | Path | None, documents: Sequence[AnnotatedDocument], settings: Settings, hardware: Hardware
    ) -> Self:
        """New heads on a pretrained encoder: by default, the one for these documents' script."""
        name = str(encoder or (CHINESE_ENCODER if is_chinese(openings(documents)) else MULTILINGUAL_ENCODER))
        torch.manual_seed(settings.seed)
        pretrained, tokeniser = load_pretrained(name, slots=settings.slots)
        base = pretrained.pretrained_checksum if settings.rank else None
        if settings.rank:
            pretrained.add_low_rank(settings.layers, settings.rank)
        return cls(cls.NETWORK(pretrained), tokeniser, settings, name, base)._on(hardware)

    @classmethod
    def of(cls, manifest: Manifest, tokeniser: Tokeniser, weights: Weights, hardware: Hardware) -> Self:
        """From a folder's contents. A low-rank difference is merged into the encoder."""
        settings, name = Settings(**manifest["settings"]), manifest["encoder_name"]
        if base := manifest.get("base"):
            encoder, first = load_pretrained(name)[0], manifest.get("base_values")
            if base != (encoder.checksum(first) if first else encoder.pretrained_checksum):
                raise InputError(
                    f"this model is a difference from the encoder {name}, whose weights have since changed"
                )
            weights = encoder.state_dict(prefix="encoder.") | weights
            encoder.add_low_rank(settings.layers, settings.rank)
        else:
            encoder = blank_encoder(manifest["encoder_config"], tokeniser.special["padding"])
        network = cls.NETWORK(encoder)
        network.load_state_dict(weights)
        encoder.merge_low_rank()
        return cls(network, tokeniser, settings, **{key: manifest[key] for key in cls._plain_fields()})._on(hardware)

    def save(self, folder: Path) -> None:
        """A crash leaves the old model whole: new parts never overwrite old ones, and the manifest is replaced last.

        The old parts are then deleted, and so is the checkpoint of the training that led here.
        """
        weights = {
            name: each.to(device="cpu", dtype=self.SAVED_AS).contiguous()
            for name, each in self.network.state_dict().items()
            if not self.base or is_low_rank(name) or not name.startswith("encoder.")
        }
        contents = {"weights": safetensors.torch.save(weights), "tokenizer": self.tokeniser.backend.to_str().encode()}
        files = {part: _file_name(part, content) for part, content in contents.items()}
        manifest = {
            "format": FORMAT,
            "written_by": f"bayes-zp {__version__}, torch {torch.__version__}",
            "files": files,
            "settings": asdict(self.settings),
            "special_tokens": self.tokeniser.special,
            "encoder_config": self.network.encoder.transformer.config.to_dict(),
            "network": self.KIND,
            "base": self.base,
        } | {name: getattr(self, name) for name in self._plain_fields()}
        parts = {folder / files[part]: content for part, content in contents.items()}
        logs = {} if self.log is None else {folder / LOG: self.log}
        write_files({**parts, **logs, folder / MANIFEST: json.dumps(manifest, ensure_ascii=False, indent=1).encode()})
        for old in (part_files(folder) - parts.keys()) | {folder / CHECKPOINT}:
            old.unlink(missing_ok=True)

    @classmethod
    def _plain_fields(cls) -> list[str]:
        """Those that are written to the manifest, and read from it, as they are."""
        return [
            each.name for each in fields(cls) if each.name not in ("network", "tokeniser", "settings", "base", "log")
        ]

    def _on(self, hardware: Hardware) -> Self:
        self.network.to(hardware.device).encoder.choose_precision(hardware.precision, low_rank=self.settings.rank > 0)
        return self


@contextmanager
def reading_folder(folder: Path) -> Iterator[tuple[Manifest, Tokeniser, Weights]]:
    """The contents in today's format. If they, or a network that is built from them, do not fit, that is damage."""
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
        weights = safetensors.torch.load(contents["weights"])
        for migrate in MIGRATIONS[manifest["format"] - 1 :]:
            migrate(manifest, weights)
        yield manifest, Tokeniser(Tokenizer.from_buffer(contents["tokenizer"]), manifest["special_tokens"]), weights
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        cause = f"{MANIFEST} has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"this model is damaged: {cause}", folder) from None


def _from_format_1(manifest: Manifest, weights: Weights) -> None:
    """Its ranker had fewer cues, and no cues listener. These get a weight of 0, so that it scores as it did."""
    for name in ("ranker.weights", "ranker.object_weights"):
        cues, own = weights[name].split([CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1])
        weights[name] = torch.cat([cues, torch.zeros(len(FEATURES) - len(weights[name])), own])


def _from_format_2(manifest: Manifest, weights: Weights) -> None:
    """Its ranker always gave the span score a weight of 1."""
    weights["ranker.span_weight"] = torch.ones(())


def _from_format_3(manifest: Manifest, weights: Weights) -> None:
    """It always held the paper's network, and had settings for pretraining, which no answer depends on.

    Its encoder's checksum read only the first values of each parameter.
    """
    manifest |= {"network": "paper", "base_values": 256}
    for name in ("pretraining_epochs", "pretraining_characters", "stressed"):
        manifest["settings"].pop(name, None)


MIGRATIONS = (_from_format_1, _from_format_2, _from_format_3)


def _file_name(part: str, content: bytes) -> str:
    return f"{part}-{hashlib.sha256(content).hexdigest()[:12]}{PARTS[part]}"
