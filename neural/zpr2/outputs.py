"""The files of a model's folder, and writing several files so that a failure replaces none of them."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from bayes_zp.errors import InputError
from bayes_zp.outputs import replacing, write_csv

MANIFEST = "zpr2.json"
LOG = "log.csv"
CHECKPOINT = "checkpoint.safetensors"
PARTS = {"weights": ".safetensors", "tokenizer": ".json"}
"""The files that are named after their hash, and their suffixes."""


def part_files(folder: Path) -> set[Path]:
    return {path for part, suffix in PARTS.items() for path in folder.glob(f"{part}-{'[0-9a-f]' * 12}{suffix}")}


def model_files(folder: str | Path | None) -> list[Path]:
    """Every file that a model may have, and so every file that training into its folder replaces or deletes."""
    if not folder:
        return []
    return [*(Path(folder, name) for name in (MANIFEST, LOG, CHECKPOINT)), *part_files(Path(folder))]


def encoder_files(encoder: str | Path | None) -> list[Path]:
    """The files of an encoder that is given as a folder. Scores or a model saved beside them are not among them."""
    if not encoder:
        return []
    return [path for path in set(Path(encoder).glob("*")) - set(model_files(encoder)) if path.suffix != ".csv"]


def write_together(contents: Mapping[Path, bytes | pd.DataFrame]) -> None:
    """Write every file under a scratch name first. Only then do they take their places, in the order given."""
    with ExitStack() as written:
        for path, content in reversed(list(contents.items())):
            scratch = written.enter_context(replacing(path))
            if isinstance(content, bytes):
                scratch.write_bytes(content)
                continue
            try:
                write_csv(content, scratch)
            except InputError as error:
                raise InputError(str(error).replace(str(scratch), str(path))) from None
