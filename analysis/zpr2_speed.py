"""How much faster `zpr2 annotate` is than plain float32 loops with the same model, and whether they agree.

    python analysis/zpr2_speed.py MODEL_FOLDER [CHARACTERS]

The text is the start of each domain of GuoFeng's development split. Loading the model is not timed.
"""

import sys
import time
from itertools import accumulate
from pathlib import Path

import torch

import zpr2
from zpr2.network.devices import choose_hardware
from zpr2.network.model import ZPR2Model
from zpr2.network.prediction import decide, predict
from zpr2.text.documents import AnnotatedDocument
from zpr2.text.sources import read_recovery

folder, characters = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5000
development = [passage for passage in read_recovery(["guofeng"]) if passage.split == "development"]
domains = sorted({passage.domain for passage in development})
text = "".join(
    "\n".join(p.text for p in development if p.domain == domain)[: characters // len(domains)] + "\n"
    for domain in domains
)
annotator, plain = zpr2.load(folder, device="cpu"), ZPR2Model.load(folder, choose_hardware("cpu", "float32"))


def annotate():
    return {zero.offset: zero.pronoun for zero in annotator.zeros(text)}


def one_at_a_time(windows):
    gaps = predict(plain.network, windows, spans="resolution" in plain.tasks, batch_tokens=1)
    found = gaps[decide(gaps, "recovery", plain.thresholds)]
    return dict(zip(found["offset"], found["pronoun"], strict=True))


def sentences_alone():
    lines = text.splitlines(keepends=True)
    return {
        start + offset: pronoun
        for start, line in zip(accumulate(map(len, lines), initial=0), lines, strict=False)
        for offset, pronoun in one_at_a_time(plain.windows([AnnotatedDocument("line", line)], "recovery")).items()
    }


def same_windows():
    return one_at_a_time(plain.windows([AnnotatedDocument("text", text)], "recovery"))


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


annotator.zeros(text[:300])
plain.predict([AnnotatedDocument("warm-up", text[:300])], "recovery")
gaps = sum(len(window.gaps) for window in plain.windows([AnnotatedDocument("text", text)], "recovery"))
ours, seconds = timed(annotate)
print(f"{len(text):,} characters, {gaps:,} gaps, {torch.get_num_threads()} thread(s)")
print(f"annotate: {seconds:.1f} s, {len(text) / seconds:,.0f} characters a second, {len(ours)} zeros")
for name, loop in (("each sentence alone", sentences_alone), ("annotate's windows", same_windows)):
    theirs, slower = timed(loop)
    either = ours.keys() | theirs.keys()
    differ = sum(ours.get(offset) != theirs.get(offset) for offset in either)
    print(
        f"float32 loop over {name}: {slower:.1f} s, so annotate is {slower / seconds:.1f} times as fast; the same at "
        f"{1 - differ / gaps:.2%} of gaps, and at {len(either) - differ} of the {len(either)} where either finds a zero"
    )
