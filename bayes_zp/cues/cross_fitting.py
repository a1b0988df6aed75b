"""Scores every choice with a network that was adapted to the other documents of its language."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from bayes_zp.corpus import Corpus
from bayes_zp.corpus.corpus import require_chains, without_conditions
from bayes_zp.cues import network, shipped
from bayes_zp.cues.candidates import Candidates, Discourse, with_predicates
from bayes_zp.cues.columns import check_cue_columns
from bayes_zp.cues.referents import by_referent
from bayes_zp.threads import one_blas_thread

TRAINED_ON = {"cues": "zeros", "literal": "all mentions"}
"""The two listeners, which differ only in their examples."""
FOLDS = 5
MOST_MENTIONS_TO_LEARN_FROM, CHOICES_AT_ONCE = 20_000, 2_000
"""Both bound the memory that a large corpus takes."""


def examples_of(discourse: Discourse, listener: str, rows: np.ndarray) -> Candidates:
    """Of the mentions in these rows, those that the listener is trained on and whose referent is in reach."""
    if TRAINED_ON[listener] == "zeros":
        rows = rows[(discourse.has("choice", "true") & discourse.has("form", "zero"))[rows]]
    found = discourse.candidates(rows)
    return found.of_choices(np.flatnonzero(found.totals(found.right)))


class CrossFitter:
    """One listener on one corpus. It learns from all the choices, whatever `where` has narrowed them to."""

    def __init__(self, corpus: Corpus, listener: str, seed: int, folds: int = FOLDS) -> None:
        require_chains(corpus, f"the {listener} listener")
        check_cue_columns(without_conditions(corpus))
        self.corpus, self.listener, self.seed, self.folds = corpus, listener, seed, folds

    @cached_property
    def documents(self) -> dict[str, Discourse]:
        # Mentions that share a position get an order of their own, so that the order of a file's rows changes nothing.
        mentions = with_predicates(without_conditions(self.corpus)).sort_values(
            ["position", "referent", "role", "form"]
        )
        return {name: Discourse(rows) for name, rows in mentions.groupby("document") if rows["choice"].any()}

    @cached_property
    def _languages(self) -> dict[tuple[str, str], list[str]]:
        """The documents, by the shipped weights' name for their language if they know it, and by the corpus's."""
        languages = defaultdict(list)
        for name, discourse in self.documents.items():
            trained = shipped.trained_language(discourse)
            languages[trained, trained or discourse.text("language")[0]].append(name)
        return languages

    @cached_property
    def _examples(self) -> dict[str, Candidates]:
        examples = {}
        for names in self._languages.values():
            sizes = [self.documents[name].size for name in names]
            step = -(-sum(sizes) // MOST_MENTIONS_TO_LEARN_FROM)
            for number, (name, size) in enumerate(zip(names, sizes, strict=True)):
                examples[name] = examples_of(self.documents[name], self.listener, np.arange(number % step, size, step))
        return examples

    def table(self, hidden: Collection[str] = ()) -> pd.DataFrame:
        """For each choice, its `id`, `document` and `fold`, the columns of `by_referent`, and `previous_subject`.

        The `hidden` documents are scored too, but play no part in any score but their own. That is for K-fold.
        """
        with one_blas_thread():
            parts = [
                part.assign(fold=fold)
                for fold, names, weights in self.networks(hidden)
                for name in names
                for part in self._score(self.documents[name], weights)
            ]
        return self.corpus.choices[["id"]].merge(pd.concat(parts))

    def unadapted_scores(self) -> pd.Series:
        """By id, from the shipped weights. Each score then depends on no form but those before it."""
        with one_blas_thread():
            weights = self.unadapted_weights()
            parts = [part for name in weights for part in self._score(self.documents[name], weights[name])]
        return pd.concat(parts).set_index("id")["score"]

    def unadapted_weights(self) -> dict[str, network.Weights]:
        return {
            name: shipped.weights_without(trained, self.listener)
            for (trained, _), names in self._languages.items()
            for name in names
        }

    def networks(self, hidden: Collection[str]) -> Iterator[tuple[int, list[str], network.Weights]]:
        """Each fold's number and documents, and the weights that may score them."""
        visible = [name for name in self.documents if name not in hidden]
        languages_hidden = {trained for (trained, _), names in self._languages.items() if set(names) & set(hidden)}
        for (trained, _), names in self._languages.items():
            if languages_hidden <= {trained, ""}:
                start = shipped.weights_without(trained, self.listener)
            else:  # the shipped weights have seen a hidden document of another language
                start = network.train(self._joined(set(visible).difference(names)), self.seed)
            own = [name for name in names if name not in hidden]
            folds = [own[fold :: self.folds] for fold in range(self.folds)] + [sorted(set(names).difference(own))]
            for number, fold in enumerate(folds, 1):
                if fold:
                    yield number, fold, network.adapt(start, self._joined(set(own).difference(fold)), self.seed)

    def _joined(self, names: Iterable[str]) -> Candidates:
        return Candidates.joined([self._examples[name] for name in sorted(names)])

    def _score(self, discourse: Discourse, weights: network.Weights) -> Iterator[pd.DataFrame]:
        choices = np.flatnonzero(discourse.has("choice", "true"))
        for rows in np.split(choices, range(CHOICES_AT_ONCE, len(choices), CHOICES_AT_ONCE)):
            found = discourse.candidates(rows)
            # The last bits depend on a choice's place among the others, so round them away.
            p = network.probabilities(weights, found).astype(np.float32).astype(float)
            table = by_referent(found.sizes, found.referents, found.right, p)
            names = discourse.mentions[["id", "document"]].iloc[rows].reset_index(drop=True)
            yield names.join(table).assign(previous_subject=found.previous_subject_is_right())
