"""Corpora that can be downloaded by name, and the folder where they are kept."""

import os
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bayes_zp.errors import InputError, require_known

TIMEOUT_SECONDS = 30


class Download(NamedTuple):
    """One entry of downloads.toml."""

    licence: str
    cite: str
    address: str
    files: Mapping[str, str]
    """The SHA-256 of each file, by its path below `address`."""


def fetch(name: str | None = None) -> pd.DataFrame:
    """Download a corpus, or list those that can be downloaded.

    Files go to the folder that the environment variable `BAYES_ZP_DATA` names, by default your cache folder.
    A file that is already there and matches its checksum is not downloaded again.

    Args:
        name: `"multicast/<language>"`, `"multicast"` for all its languages, `"guofeng"` or `"dialogue"`. Without a
            name, nothing is downloaded and every corpus is listed.

    Returns:
        A row for each corpus, indexed by the name that `read` takes: its `licence`, the `citation` that its
        authors ask for, its `folder`, and whether it is `downloaded`.

    Example:
        >>> zp.fetch().loc["multicast/mandarin", "licence"]
        'CC BY 4.0'
    """
    entries = catalogue()
    names = list(entries) if name is None else names_under(name)
    if name is not None:
        if not names:
            require_known("corpus", name, ["multicast", *entries])
        for each in names:
            _download(each)
    rows = [(entries[each].licence, entries[each].cite, data_folder() / each, _is_here(each)) for each in names]
    return pd.DataFrame(rows, pd.Index(names, name="name"), ["licence", "citation", "folder", "downloaded"])


@cache
def catalogue() -> dict[str, Download]:
    entries = tomllib.loads(Path(__file__).with_name("downloads.toml").read_text(encoding="utf-8"))
    return {name: Download(**entry) for name, entry in entries.items()}


def data_folder() -> Path:
    if folder := os.environ.get("BAYES_ZP_DATA"):
        return Path(folder).expanduser()
    import pooch  # slow to import

    return Path(pooch.os_cache("bayes_zp"))


def names_under(name: str) -> list[str]:
    """The downloads that a name stands for: `multicast` is all of its languages."""
    name = name.replace("\\", "/").strip("/").lower()
    return [each for each in catalogue() if name in (each, each.split("/")[0])]


def _is_here(name: str) -> bool:
    return all((data_folder() / name / Path(file).name).exists() for file in catalogue()[name].files)


def _download(name: str) -> None:
    """Fetch whatever is missing or differs from its checksum. A new corpus appears only once it is whole."""
    import pooch
    import requests

    entry, home = catalogue()[name], data_folder() / name
    folder = home if home.exists() else home.with_name(f".{home.name}.partial")
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        for file, checksum in entry.files.items():
            address, downloader = entry.address + file, pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            pooch.retrieve(address, f"sha256:{checksum}", Path(file).name, folder, downloader=downloader)
        folder.rename(home)
    except requests.RequestException as error:
        reason = f"status {error.response.status_code}" if error.response is not None else "the connection failed"
        raise InputError(
            f"cannot be downloaded ({reason}); run `bayes-zp fetch {name}` again to go on", address
        ) from None
    except ValueError:
        raise InputError("the download does not match its checksum and was thrown away", address) from None
    except OSError as error:
        raise InputError(
            f"cannot be written: {error.strerror or error}; set BAYES_ZP_DATA to another folder", home
        ) from None
    finally:
        logger.setLevel(level)
