"""Put the marked stories in one folder: `python stories/assemble.py TEXTS OUT [MORE]`.

TEXTS has the plain texts that offsets.tsv points into, and MORE the earlier set of marked text. README.md has both.
OUT gets a folder for each split with a file for each genre, and works.json, which names the work of each story.
"""

import csv
import hashlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.corpus import SPLITS
from bayes_zp.corpus.readers.marks import ROLES, Mark, read_stories, with_marks
from bayes_zp.files import read_plain

HERE = Path(__file__).parent
# By genre and number in MORE, from 0. Fan fiction has the same numbers in TEXTS, so a work stays in one split.
MORE_TEST = {"fan_fiction": (2, 7, 12, 16), "lu_xun": (2, 8), "meetings": (2,), "tales": (2, 8, 14, 20)}
MORE_DEVELOPMENT = {"fan_fiction": (4, 9, 14), "lu_xun": (5,), "meetings": (5,), "tales": (5, 17)}


class Excerpt(NamedTuple):
    split: str
    genre: str
    work: str
    marked: str


def own() -> Iterator[Excerpt]:
    for story in read_stories(sorted(path for split in SPLITS for path in HERE.glob(f"{split}/*.marked"))):
        yield Excerpt(story.split, story.file.stem, story.name, with_marks(story.text, story.marks))


@cache
def works_in(path: Path) -> list[str]:
    return [work.strip() for work in read_plain(path).split("[doc]\n") if work.strip()]


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def marks_of(cell: str) -> list[Mark]:
    found = re.findall(r"(\d+)-(\d+):(\d+)([sox])(\S*)", cell)
    return [Mark(int(start), int(end), int(referent), ROLES[role], word) for start, end, referent, role, word in found]


def from_offsets(texts: Path) -> Iterator[Excerpt]:
    for row in csv.DictReader(read_plain(HERE / "offsets.tsv").splitlines(), delimiter="\t"):
        work = f"{row['genre']} {row['work']}"
        text = works_in(texts / f"{row['genre']}.txt")[int(row["work"])][int(row["start"]) : int(row["end"])]
        if checksum(text) != row["sha256"]:
            sys.exit(f"{work} in {texts} is not the text that was labelled")
        yield Excerpt(row["split"], row["genre"], work, with_marks(text, marks_of(row["marks"])))


def more(folder: Path) -> Iterator[Excerpt]:
    for genre in MORE_TEST:
        for number, story in enumerate(read_stories([folder / f"{genre}.marked"])):
            split = (
                "test"
                if number in MORE_TEST[genre]
                else "development"
                if number in MORE_DEVELOPMENT[genre]
                else "train"
            )
            work = f"{genre} {number}" if genre == "fan_fiction" else story.name
            yield Excerpt(split, genre, work, with_marks(story.text, story.marks))


def assemble(texts: Path, out: Path, earlier: Path | None = None) -> None:
    files, works = defaultdict(list), {}
    for excerpt in (*own(), *from_offsets(texts), *(more(earlier) if earlier else ())):
        files[out / excerpt.split / f"{excerpt.genre}.marked"].append(excerpt)
    for path, excerpts in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"[doc]\n{each.marked}\n" for each in excerpts), "utf-8")
        works |= {story.name: each.work for story, each in zip(read_stories([path]), excerpts, strict=True)}
    (out / "works.json").write_text(json.dumps(works, indent=1), "utf-8")


if __name__ == "__main__":
    assemble(*map(Path, sys.argv[1:]))
