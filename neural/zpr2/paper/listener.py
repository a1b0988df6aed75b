"""The paper's network as a listener: each choice is scored by a resolver that was not trained on its document."""

import copy
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.cues.candidates import Candidates
from bayes_zp.cues.network import adapt
from bayes_zp.cues.shipped import weights_without
from bayes_zp.errors import InputError
from zpr2.paper.model import ZPR2Model, referent_table
from zpr2.paper.training import Dataset, train, train_without_stopping
from zpr2.progress import tell
from zpr2.text.documents import Documents
from zpr2.text.queries import FEATURES, UNREAD, Query, answerable

# A fifth of the training zeros are held out for early stopping and calibration. They are taken in runs of
# consecutive zeros, because neighbouring zeros share most of their text.
HELD_OUT_EVERY = 5
LONGEST_RUN = 10


def ranked_table(model: ZPR2Model, corpus: Corpus, *, zeros_only: bool) -> pd.DataFrame:
    """The `referent_table` of a model that is not trained further."""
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


def cross_fit(
    model: ZPR2Model, corpus: Corpus, fold_of: pd.Series, recovery: tuple[Documents, Documents]
) -> pd.DataFrame:
    """The `referent_table`, with each `fold` scored by `model` as trained on the other folds' true zeros.

    `recovery` is training and development data that joins every fold's. `model` is changed in place.
    """
    training, development = recovery
    participants = "recovery" in {*model.tasks, *training}
    queries = model.queries(corpus, participants=participants)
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
            network.load_state_dict(initial, strict=False)
            train_without_stopping(model, zeros, epochs)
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


def _hold_out(zeros: list[Query]) -> tuple[list[Query], list[Query]]:
    run = np.clip(len(zeros) // (2 * HELD_OUT_EVERY), 1, LONGEST_RUN)
    held_out = np.arange(len(zeros)) // run % HELD_OUT_EVERY == 1
    return list(compress(zeros, held_out)), list(compress(zeros, ~held_out))
