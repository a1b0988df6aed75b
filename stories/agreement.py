"""How well a blind second labelling agrees with the first: `python stories/agreement.py MARKED`."""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from assemble import HERE, checksum, marks_of

from bayes_zp.corpus.readers.marks import read_stories
from zpr2.joint.evaluation import TASKS, judged
from zpr2.joint.model import Proposal
from zpr2.scoring import f1, scores_of
from zpr2.text.documents import from_story

stories = {checksum(story.text): story for story in read_stories(Path(sys.argv[1]).glob("*/*.marked"))}
rows = list(csv.DictReader((HERE / "second.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
first = [stories[row["sha256"]] for row in rows]
second = [replace(story, marks=marks_of(row["marks"])) for story, row in zip(first, rows, strict=True)]


def proposals(story):
    zeros = zip((mark for mark in story.marks if mark.is_zero), from_story(story).zeros, strict=True)
    return [Proposal(mark, 1, antecedent=zero.antecedents[-1] if zero.antecedents else None) for mark, zero in zeros]


documents = [from_story(story) for story in first]
zeros = pd.concat(judged(proposals(story), document) for story, document in zip(second, documents, strict=True))
for own in (documents, *([each] for each in documents)):
    figures = ", ".join(f"{task} {scores_of(zeros, own, task, 0)['f1']:.1f}" for task in TASKS["marked"])
    print(f"{len(own)} {own[0].name}, {sum(len(each.text) for each in own):,} characters: F1 for {figures}")
one, other = (
    {(story.name, *mark[:2]) for story in each for mark in story.marks if not mark.is_zero and mark.role != "other"}
    for each in (first, second)
)
print(f"Overt subjects and objects: F1 {f1(len(one & other), len(one), len(other)):.1f}")
