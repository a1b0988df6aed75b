"""The training loop: shuffled batches of every task, AdamW with warm-up, and early stopping."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bayes_zp.outputs import write_csv
from zpr2.network.batches import batches
from zpr2.network.heads import Network
from zpr2.network.model import ZPR2Model
from zpr2.network.ranking import stacked
from zpr2.outputs import CHECKPOINT, LOG, MANIFEST
from zpr2.progress import Tell, progress, tell
from zpr2.settings import Settings
from zpr2.text.queries import Query
from zpr2.text.windows import Window
from zpr2.training.checkpoints import TrainingState

RANKER_BATCH_TOKENS = 8192
Example = Window | Query


def optimise(
    model: ZPR2Model,
    examples: Sequence[Example],
    assess: Callable[[], dict[str, float]],
    folder: Path | None = None,
    tell_epoch: Tell = lambda _: None,
    more: Callable[[int], Sequence[Example]] = lambda _: (),
) -> int:
    """Leave the network at the epoch for which `assess` gave the highest `score`, and return its number.

    `folder` gets a checkpoint from which the same call resumes. It also gets the log so far, unless it holds an
    earlier model, which keeps its own log until it is replaced. `more` gives examples for one epoch alone.
    """
    network, settings = model.network, model.settings
    state = _start(model, examples)
    signature = _signature(model, examples) if folder else ""
    if folder and (folder / CHECKPOINT).exists():
        state.resume(folder / CHECKPOINT, signature)
        tell_epoch(f"Resuming after epoch {len(state.log)}.")

    def best_epoch() -> int:
        return max(range(len(state.log)), key=lambda epoch: (state.log[epoch]["score"], epoch), default=0)

    while (epoch := len(state.log)) < settings.epochs and epoch - best_epoch() <= settings.patience:
        losses = _epoch(network, state, [*examples, *more(epoch)], settings, epoch)
        state.log.append(losses | assess())
        if best_epoch() == epoch:
            state.best = state.snapshot()
        if folder:
            state.save(folder / CHECKPOINT, signature)
            if not (folder / MANIFEST).exists():
                write_csv(state.log_table(), folder / LOG)
        tell_epoch(f"epoch {epoch + 1}: {_listed(state.log[-1])}")
    state.restore(state.best)
    model.log = state.log_table()
    tell_epoch(f"Keeping epoch {best_epoch() + 1}.")
    return best_epoch() + 1


def optimise_without_stopping(model: ZPR2Model, examples: Sequence[Example], epochs: int) -> None:
    """Run the first `epochs` of the same learning-rate schedule, with no development data and no early stopping."""
    state = _start(model, examples)
    for epoch in range(epochs):
        _epoch(model.network, state, examples, model.settings, epoch)


def optimise_in_rounds(model: ZPR2Model, rounds: Sequence[Sequence[Window]], checkpoint: Path | None) -> None:
    """One pass over examples that are each read once, and so need no dropout. It resumes after the last whole round."""
    state, settings = _start(model, ()), replace(model.settings, epochs=len(rounds))
    # What only later training uses is no part of the signature, so that a finished checkpoint can serve again.
    same = replace(model, settings=replace(settings, stressed=()), seen=[])
    signature = _signature(same, [window for each in rounds for window in each])
    if checkpoint and checkpoint.exists():
        state.resume(checkpoint, signature)
        tell(f"Resuming pretraining after round {len(state.log)}.")
    while (done := len(state.log)) < len(rounds):
        _read_frozen_layers(model, rounds[done])
        state.log.append(_epoch(model.network, state, rounds[done], settings, done, dropout=False))
        model.network.encoder.forget()
        if checkpoint:
            state.save(checkpoint, signature)
        tell(f"round {done + 1} of {len(rounds)}: {_listed(state.log[-1])}")


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items())


def _start(model: ZPR2Model, examples: Sequence[Example]) -> TrainingState:
    model.network.encoder.train_top(model.settings.layers)
    _read_frozen_layers(model, [example for example in examples if isinstance(example, Window)])
    if queries := [example for example in examples if isinstance(example, Query)]:
        _fit_ranker(model.network, queries)
    weights = {name: weight for name, weight in model.network.named_parameters() if weight.requires_grad}
    return TrainingState(dict(weights), _optimiser(model.network, model.settings))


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


def _optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    rates = {"encoder": settings.learning_rate, "ranker": settings.feature_learning_rate}
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            part = name.partition(".")[0]
            decay = settings.weight_decay if part == "encoder" and parameter.ndim > 1 else 0.0
            groups.setdefault((rates.get(part, settings.head_boost * settings.learning_rate), decay), []).append(
                parameter
            )
    return torch.optim.AdamW(
        [{"params": members, "peak": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        fused=True,
    )


def _epoch(
    network: Network,
    state: TrainingState,
    examples: Sequence[Example],
    settings: Settings,
    epoch: int,
    *,
    dropout: bool = True,
) -> dict[str, float]:
    """Each epoch has its own seed, so that a resumed run is the same as one that was never interrupted."""
    random = np.random.default_rng([settings.seed, epoch])
    torch.manual_seed(int(random.integers(2**31)))
    network.train(dropout)
    steps = batches(examples, settings.batch_tokens, random)
    all_queries = sum(isinstance(example, Query) for example in examples)
    totals: dict[str, float] = defaultdict(float)
    for step, batch in enumerate(progress(steps, f"Epoch {epoch + 1}")):
        done = (epoch + (step + 0.5) / len(steps)) / settings.epochs
        for group in state.optimiser.param_groups:
            group["lr"] = group["peak"] * min(done / settings.warm_up, (1 - done) / (1 - settings.warm_up))
        terms = _losses(network, batch, settings, all_queries)
        state.optimiser.zero_grad()
        torch.stack([loss for _, loss in terms]).sum().backward()
        torch.nn.utils.clip_grad_norm_(state.weights.values(), settings.batch_tokens / 16)
        state.optimiser.step()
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
