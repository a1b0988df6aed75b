"""The files of a model's folder and of an encoder's."""

from pathlib import Path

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
