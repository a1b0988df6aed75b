"""Training the paper's network on recovery data, resolution data or both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bayes_zp.corpus import Corpus
from zpr2.evaluation.referents import calibrate, referent_table
from zpr2.evaluation.scoring import best_threshold, f1, is_right, true_zeros
from zpr2.network.devices import Hardware
from zpr2.network.model import ZPR2Model
from zpr2.network.prediction import CONFIDENCE, decide
from zpr2.outputs import CHECKPOINT
from zpr2.progress import Tell, tell
from zpr2.settings import Settings
from zpr2.text.documents import Documents, counts_for
from zpr2.text.queries import Query, answerable
from zpr2.training.optimisation import Example, optimise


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
