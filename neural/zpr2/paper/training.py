"""Training the paper's network on recovery data, resolution data or both, in shuffled batches of every task."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from bayes_zp.corpus import Corpus
from zpr2.network.training import Losses, TrainingState, seeded
from zpr2.paper.evaluation import gaps_with_truth, is_right
from zpr2.paper.model import CONFIDENCE, Example, ZPR2Model, batches, calibrate, referent_table
from zpr2.paper.network import Network, stacked
from zpr2.progress import progress, tell
from zpr2.scoring import best_threshold, f1
from zpr2.text.documents import Documents, counts_for, fingerprint
from zpr2.text.queries import Query, answerable
from zpr2.text.windows import Window

RANKER_BATCH_TOKENS = 8192


@dataclass
class Dataset:
    """The documents of each task, and the answerable queries at the zeros of the resolution documents."""

    documents: Documents
    queries: Sequence[Query] = ()


def train_paper(model: ZPR2Model, training: Dataset, development: Dataset, corpus: Corpus | None, folder: Path) -> None:
    """Train a new model. `corpus` has the mentions of the documents for resolution."""
    if corpus is not None and model.settings.rank_mentions:
        queries = model.queries(corpus, zeros_only=True, participants="recovery" in training.documents)
        for data in (training, development):
            names = {document.name for document in data.documents["resolution"]}
            data.queries = answerable([query for query in queries if query.document in names])
    for task, each in training.documents.items():
        zeros = sum(len(document.zeros) for document in each)
        tell(f"{task}: {len(each):,} documents with {zeros:,} zeros; {len(development.documents[task]):,} to stop on.")
    train(model, training, development, folder)


def train(model: ZPR2Model, training: Dataset, development: Dataset, folder: Path | None = None) -> int:
    """Train in place, with checkpoints in `folder` if there is one. Returns the epoch that was kept."""
    tasks: list[str] = [*training.documents]
    tasks += ["detection"] if tasks and model.settings.detection_weight else []
    model.tasks = sorted({*model.tasks, *tasks, *(["ranking"] if training.queries else [])})
    used = [document for data in (training, development) for each in data.documents.values() for document in each]
    model.seen = sorted({*model.seen, *(key for each in used for key in (each.name, fingerprint(each.text)))})
    restored = (zero.pronoun for each in training.documents.get("recovery", ()) for zero in each.zeros if zero.pronoun)
    if pronouns := Counter(restored):
        model.commonest_pronoun = pronouns.most_common(1)[0][0]

    windows = [window for task, each in training.documents.items() for window in model.windows(each, task)]
    epoch = optimise(model, [*windows, *training.queries], lambda: _assess(model, development), folder)
    _assess(model, development)
    calibrate(model.network, development.queries)
    return epoch


def optimise(
    model: ZPR2Model, examples: Sequence[Example], assess: Callable[[], dict[str, float]], folder: Path | None = None
) -> int:
    """Leave the network at the epoch for which `assess` gave the highest `score`, and return its number."""
    state = _start(model, examples)
    data = [(each.ids, each.zeros if isinstance(each, Window) else each.right.tolist()) for each in examples]
    return state.run(lambda epoch: _epoch(model, state, examples, epoch) | assess(), folder, (model.seen, data))


def train_without_stopping(model: ZPR2Model, queries: Sequence[Query], epochs: int) -> None:
    """Run the first `epochs` of the same schedule with no development data, and keep the calibrated temperature."""
    temperature = model.network.ranker.temperature.item()
    state = _start(model, queries)
    for epoch in range(epochs):
        _epoch(model, state, queries, epoch)
    model.network.ranker.temperature.fill_(temperature)


def _start(model: ZPR2Model, examples: Sequence[Example]) -> TrainingState:
    network = model.network
    network.ranker.temperature.fill_(1)
    network.encoder.train_top(model.settings.layers)
    # The frozen layers read batches that depend on no epoch, so that a resumed run rounds as an unbroken one does.
    windows = [example for example in examples if isinstance(example, Window)]
    for batch in progress(batches(windows, model.settings.batch_tokens), "Reading"):
        network.encoder.remember([window.ids for window in batch])
    if queries := [example for example in examples if isinstance(example, Query)]:
        _fit_ranker(network, queries)
    return TrainingState(model)


def _fit_ranker(network: Network, queries: Sequence[Query]) -> None:
    """Fit the features' weights before the first epoch. Otherwise the span scores overfit before those are learnt."""
    network.eval()
    known = []
    with torch.no_grad():
        for batch in progress(batches(queries, RANKER_BATCH_TOKENS), "Reading"):
            inputs = network.ranker_inputs(batch)
            known.append((inputs, stacked(batch, "right", inputs.features.device)))
    network.ranker.fit(known)


def _epoch(model: ZPR2Model, state: TrainingState, examples: Sequence[Example], epoch: int) -> dict[str, float]:
    network, settings = model.network.train(), model.settings
    all_queries = sum(isinstance(example, Query) for example in examples)

    def losses(batch: list[Example]) -> Losses:
        states = network.encoder([example.ids for example in batch])
        terms: Losses = []
        for example, H in zip(batch, states, strict=True):
            if isinstance(example, Window):
                terms += network.loss(H[: len(example.ids)], example, settings).items()
        if rows := {row: example for row, example in enumerate(batch) if isinstance(example, Query)}:
            queries = list(rows.values())
            prior = network.ranker.penalty() * len(queries) / all_queries
            inputs, right = network.ranker_inputs(queries, states[list(rows)]), stacked(queries, "right", states.device)
            terms.append(("ranking", network.ranker.loss(inputs, right) + prior))
        return terms

    shuffled = batches(examples, settings.batch_tokens, seeded(settings, epoch))
    return state.run_epoch(epoch, [((n + 0.5) / len(shuffled), batch) for n, batch in enumerate(shuffled)], losses)


def _assess(model: ZPR2Model, development: Dataset) -> dict[str, float]:
    """Set the model's thresholds on the development documents, and give its F1 there. `score` is their mean."""
    scores, detections = {}, []
    for task, documents in development.documents.items():
        gaps, zeros = gaps_with_truth(model, documents, task), [zero for each in documents for zero in each.zeros]
        detections.append((gaps["p_zero"].to_numpy(), is_right(gaps, "detection"), len(zeros)))
        right, true = is_right(gaps, task), sum(counts_for(task, zero) for zero in zeros)
        if task == "resolution" and model.settings.gold_zeros:
            said = (gaps["counts"] & (gaps["start"] >= 0)).to_numpy()
        else:
            if model.settings.tune_thresholds:
                model.thresholds[task] = best_threshold(gaps[CONFIDENCE[task]].to_numpy(), right, true)
            said = model.decide(gaps, task)
        scores[f"{task}_f1"] = float(f1((said & right).sum(), said.sum(), true))
    if detections and model.settings.tune_thresholds:
        confidence, hits, counts = zip(*detections, strict=True)
        model.thresholds["detection"] = best_threshold(np.concatenate(confidence), np.concatenate(hits), sum(counts))
    if queries := development.queries:
        # This is the geometric mean of the right referent's probability. It varies less than accuracy does,
        # and it is in percent so that it can be averaged with F1.
        scores["referent_probability"] = 100 * np.exp(referent_table(model.network, queries)["log_score"].mean())
    return scores | {"score": float(np.mean(list(scores.values())))}
