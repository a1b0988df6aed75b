"""L_zpr2 for every choice of a corpus, from a resolver that was not trained on the choice's document."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from bayes_zp.corpus import Corpus
from bayes_zp.cues.candidates import Candidates
from bayes_zp.cues.network import adapt
from bayes_zp.cues.shipped import weights_without
from bayes_zp.errors import InputError
from zpr2 import folders
from zpr2.joint.listener import pooled_table
from zpr2.joint.model import JointModel, require_chinese
from zpr2.loading import EitherModel, load_model
from zpr2.network.encoder import Hardware
from zpr2.paper.model import ZPR2Model, referent_table
from zpr2.paper.network import Network
from zpr2.paper.training import Dataset, optimise_without_stopping, train
from zpr2.progress import note, tell
from zpr2.settings import LISTENER
from zpr2.text.documents import AnnotatedDocument, Documents, are_chinese
from zpr2.text.queries import FEATURES, UNREAD, Query, answerable

# A fifth of the training zeros are held out for early stopping and calibration. They are taken in runs of
# consecutive zeros, because neighbouring zeros share most of their text.
HELD_OUT_EVERY = 5
LONGEST_RUN = 10


def load_unless_seen(folder: Path, documents: Sequence[AnnotatedDocument], hardware: Hardware) -> EitherModel:
    """Load a model, and refuse it if it was trained on any of these documents, recognised by name or by text."""
    model = load_model(folder, hardware)
    if seen := model.has_seen(documents):
        more = f" and {len(seen) - 1} more" if len(seen) > 1 else ""
        raise InputError(f"this model was trained on {seen[0]}{more}, so its scores would know the answers", folder)
    if isinstance(model, JointModel):
        require_chinese("".join(document.text[:1000] for document in documents))
    return model


def default_start(documents: Sequence[AnnotatedDocument], hardware: Hardware) -> EitherModel | None:
    """The model for Chinese, if it may serve for these documents."""
    if not are_chinese(documents):
        return None
    if not (folder := folders.installed_folder()):
        note(f"the resolver starts from plain BERT. To start from the model for Chinese, {folders.HOW_TO_INSTALL}")
        return None
    if (model := load_model(folder, hardware)).has_seen(documents):
        note(f"the resolver starts from plain BERT, since {folders.NAME} was trained on some of these documents.")
        return None
    return model


def listen_with(model: EitherModel, corpus: Corpus, *, zeros_only: bool = False) -> pd.DataFrame:
    """The `referent_table` of a trained model."""
    if isinstance(model, JointModel):
        return pooled_table(model, corpus, LISTENER, zeros_only=zeros_only)
    model.network.encoder.for_inference()
    ranks = "ranking" in model.tasks
    queries = model.queries(corpus, zeros_only=zeros_only, participants=ranks and "recovery" in model.tasks)
    return referent_table(model.network, queries if ranks else [_spans_only(query) for query in queries])


def _spans_only(query: Query) -> Query:
    """Keep the overt candidates inside the excerpt. A model without a trained ranker can point only at those."""
    kept = (query.spans[:, 0] != UNREAD) & (query.features[:, FEATURES.index("zero")] == 0)
    return replace(
        query, **{f: getattr(query, f)[kept] for f in ("spans", "features", "pronoun_classes", "referents", "right")}
    )


def assign_folds(choices: pd.DataFrame, folds: int) -> pd.Series:
    """Each document's fold. It depends on the number of choices alone, never on their forms."""
    documents = choices["document"]
    if documents.nunique() < 2:
        raise InputError(
            "the neural listener needs choices in at least two documents, since it scores each with a resolver "
            "trained on the others; `zpr2 listen --model` scores one with a model trained elsewhere"
        )
    splits = GroupKFold(min(folds, documents.nunique())).split(documents, groups=documents)
    return pd.Series({name: fold for fold, (_, rows) in enumerate(splits) for name in documents.iloc[rows].unique()})


def cross_fit(
    model: ZPR2Model,
    corpus: Corpus,
    fold_of: pd.Series,
    recovery: tuple[Documents, Documents],
    *,
    zeros_only: bool = False,
) -> pd.DataFrame:
    """The `referent_table`, with each `fold` scored by `model` as trained on the other folds' true zeros.

    `recovery` is training and development data that joins every fold's. `model` is changed in place.
    """
    training, development = recovery
    participants = "recovery" in {*model.tasks, *training}
    queries = model.queries(corpus, zeros_only=zeros_only, participants=participants)
    zero_ids = set(corpus.choices.loc[corpus.choices["form"] == "zero", "id"])
    # With no right candidate the score is 0 whatever the text says. Only a zero's other figures are ever used.
    queries = [query if query.right.any() or query.id in zero_ids else query.unread() for query in queries]
    network = model.network
    network.encoder.train_top(model.settings.layers)
    network.encoder.remember_apart([query.ids for query in queries], model.settings.batch_tokens)
    initial = copy.deepcopy({name: weight for name, weight in network.named_parameters() if weight.requires_grad})

    def score(queries: list[Query], zeros: list[Query]) -> pd.DataFrame:
        stopping, learning = _hold_out(zeros)
        learning, stopping, queries = _with_adapted_cues(learning, stopping, queries, seed=model.settings.seed)
        network.load_state_dict(initial, strict=False)
        epochs = train(model, Dataset(training, learning), Dataset(development, stopping))
        if model.settings.layers == 0 and not training:
            # With a frozen encoder training is cheap, so train again on all the zeros, the held-out ones included.
            # The number of epochs and the temperature come from the first run.
            zeros, queries = _with_adapted_cues(zeros, queries, seed=model.settings.seed)
            with _keeping_temperature(network):
                network.load_state_dict(initial, strict=False)
                optimise_without_stopping(model, zeros, epochs)
        return referent_table(network, queries)

    zeros = answerable([query for query in queries if query.id in zero_ids])
    folds = {fold: [zero for zero in zeros if fold_of[zero.document] != fold] for fold in sorted(set(fold_of))}
    if min(map(len, folds.values())) < 2:
        raise InputError(
            "too few zeros to train on: every fold needs two with an antecedent in the other folds", corpus.name
        )
    tables = []
    for fold, known in folds.items():
        tell(f"Fold {fold + 1} of {len(folds)}: training on {len(known):,} zeros.")
        own = [query for query in queries if fold_of[query.document] == fold]
        tables.append(score(own, known).assign(fold=fold + 1))
    return pd.concat(tables, ignore_index=True)


def _with_adapted_cues(zeros: list[Query], *others: list[Query], seed: int) -> list[list[Query]]:
    """All of them, once the cues listener has been adapted to these zeros, each language to its own."""
    adapted = {}
    for language in {query.language for each in (zeros, *others) for query in each}:
        examples = [zero.mentions for zero in zeros if zero.language == language and zero.mentions.right.any()]
        adapted[language] = adapt(weights_without(language, "cues"), Candidates.joined(examples), seed)
    return [[query.heard_by(adapted[query.language]) for query in each] for each in (zeros, *others)]


@contextmanager
def _keeping_temperature(network: Network) -> Iterator[None]:
    """Train at temperature 1, and then put the calibrated temperature back."""
    calibrated = network.ranker.temperature.item()
    network.ranker.temperature.fill_(1)
    yield
    network.ranker.temperature.fill_(calibrated)


def _hold_out(zeros: list[Query]) -> tuple[list[Query], list[Query]]:
    run = np.clip(len(zeros) // (2 * HELD_OUT_EVERY), 1, LONGEST_RUN)
    held_out = np.arange(len(zeros)) // run % HELD_OUT_EVERY == 1
    return list(compress(zeros, held_out)), list(compress(zeros, ~held_out))
