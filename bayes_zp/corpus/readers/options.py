"""The options that a reader is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, which explains them. Each reader uses those that apply to its format."""

    encoding: str = "utf-8"
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    split_ids: Path | None = None
    skip_damaged: bool = False
