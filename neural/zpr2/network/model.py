"""A model's folder: a manifest, and parts that are named after their hash. Earlier formats are migrated here."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import safetensors.torch
import torch
from tokenizers import Tokenizer
from torch import nn

from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import write_files
from bayes_zp.version import __version__
from zpr2.folders import LOG, MANIFEST, PARTS, part_files
from zpr2.network.encoder import Encoder
from zpr2.network.pretrained import blank_encoder, load_pretrained
from zpr2.settings import Settings
from zpr2.text.queries import FEATURES
from zpr2.text.tokens import Tokeniser

FORMAT = 4
CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1 = 37, 3
Weights = dict[str, torch.Tensor]


class Stored(NamedTuple):
    manifest: dict[str, Any]
    settings: Settings
    tokeniser: Tokeniser
    weights: Weights

    def encoder(self) -> Encoder:
        """Ready for `fill`. A low-rank model's is the pretrained one, and any other's is blank."""
        name, checksum = self.manifest["encoder_name"], self.manifest.get("base")
        if not checksum:
            return blank_encoder(self.manifest["encoder_config"], self.tokeniser.special["padding"])
        encoder, _ = load_pretrained(name)
        first = self.manifest.get("base_values")
        if checksum != (encoder.checksum(first) if first else encoder.pretrained_checksum):
            raise InputError(f"this model is a difference from the encoder {name}, whose weights have since changed")
        encoder.add_low_rank(self.settings.layers, self.settings.rank)
        return encoder

    def fill(self, network: nn.Module, encoder: Encoder) -> None:
        pretrained = encoder.pretrained_weights("encoder.") if self.manifest.get("base") else {}
        network.load_state_dict(pretrained | self.weights)
        encoder.merge_low_rank()


def own_weights(network: nn.Module, encoder: Encoder, base: str | None) -> Weights:
    """Without the pretrained ones, if the model is a difference from those."""
    pretrained = encoder.pretrained_weights("encoder.") if base else {}
    return {name: each for name, each in network.state_dict().items() if name not in pretrained}


def write_folder(folder: Path, stored: Stored, encoder: Encoder, log: pd.DataFrame | None) -> None:
    """A crash leaves the old model whole: new parts never overwrite old ones, and the manifest is replaced last."""
    contents = {
        "weights": safetensors.torch.save({name: each.cpu().contiguous() for name, each in stored.weights.items()}),
        "tokenizer": stored.tokeniser.backend.to_str().encode(),
    }
    files = {part: _file_name(part, content) for part, content in contents.items()}
    manifest = {
        "format": FORMAT,
        "written_by": f"bayes-zp {__version__}, torch {torch.__version__}",
        "files": files,
        "settings": asdict(stored.settings),
        "special_tokens": stored.tokeniser.special,
        "encoder_config": encoder.transformer.config.to_dict(),
    } | stored.manifest
    parts = {folder / files[part]: content for part, content in contents.items()}
    logs = {} if log is None else {folder / LOG: log}
    write_files({**parts, **logs, folder / MANIFEST: json.dumps(manifest, ensure_ascii=False, indent=1).encode()})
    for old in part_files(folder) - parts.keys():
        old.unlink()


@contextmanager
def reading_folder(folder: Path) -> Iterator[Stored]:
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
        tokeniser = Tokeniser(Tokenizer.from_buffer(contents["tokenizer"]), manifest["special_tokens"])
        weights = safetensors.torch.load(contents["weights"])
        for migrate in MIGRATIONS[manifest["format"] - 1 :]:
            migrate(manifest, weights)
        yield Stored(manifest, Settings(**manifest["settings"]), tokeniser, weights)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        cause = f"{MANIFEST} has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"this model is damaged: {cause}", folder) from None


def _from_format_1(manifest: dict[str, Any], weights: Weights) -> None:
    """Its ranker had fewer cues, and no cues listener. These get a weight of 0, so that it scores as it did."""
    for name in ("ranker.weights", "ranker.object_weights"):
        cues, own = weights[name].split([CUES_IN_FORMAT_1, OWN_FEATURES_IN_FORMAT_1])
        weights[name] = torch.cat([cues, torch.zeros(len(FEATURES) - len(weights[name])), own])


def _from_format_2(manifest: dict[str, Any], weights: Weights) -> None:
    """Its ranker always gave the span score a weight of 1."""
    weights["ranker.span_weight"] = torch.ones(())


def _from_format_3(manifest: dict[str, Any], weights: Weights) -> None:
    """It always held the paper's network, and had settings for pretraining, which no answer depends on.

    Its encoder's checksum read only the first values of each parameter.
    """
    manifest |= {"network": "paper", "base_values": 256}
    for name in ("pretraining_epochs", "pretraining_characters", "stressed"):
        manifest["settings"].pop(name, None)


MIGRATIONS = (_from_format_1, _from_format_2, _from_format_3)


def _file_name(part: str, content: bytes) -> str:
    return f"{part}-{hashlib.sha256(content).hexdigest()[:12]}{PARTS[part]}"
