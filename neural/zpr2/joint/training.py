"""Training the joint network: a marked story as windows to train on, and the loss of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from bayes_zp.corpus.readers.marks import Mark, Story
from bayes_zp.corpus.table import ROLES
from zpr2.joint.chains import NO_PRONOUN, THIRD_PERSON, ChainHistory, pronoun_number
from zpr2.joint.evaluation import TASKS, calibrate_drafts, judged
from zpr2.joint.model import JointModel, mention_at, reading_order
from zpr2.joint.network import LONGEST_MENTION, WIDTH, JointNetwork, padded
from zpr2.joint.script import PAUSES, Script, Stretch
from zpr2.network.training import Losses, TrainingState, seeded
from zpr2.progress import showing_progress, tell
from zpr2.scoring import scores_of
from zpr2.settings import Settings
from zpr2.text.documents import clause_fingerprints, from_story
from zpr2.text.tokens import Tokeniser

STORIES_AT_ONCE = 12
CHANCE_TO_DROP, CHANCE_TO_RUN_ON, CHANCE_OF_NO_PRONOUN = 0.15, 0.3, 0.25
ZERO_WEIGHT = 2
"""In the loss, against an overt mention."""


def retold(story: Story, random: np.random.Generator) -> Story:
    """The story with some subject pronouns dropped and, now and then, some lines of speech run together.

    The first gives more zeros whose referent is known. The second is for transcripts with several clauses a line.
    """
    text, marks = story.text, list(story.marks)
    gone, edges = np.zeros(len(text) + 1, bool), Counter(edge for mark in marks for edge in mark[:2])
    for number, mark in enumerate(marks):
        words, opens_clause = text[mark.start : mark.end], text[mark.start - 1 : mark.start] in f"{PAUSES}\n“"
        is_pronoun = mark.role == "subject" and pronoun_number(words) != NO_PRONOUN and edges[mark.start] == 1
        goes_on = text[mark.end : mark.end + 1].isalpha() and text[mark.end] not in "呢啊呀吧"
        if is_pronoun and opens_clause and goes_on and random.random() < CHANCE_TO_DROP:
            gone[mark.start : mark.end], marks[number] = True, mark._replace(pronoun=words)
    if random.random() < CHANCE_TO_RUN_ON:
        ends = [at for at in range(1, len(text)) if text[at] == "\n" and text[at - 1].isalpha()]
        gone[ends] = random.random(len(ends)) < 0.5
    offsets = (np.cumsum(~gone) - ~gone).tolist()
    kept = "".join(character for character, is_gone in zip(text, gone, strict=False) if not is_gone)
    return replace(story, text=kept, marks=[m._replace(start=offsets[m.start], end=offsets[m.end]) for m in marks])


class Lesson:
    """One story. Its windows are read in order, and each links to the mentions' vectors that earlier ones left."""

    def __init__(self, story: Story, tokeniser: Tokeniser, random: np.random.Generator) -> None:
        self.script = script = Script(story.text, tokeniser)
        self.marks: list[Mark] = sorted(story.marks, key=lambda mark: (script.span(mark)[1], *reading_order(mark)))
        self.spans = np.array([script.span(mark) for mark in self.marks], int).reshape(-1, 2)
        self.mentions = [mention_at(script, mark) for mark in self.marks]
        self.pronouns = [pronoun_number(mark.pronoun) for mark in self.marks]
        self.pairs, self.right, history = [], [], ChainHistory()
        # The listener is not told the pronouns of earlier third-person zeros, so some stories do without them.
        hides = random.random() < CHANCE_OF_NO_PRONOUN
        for mark, mention, pronoun in zip(self.marks, self.mentions, self.pronouns, strict=True):
            self.pairs.append(pairs := history.pairs(mention, history.candidates(mention)))
            right = [history.chain_of[row] == mark.referent for row in pairs.rows]
            self.right.append(np.array([not any(right), *right]))
            known = NO_PRONOUN if hides and pronoun in THIRD_PERSON else pronoun
            history.add(mention, mark.referent, known if mark.is_zero else pronoun_number(mention.words))
        self.vectors = torch.zeros(0, WIDTH)

    def losses(self, network: JointNetwork, H: Tensor, stretch: Stretch) -> dict[str, Tensor]:
        decides, device = stretch.decides, H.device
        own = slice(*np.searchsorted(self.spans[:, 1], (decides.start, decides.stop)))
        spans, is_zero = self.spans[own], np.array([mark.is_zero for mark in self.marks[own]], bool)
        # Of two marks at one token the later counts: the outer mention, or the next clause's subject.
        classes = np.zeros((2, len(decides)), int)
        for mark, (_, last) in zip(self.marks[own], spans, strict=True):
            classes[int(not mark.is_zero), last - decides.start] = 1 + min(ROLES.index(mark.role), 2 - mark.is_zero)
        gaps, roles = network.detect(H, stretch)
        losses = {
            "gaps": ZERO_WEIGHT * nll_loss(gaps, torch.as_tensor(classes[0], device=device), reduction="sum"),
            "mentions": nll_loss(roles, torch.as_tensor(classes[1], device=device), reduction="sum"),
        }
        if not len(spans):
            return losses
        firsts, lasts = spans[~is_zero & (spans[:, 0] >= stretch.reads.start) & (np.ptp(spans, 1) < LONGEST_MENTION)].T
        lengths = network.lengths(H, stretch, self.script, lasts)
        losses["mentions"] = losses["mentions"] - lengths[np.arange(len(lasts)), lasts - firsts].sum()

        new = network.represent(H, stretch, spans, self.mentions[own])
        vectors = torch.cat([self.vectors.to(device), new])
        self.vectors = vectors.detach()
        links, pronouns = network.link(new, vectors, self.pairs[own])
        said = torch.tensor(self.pronouns[own], device=device)
        pronoun = pronouns[torch.arange(len(said)), :, said.clamp(max=NO_PRONOUN - 1)] * (said != NO_PRONOUN)[:, None]
        log_p = (links + pronoun).masked_fill(~padded(self.right[own], device), -torch.inf).logsumexp(1)
        return losses | {"links": -(log_p * torch.as_tensor(np.where(is_zero, ZERO_WEIGHT, 1), device=device)).sum()}


def train_joint(model: JointModel, training: Sequence[Story], development: Sequence[Story], folder: Path) -> None:
    """Train and calibrate a new model, with checkpoints in `folder`."""
    encoder, settings = model.network.encoder, model.settings
    # A small encoder takes shorter windows, and training varies their length.
    context = min(settings.context, encoder.limit // 6)
    window = min(settings.window, int((encoder.limit - 2 * context) / 1.1))
    model.settings = replace(settings, context=context, window=window)
    pronouns = Counter(mark.pronoun for story in training for mark in story.marks if mark.is_zero)
    model.commonest_pronoun = pronouns.most_common(1)[0][0]
    model.seen = sorted({each for story in (*training, *development) for each in clause_fingerprints(story.text)})
    size = f"{sum(len(story.text) for story in training):,} characters and {pronouns.total():,} zeros"
    tell(f"{len(training):,} stories with {size}; {len(development):,} to stop on.")

    encoder.train_top(settings.layers, cache=False)
    state = TrainingState(model)
    data = [[(story.text, story.marks) for story in each] for each in (training, development)]
    state.run(lambda epoch: _epoch(model, state, training, epoch) | _assess(model, development), folder, data)
    with showing_progress(False):
        calibrate_drafts(model, development)


def _epoch(model: JointModel, state: TrainingState, stories: Sequence[Story], epoch: int) -> dict[str, float]:
    network, settings = model.network.train(), model.settings
    network.encoder.eval()  # its dropout costs time, and a low-rank change does not need it
    random = seeded(settings, epoch)
    lessons = [Lesson(retold(story, random), model.tokeniser, random) for story in stories]
    windows = _interleaved(lessons, settings, random)
    size = max(settings.batch_tokens // (settings.window + settings.context), 1)
    batches = {start: windows[start : start + size] for start in range(0, len(windows), size)}
    steps = [((start + len(batch) / 2) / len(windows), batch) for start, batch in batches.items()]

    def losses(batch: list[tuple[Lesson, Stretch]]) -> Losses:
        read = zip(batch, network.encoder([stretch.ids for _, stretch in batch]), strict=True)
        return [term for (lesson, stretch), H in read for term in lesson.losses(network, H, stretch).items()]

    return state.run_epoch(epoch, steps, losses)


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
