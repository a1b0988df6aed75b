"""The weights that come with the package, and which of them may score a document. benchmarks/train_cues.py makes them.

For each listener there is a set trained on all ten Multi-CAST languages, and one without each of them.
"""

import hashlib
import io
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.cues.candidates import Discourse
from bayes_zp.cues.network import Weights
from bayes_zp.outputs import write_files

FILE = Path(__file__).with_name("weights.npz")
MENTIONS_IN_A_FINGERPRINT = 200


@cache
def _stored() -> dict[str, np.ndarray]:
    with np.load(FILE) as file:
        return dict(file)


@cache
def _seen() -> dict[str, str]:
    return json.loads(_stored()["seen"].item())


def _keys(discourse: Discourse) -> list[str]:
    """A document's language, its name, and a hash that still knows it if both were changed. None reads a form."""
    steps = np.diff(discourse.sentence[:MENTIONS_IN_A_FINGERPRINT]).astype("<i8")
    return [discourse.text("language")[0], discourse.text("document")[0], hashlib.sha256(steps).hexdigest()[:16]]


def trained_language(discourse: Discourse) -> str:
    """The document's language if that is one which the weights were trained on, or else ""."""
    language, name, fingerprint = _keys(discourse)
    # A document may be called Bora without being in Bora, and a language may be called Mandarin Chinese.
    keys = [*re.findall(r"\w+", language), *[name] * ("/" in name), fingerprint]
    return next((_seen()[key] for key in keys if key in _seen()), "")


def weights_without(language: str, listener: str) -> Weights:
    """`language` is a result of `trained_language`."""
    return Weights(*(_stored()[f"{listener}.{language}.{part}"] for part in Weights._fields))


def save(weights: dict[tuple[str, str], Weights], mentions: pd.DataFrame, path: Path) -> None:
    """`weights` are by listener and the language left out, and `mentions` is all that they were trained on."""
    documents = (_keys(Discourse(rows)) for _, rows in mentions.groupby("document"))
    seen = {key: keys[0] for keys in documents for key in keys}
    arrays = {".".join((*key, part)): x for key, each in weights.items() for part, x in each._asdict().items()}
    np.savez_compressed(buffer := io.BytesIO(), seen=np.array(json.dumps(seen)), **arrays)
    write_files({path: buffer.getbuffer()})
