"""Reading files as text."""

from pathlib import Path

from bayes_zp.errors import InputError

MAX_BYTES = 2**30
NOT_IN_ENCODING = (
    "this is not {} text; save it as UTF-8, or, if all your files share its encoding, name that: "
    "--encoding utf-16 for Excel's Unicode Text, --encoding cp1252 for Western Windows, --encoding gb18030 for Chinese"
)


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES // 2**30} GiB for one file; split it", path)
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None


def read_text(path: Path, encoding: str | None = "utf-8") -> str:
    """The file's text with its line endings as they are, less any byte-order mark.

    `encoding` is what `--encoding` gave. None is for a file that is always UTF-8, whatever that option says.
    """
    cause = NOT_IN_ENCODING.format(encoding) if encoding else "this file must be UTF-8 text; save it as UTF-8"
    try:
        text = read_bytes(path).decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        raise InputError(cause, path, error.object.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise InputError(cause, path, text.count("\n", 0, text.index("\0")) + 1)
    return text.removeprefix("\ufeff")


def read_plain(path: Path, encoding: str | None = "utf-8") -> str:
    """The text with Unix line endings, and without the byte-order marks that joining files leaves inside it."""
    text = read_text(path, encoding).replace("\ufeff", "")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_opening(path: Path, encoding: str) -> str:
    """Enough of the text to tell its format. What cannot be decoded is passed over."""
    try:
        return read_bytes(path, 2**16).decode(encoding, "ignore").lstrip("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None


def unquoted(cell: str) -> str:
    """A cell of a format that has no quoting, less the quotes that a spreadsheet or R put around it."""
    return cell[1:-1].replace('""', '"') if len(cell) >= 2 and cell[0] == cell[-1] == '"' else cell
