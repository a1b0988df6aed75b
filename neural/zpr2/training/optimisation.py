"""Training the paper's network, on shuffled batches of every task."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from zpr2.network.batches import batches
from zpr2.network.heads import Network
from zpr2.network.model import ZPR2Model
from zpr2.network.ranking import stacked
from zpr2.progress import Tell, progress
from zpr2.settings import Settings
from zpr2.text.queries import Query
from zpr2.text.windows import Window
from zpr2.training.checkpoints import TrainingState
from zpr2.training.schedule import new_state, run_epochs, seeded, step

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
