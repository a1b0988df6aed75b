"""The joint network's scores, as its card gives them.

python benchmarks/zpr2_scores.py MARKED [MODEL_FOLDER]

MARKED is what stories/assemble.py wrote. Intervals come from resampling documents. Where there are under ten (†), they
come from resampling stretches of 300 characters, and so do not allow for the differences between one text and another.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from opencc import OpenCC

import bayes_zp as zp
from bayes_zp.bootstrap import LEAST_DOCUMENTS, format_estimate
from bayes_zp.corpus.readers.guofeng import RESTORED, read_guofeng
from bayes_zp.corpus.sources import locate
from zpr2.either_model import load_model
from zpr2.folders import model_folder
from zpr2.joint.evaluation import OTHER_CONVENTIONS, TASKS, baseline, judged, outcomes
from zpr2.network.encoder import choose_hardware
from zpr2.scoring import f1, micro_scores
from zpr2.text.documents import counts_for, from_corpus, from_passages, from_story
from zpr2.text.sources import read_marked

STRETCH = 300
model = load_model(model_folder(sys.argv[2] if sys.argv[2:] else None), choose_hardware("auto", "float32"))


def score(zeros, documents, task, measure="f1"):
    size = STRETCH if len(documents) < LEAST_DOCUMENTS else sys.maxsize
    true = Counter((each.name, z.offset // size) for each in documents for z in each.zeros if counts_for(task, z))
    zeros = zeros[zeros["document"].isin([each.name for each in documents])]
    said = zeros[[f"{task}_right", f"{task}_said"]].astype(int).groupby([zeros["document"], zeros["offset"] // size])
    tally = pd.concat([said.sum(), pd.Series(true)], axis=1).fillna(0).set_axis(["right", "said", "true"], axis=1)
    return format_estimate(micro_scores(tally, 0), measure) + " †" * (size == STRETCH)


def verdicts(answers, documents, slack=0):
    return pd.concat(judged(list(each), document, slack) for each, document in zip(answers, documents, strict=True))


def show(documents, drafts, tasks, slack=0):
    assert not model.has_seen(documents)
    places = [[zero.offset for zero in each.zeros if zero.antecedents] for each in documents]
    every = [[zero.offset for zero in each.zeros] for each in documents]
    found = verdicts(drafts, documents, slack)
    starts = verdicts((baseline(each, None, model.commonest_pronoun) for each in documents), documents, slack)
    given = [model.draft(each.text, offsets) for each, offsets in zip(documents, every, strict=True)]
    previous = verdicts(map(baseline, documents, places, [None] * len(places)), documents)
    domains = sorted({each.domain for each in documents} - {""})
    groups = {"all": documents} | {name: [each for each in documents if each.domain == name] for name in domains}
    for name, own in groups.items():
        print(f"{name}: {len(own)} documents, {sum(len(each.zeros) for each in own)} zeros")
        for task in tasks:
            print(f"  {task}: {score(found, own, task)}; a zero in every clause: {score(starts, own, task)}")
        print(f"  zeros' precision {score(found, own, 'detection', 'precision')}")
        for system, zeros in (("model", verdicts(given, documents)), ("previous subject", previous)):
            figures = (score(zeros, own, "resolution", measure) for measure in ("f1", "recall"))
            print("  antecedents at given positions, {}: F1 {}, share right {}".format(system, *figures), flush=True)


print("Test stories")
stories = read_marked(Path(sys.argv[1], "test"), "utf-8")
documents, drafts = [from_story(story) for story in stories], [model.draft(story.text) for story in stories]
show(documents, drafts, TASKS["marked"])

ours, true = (
    {(n, m.start, m.end) for n, marks in enumerate(each) for m in marks if not m.is_zero and m.role != "other"}
    for each in ([[each.mark for each in draft] for draft in drafts], [story.marks for story in stories])
)
print(f"Overt subjects and objects, by exact span: F1 {f1(len(ours & true), len(ours), len(true)):.1f}")
table = pd.DataFrame(
    [row for each in zip(drafts, stories, strict=True) for row in outcomes(*each)], columns=["name", "p", "right"]
)
for name, rows in table.groupby("name"):
    error = (rows["p"] - rows["right"]).groupby(np.minimum(rows["p"] * 10 // 1, 9)).sum().abs().sum() / len(rows)
    wrong = ~rows.sort_values("p")["right"].to_numpy()
    caught = wrong[: len(rows) // 4].sum() / wrong.sum()
    figures = f"mean {rows['p'].mean():.1%}, right {rows['right'].mean():.1%}, calibration error {error:.1%}"
    print(f"{name}: {figures}; the least certain quarter holds {caught:.0%} of the errors")

tales = [each for each in documents if each.domain == "tales"]
traditional = [replace(each, text=OpenCC("s2t").convert(each.text)) for each in tales]
found = verdicts((model.draft(each.text) for each in traditional), traditional)
print("Tales in traditional characters:", *(f"{task} {score(found, traditional, task)}" for task in TASKS["marked"]))

print("\nMulti-CAST Mandarin")
documents = from_corpus(zp.read("multicast/mandarin"))
drafts = [model.draft(each.text) for each in documents]
show(documents, drafts, TASKS["resolution"], OTHER_CONVENTIONS)
print(f"  detection at the exact gap: {score(verdicts(drafts, documents), documents, 'detection')}")

print("\nThe subjects that GuoFeng's annotators restored in web fiction")
with tempfile.TemporaryDirectory() as folder:
    restored = (locate("guofeng") / "Web_Fiction_valid.zh").read_text("utf-8")
    (path := Path(folder, "fiction.zh")).write_text(
        RESTORED.sub(lambda m: m[0] * m[0].endswith("S"), restored), "utf-8"
    )
    documents = from_passages(read_guofeng(path))
found = verdicts((model.draft(each.text) for each in documents), documents, OTHER_CONVENTIONS)
shares = (score(found, documents, task, "recall") for task in TASKS["recovery"])
print("  of {}, it finds {}% and names {}%".format(sum(len(each.zeros) for each in documents), *shares))
