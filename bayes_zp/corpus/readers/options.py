"""The options that a reader is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bayes_zp.corpus.cells import each_text
from bayes_zp.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which explains them. Each reader uses those that apply to its format."""

    encoding: str = "utf-8"
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    split_ids: Path | None = None
    skip_damaged: bool = False
    open_forms: bool = False

    @classmethod
    def of(
        cls,
        encoding: str,
        columns: Mapping[str, str | Sequence[str]] | None,
        values: Mapping[str, Mapping[Any, Any]] | None,
        split_ids: str | Path | None = None,
        skip_damaged: bool = False,
    ) -> Self:
        """From the keywords as a user gives them."""
        names = {ours: [theirs] if isinstance(theirs, str) else theirs for ours, theirs in (columns or {}).items()}
        codes = {column: _as_codes(column, each) for column, each in (values or {}).items()}
        return cls(encoding, names, codes, Path(split_ids) if split_ids else None, skip_damaged)


def _as_codes(column: str, codes: Mapping[Any, Any]) -> dict[str, str]:
    """Both sides as the text of a cell, so that `{0: "zero"}` and `{"2": True}` work too."""
    if not isinstance(codes, Mapping):
        raise InputError(
            f'values needs the codes of each column, as in {{"form": {{"NP": "description"}}}}, not {column!r} alone'
        )
    yours, ours = (each_text(pd.Series(list(side), dtype=object), str).fillna("") for side in (codes, codes.values()))
    return dict(zip(yours, ours, strict=True))
