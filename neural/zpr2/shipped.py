"""The trained model for Chinese. Its data is partly for research only, so it is a package of its own."""

from importlib.util import find_spec
from pathlib import Path

from bayes_zp.errors import InputError

NAME = "zpr2-zh"
HOW_TO_INSTALL = "in a checkout of bayes_zp, run: pip install ./models/zh"


def installed_folder() -> Path | None:
    package = find_spec("zpr2_zh")
    return Path(package.origin).parent if package and package.origin else None


def model_folder(given: str | Path | None) -> Path:
    """The user's own folder, or the package's for None and for its name."""
    if given is not None and (str(given) != NAME or Path(given).is_dir()):
        return Path(given)
    if folder := installed_folder():
        return folder
    raise InputError(f"the model for Chinese, {NAME}, is not installed; {HOW_TO_INSTALL}")
