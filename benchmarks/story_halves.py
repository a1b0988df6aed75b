"""Score every choice of the marked stories with a network that never saw its work.

python benchmarks/story_halves.py MARKED OUT [SPLIT...]

MARKED is what stories/assemble.py wrote. A network is trained on each half of the works, and listens to the other.
With a SPLIT, such as `test`, it listens only to those stories, which is quicker.
OUT gets the networks and scores.csv. After an interruption, the same command resumes.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

import zpr2
from bayes_zp.corpus.readers.marked import corpus_of
from bayes_zp.corpus.readers.marks import read_stories, with_marks

marked, out = map(Path, sys.argv[1:3])
splits = sys.argv[3:] or ["train", "development", "test"]
stories, work_of = read_stories(sorted(marked.glob("*/*.marked"))), json.loads((marked / "works.json").read_text())
turns = list(dict.fromkeys(work_of[story.name] for story in stories))
halves = [[story for story in stories if turns.index(work_of[story.name]) % 2 == half] for half in (0, 1)]

for number, half in enumerate(halves):
    files = defaultdict(str)
    for story in half:
        folder = "development" if story.split == "development" else "train"
        files[out / f"half-{number}" / folder / story.file.name] += f"[doc]\n{with_marks(story.text, story.marks)}\n"
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8")
    if not (out / f"network-{number}/zpr2.json").exists():
        zpr2.train(out / f"network-{number}", marked=out / f"half-{number}", layers=4, epochs=2, learning_rate=7e-4)

for number, half in enumerate(halves):
    if not (scores := out / f"scores-{number}.csv").exists():
        heard = corpus_of([story for story in half if story.split in splits])
        zpr2.listen(heard, scores, init=out / f"network-{1 - number}")
pd.concat(pd.read_csv(out / f"scores-{number}.csv") for number in (0, 1)).to_csv(out / "scores.csv", index=False)
