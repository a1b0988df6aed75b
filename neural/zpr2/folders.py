"""Where a model's folder is, and which files it has.

The trained model for Chinese is a package of its own, because its data is partly for research only.
"""

from importlib.util import find_spec
from pathlib import Path

from bayes_zp.errors import InputError

SHIPPED_NAME = "zpr2-zh"
HOW_TO_INSTALL = "in a checkout of bayes_zp, run: pip install ./models/zh"
MANIFEST = "zpr2.json"
LOG = "log.csv"
CHECKPOINT = "checkpoint.safetensors"
PARTS = {"weights": ".safetensors", "tokenizer": ".json"}
"""The files that are named after their hash, and their suffixes."""


def installed_folder() -> Path | None:
    package = find_spec("zpr2_zh")
    return Path(package.origin).parent if package and package.origin else None


def model_folder(given: str | Path | None) -> Path:
    """The user's own folder, or the package's for None and for its name."""
    if given is not None and (str(given) != SHIPPED_NAME or Path(given).is_dir()):
        return Path(given)
    if folder := installed_folder():
        return folder
    raise InputError(f"the model for Chinese, {SHIPPED_NAME}, is not installed; {HOW_TO_INSTALL}")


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
