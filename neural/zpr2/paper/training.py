"""Training the paper's network on recovery data, resolution data or both, in shuffled batches of every task."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bayes_zp.corpus import Corpus
from zpr2.folders import CHECKPOINT
from zpr2.network.encoder import Hardware
from zpr2.network.training import TrainingState, new_state, run_epochs, seeded, step
from zpr2.paper.model import CONFIDENCE, ZPR2Model, batches, calibrate, decide, referent_table
from zpr2.paper.network import Network, stacked
from zpr2.progress import Tell, progress, tell
from zpr2.scoring import best_threshold, f1, is_right, true_zeros
from zpr2.settings import Settings
from zpr2.text.documents import Documents, counts_for
from zpr2.text.queries import Query, answerable
from zpr2.text.windows import Window


@dataclass
class Dataset:
    """The documents of each task, and the answerable queries at the zeros of the resolution documents."""

    documents: Documents
    queries: Sequence[Query] = ()


def train_new(
    encoder: str | Path | None,
    settings: Settings,
    documents: tuple[Documents, Documents],
    corpus: Corpus | None,
    folder: Path,
    hardware: Hardware,
) -> None:
    """Train a new model on a pretrained encoder, and save it in `folder`.

    `documents` are the training and the development documents. `corpus` has the mentions of those for resolution.
    """
    training, development = (Dataset(each) for each in documents)
    model = ZPR2Model.pretrained(encoder, [d for each in training.documents.values() for d in each], settings, hardware)
    if corpus is not None and settings.rank_mentions:
        queries = model.queries(corpus, zeros_only=True, participants="recovery" in training.documents)
        for data in (training, development):
            names = {document.name for document in data.documents["resolution"]}
            data.queries = answerable([query for query in queries if query.document in names])
    for task, each in training.documents.items():
        zeros = sum(len(document.zeros) for document in each)
        tell(f"{task}: {len(each):,} documents with {zeros:,} zeros; {len(development.documents[task]):,} to stop on.")
    train(model, training, development, folder, tell)


def train(
    model: ZPR2Model,
    training: Dataset,
    development: Dataset,
    folder: Path | None = None,
    tell_epoch: Tell = lambda _: None,
) -> int:
    """Train in place, and save to `folder` if there is one. Returns the epoch that was kept."""
    tasks: list[str] = [*training.documents]
    tasks += ["detection"] if tasks and model.settings.detection_weight else []
    model.tasks = sorted({*model.tasks, *tasks, *(["ranking"] if training.queries else [])})
    used = [document for data in (training, development) for each in data.documents.values() for document in each]
    model.seen = sorted({*model.seen, *(key for document in used for key in (document.name, document.fingerprint))})
    if pronouns := Counter(
        zero.pronoun for each in training.documents.get("recovery", ()) for zero in each.zeros if zero.pronoun
    ):
        model.commonest_pronoun = pronouns.most_common(1)[0][0]

    examples: list[Example] = [w for task, each in training.documents.items() for w in model.windows(each, task)]
    examples += training.queries
    model.network.ranker.temperature.fill_(1)
    epoch = optimise(model, examples, lambda: _assess(model, development), folder, tell_epoch)
    _assess(model, development)
    calibrate(model.network, development.queries)
    if folder:
        model.save(folder)
        (folder / CHECKPOINT).unlink()
    return epoch


def _assess(model: ZPR2Model, development: Dataset) -> dict[str, float]:
    """Set the model's thresholds on the development documents, and give its F1 there. `score` is their mean."""
    scores = {}
    detections = []
    for task, documents in development.documents.items():
        gaps, truth = model.predict(documents, task), true_zeros(documents, model.tokeniser)
        zeros = [(key, zero) for key, here in truth.items() for zero in here]
        detections.append((gaps["p_zero"].to_numpy(), is_right(gaps, "detection", truth), len(zeros)))
        places = [key for key, zero in zeros if counts_for(task, zero)]
        right = is_right(gaps, task, truth)
        if task == "resolution" and model.settings.gold_zeros:
            said = gaps.set_index(["document", "offset"]).index.isin(places) & (gaps["start"] >= 0).to_numpy()
        else:
            if model.settings.tune_thresholds:
                model.thresholds[task] = best_threshold(gaps[CONFIDENCE[task]].to_numpy(), right, len(places))
            said = decide(gaps, task, model.thresholds)
        scores[f"{task}_f1"] = float(f1((said & right).sum(), said.sum(), len(places)))
    if detections and model.settings.tune_thresholds:
        confidence, hits, true = zip(*detections, strict=True)
        model.thresholds["detection"] = best_threshold(np.concatenate(confidence), np.concatenate(hits), sum(true))
    if queries := development.queries:
        # This is the geometric mean of the right referent's probability. It varies less than accuracy does,
        # and it is in percent so that it can be averaged with F1.
        scores["referent_probability"] = 100 * np.exp(referent_table(model.network, queries)["log_score"].mean())
    return scores | {"score": float(np.mean(list(scores.values())))}


RANKER_BATCH_TOKENS = 8192
Example = Window | Query


def optimise(
    model: ZPR2Model,
    examples: Sequence[Example],
    assess: Callable[[], dict[str, float]],
    folder: Path | None = None,
    tell_epoch: Tell = lambda _: None,
) -> int:
    """Leave the network at the epoch for which `assess` gave the highest `score`, and return its number."""
    state = _start(model, examples)

    def epoch(number: int) -> dict[str, float]:
        return _epoch(model.network, state, examples, model.settings, number) | assess()

    kept = run_epochs(state, model.settings, epoch, folder, _signature(model, examples) if folder else "", tell_epoch)
    model.log = state.log_table()
    return kept


def optimise_without_stopping(model: ZPR2Model, examples: Sequence[Example], epochs: int) -> None:
    """Run the first `epochs` of the same learning-rate schedule, with no development data and no early stopping."""
    state = _start(model, examples)
    for epoch in range(epochs):
        _epoch(model.network, state, examples, model.settings, epoch)


def _start(model: ZPR2Model, examples: Sequence[Example]) -> TrainingState:
    model.network.encoder.train_top(model.settings.layers)
    _read_frozen_layers(model, [example for example in examples if isinstance(example, Window)])
    if queries := [example for example in examples if isinstance(example, Query)]:
        _fit_ranker(model.network, queries)
    return new_state(model.network, model.settings)


def _read_frozen_layers(model: ZPR2Model, windows: Sequence[Window]) -> None:
    """In batches that depend on no epoch, so that a resumed run rounds as an unbroken one does."""
    for batch in progress(batches(windows, model.settings.batch_tokens), "Reading"):
        model.network.encoder.remember([window.ids for window in batch])


def _fit_ranker(network: Network, queries: Sequence[Query]) -> None:
    """Fit the features' weights before the first epoch. Otherwise the span scores overfit before those are learnt."""
    network.eval()
    known = []
    with torch.no_grad():
        for batch in progress(batches(queries, RANKER_BATCH_TOKENS), "Reading"):
            inputs = network.read_queries(batch)
            known.append((inputs, stacked(batch, "right", inputs.features.device)))
    network.ranker.fit(known)


def _epoch(
    network: Network, state: TrainingState, examples: Sequence[Example], settings: Settings, epoch: int
) -> dict[str, float]:
    steps = batches(examples, settings.batch_tokens, seeded(settings, epoch))
    network.train()
    all_queries = sum(isinstance(example, Query) for example in examples)
    totals: dict[str, float] = defaultdict(float)
    for number, batch in enumerate(progress(steps, f"Epoch {epoch + 1}")):
        terms = _losses(network, batch, settings, all_queries)
        step(state, settings, [loss for _, loss in terms], epoch + (number + 0.5) / len(steps))
        for task, loss in terms:
            totals[f"{task}_loss"] += loss.item() / len(examples)
    return dict(sorted(totals.items()))


def _losses(
    network: Network, batch: Sequence[Example], settings: Settings, all_queries: int
) -> list[tuple[str, Tensor]]:
    states = network.encoder([example.ids for example in batch])
    terms: list[tuple[str, Tensor]] = []
    for example, H in zip(batch, states, strict=True):
        if isinstance(example, Window):
            terms += network.loss(H[: len(example.ids)], example, settings).items()
    if queries := {row: example for row, example in enumerate(batch) if isinstance(example, Query)}:
        prior = network.ranker.penalty() * len(queries) / all_queries
        terms.append(("ranking", network.ranking_loss(states[list(queries)], list(queries.values())) + prior))
    return terms


def _signature(model: ZPR2Model, examples: Sequence[Example]) -> str:
    digest = hashlib.sha256(repr((model.settings, model.encoder_name, model.seen)).encode())
    for example in examples:
        digest.update(
            repr((example.ids, example.zeros if isinstance(example, Window) else example.right.tolist())).encode()
        )
    return digest.hexdigest()
