"""Finding out before a long run that its result could not be written."""

import os
from pathlib import Path

from bayes_zp.errors import InputError


def require_writable(file: Path) -> None:
    if file.is_dir():
        raise InputError("this is a folder; give a file's name", file)
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError("cannot be written: this is no folder that you may write in", folder)
