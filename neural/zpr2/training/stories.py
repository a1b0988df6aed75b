"""Training the joint network on marked stories."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from bayes_zp.corpus.readers.marks import Story
from zpr2.evaluation.drafts import TASKS, judged, scores_of
from zpr2.joint.lessons import Lesson, retold
from zpr2.joint.model import JointModel
from zpr2.joint.network import JointNetwork
from zpr2.joint.script import Stretch
from zpr2.network.devices import Hardware
from zpr2.network.pretrained import load_pretrained
from zpr2.outputs import CHECKPOINT
from zpr2.progress import progress, showing_progress, tell
from zpr2.settings import CHINESE_ENCODER, Settings
from zpr2.text.documents import clause_fingerprints, from_story
from zpr2.training.calibration import calibrate_drafts
from zpr2.training.checkpoints import TrainingState
from zpr2.training.schedule import new_state, run_epochs, seeded, step

STORIES_AT_ONCE = 12


def train_joint(
    encoder: str | Path | None,
    settings: Settings,
    training: Sequence[Story],
    development: Sequence[Story],
    folder: Path,
    hardware: Hardware,
) -> None:
    """Train a new model on a pretrained encoder, calibrate it, and save it in `folder`."""
    torch.manual_seed(settings.seed)
    pretrained, tokeniser = load_pretrained(name := str(encoder or CHINESE_ENCODER), slots=settings.slots)
    # A small encoder takes shorter windows, and training varies their length.
    context = min(settings.context, pretrained.limit // 6)
    settings = replace(
        settings, context=context, window=min(settings.window, int((pretrained.limit - 2 * context) / 1.1))
    )
    base = pretrained.pretrained_checksum if settings.rank else None
    if settings.rank:
        pretrained.add_low_rank(settings.layers, settings.rank)
    model = JointModel(JointNetwork(pretrained).to(hardware.device), tokeniser, settings, name, base)
    pretrained.choose_precision(hardware.precision)
    pretrained.train_top(settings.layers, cache=False)
    pronouns = Counter(mark.pronoun for story in training for mark in story.marks if mark.is_zero)
    model.commonest_pronoun = pronouns.most_common(1)[0][0]
    model.seen = sorted({each for story in (*training, *development) for each in clause_fingerprints(story.text)})
    size = f"{sum(len(story.text) for story in training):,} characters and {pronouns.total():,} zeros"
    tell(f"{len(training):,} stories with {size}; {len(development):,} to stop on.")

    state = new_state(model.network, settings)
    data = [[(story.text, story.marks) for story in each] for each in (training, development)]
    signature = hashlib.sha256(repr((settings, name, data)).encode()).hexdigest()

    def epoch(number: int) -> dict[str, float]:
        return _epoch(model, state, training, number) | _assess(model, development)

    run_epochs(state, settings, epoch, folder, signature, tell)
    with showing_progress(False):
        calibrate_drafts(model, development)
    model.save(folder, state.log_table())
    (folder / CHECKPOINT).unlink()


def _epoch(model: JointModel, state: TrainingState, stories: Sequence[Story], epoch: int) -> dict[str, float]:
    network, settings = model.network.train(), model.settings
    network.encoder.eval()  # its dropout costs time, and a low-rank change does not need it
    random = seeded(settings, epoch)
    lessons = [Lesson(retold(story, random), model.tokeniser, random) for story in stories]
    windows = _interleaved(lessons, settings, random)
    size = max(settings.batch_tokens // (settings.window + settings.context), 1)
    totals: dict[str, float] = defaultdict(float)
    for start in progress(range(0, len(windows), size), f"Epoch {epoch + 1}"):
        batch = windows[start : start + size]
        states = network.encoder([stretch.ids for _, stretch in batch])
        losses = (lesson.losses(network, H, stretch) for (lesson, stretch), H in zip(batch, states, strict=True))
        terms = [term for each in losses for term in each.items()]
        step(state, settings, [loss for _, loss in terms], epoch + (start + len(batch) / 2) / len(windows))
        for name, loss in terms:
            totals[f"{name}_loss"] += loss.item() / len(windows)
    return dict(sorted(totals.items()))


def _interleaved(
    lessons: list[Lesson], settings: Settings, random: np.random.Generator
) -> list[tuple[Lesson, Stretch]]:
    """A story's windows stay in order and near each other, so that the vectors which they link to are fresh."""
    timed = []
    for start, number in enumerate(random.permutation(len(lessons))):
        size = int(settings.window * random.uniform(0.85, 1.05))
        stretches = list(lessons[number].script.stretches(size, settings.context))
        times = start + STORIES_AT_ONCE * np.sort(random.random(len(stretches)))
        timed += [(time, lessons[number], stretch) for time, stretch in zip(times, stretches, strict=True)]
    return [(lesson, stretch) for _, lesson, stretch in sorted(timed, key=lambda each: each[0])]


def _assess(model: JointModel, stories: Sequence[Story]) -> dict[str, float]:
    documents = [from_story(story) for story in stories]
    with showing_progress(False):
        zeros = pd.concat([judged(model.draft(document.text), document) for document in documents])
    scores = {f"{task}_f1": scores_of(zeros, documents, task, 0)["f1"] for task in TASKS["marked"]}
    return scores | {"score": float(np.mean(list(scores.values())))}
