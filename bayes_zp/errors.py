"""The one error that users are meant to see."""

from collections.abc import Collection
from pathlib import Path


class InputError(ValueError):
    """Something is wrong with a file, an option or an argument. The commands print it and exit with status 2."""

    def __init__(self, cause: str, file: Path | str | None = None, line: int | None = None) -> None:
        place = "" if file is None else f"{file}: " if line is None else f"{file}, line {line}: "
        super().__init__(place + cause)


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")
