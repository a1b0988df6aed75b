"""`listen`: scores every choice with a network that was adapted to the other documents of its language."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import starmap
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_zp.bootstrap import format_estimate, resampled_sums, with_interval
from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.corpus.corpus import require_chains, without_conditions
from bayes_zp.cues import network, shipped
from bayes_zp.cues.candidates import Candidates, Discourse, check_cue_columns, with_predicates
from bayes_zp.errors import InputError, require_known, suggests_keywords, tell
from bayes_zp.outputs import require_output, write_files
from bayes_zp.threads import one_blas_thread

TRAINED_ON = {"cues": "zeros", "literal": "all mentions"}
"""The two listeners, which differ only in their examples."""
FOLDS = 5
MOST_MENTIONS_TO_LEARN_FROM, CHOICES_AT_ONCE = 20_000, 2_000
"""Both bound the memory that a large corpus takes."""
CALIBRATION_BINS = 10


@suggests_keywords
def listen(
    corpus: CorpusLike,
    out: str | Path | None = None,
    *,
    referents: str | Path | None = None,
    listener: str = "cues",
    folds: int = FOLDS,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Score every choice: how likely a listener would be to find its referent, were it a zero.

    A small network ranks the earlier mentions by distance, role, form, prominence and agreement. It starts from weights
    that never saw the corpus's language, and is adapted to the documents of the other folds.

    Args:
        corpus: a `Corpus`, or anything that `read` takes. It needs no words.
        out: a CSV file for the result.
        referents: a CSV file with a row for each true zero: `id`, `right`, and `p_true`, which is its score or 0.
        listener: `cues`, which is trained on zeros, or `literal`, which is trained on all mentions.
        folds: within each language, the documents are sorted by name and dealt into this many folds.
        seed: the same seed gives the same scores.
        progress: say on standard error how often a true zero's referent was found.

    Returns:
        For each choice, its `id`; its `score`, the probability of the true referent, which is missing where there is
        no earlier mention; the number of `candidates`; its `fold`; and whether the likeliest referent is `right`.

    >>> scores = zp.listen("sample", progress=False)
    """
    require_known("listener", listener, TRAINED_ON)
    for name, value, least in (("folds", folds, 2), ("seed", seed, 0)):
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    corpus = as_corpus(corpus)
    if corpus.choices.empty:
        raise InputError("there are no choices", corpus.name)
    for path in filter(None, (out, referents)):
        require_output(Path(path), corpus.files)
    if out and referents and Path(out).resolve() == Path(referents).resolve():
        raise InputError("--out and --referents must be two files", out)

    table = CrossFitter(corpus, listener, seed, folds).table()
    scores = table[["id", "score", "candidates", "fold", "right"]]
    zeros = table[(corpus.choices["form"] == "zero").to_numpy()]
    resolved = zeros[["id", "right"]].assign(p_true=zeros["score"].fillna(0))
    write_files({Path(path): each for path, each in ((out, scores), (referents, resolved)) if path})
    if progress and len(zeros):
        tell(describe_referents(referent_scores(zeros, seed)))
    return scores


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
            folds = self.networks(hidden)
            parts = [self._score(name, weights).assign(fold=fold) for fold, names, weights in folds for name in names]
        return self.corpus.choices[["id"]].merge(pd.concat(parts))

    def unadapted_scores(self) -> pd.Series:
        """By id, from the shipped weights. Each score then depends on no form but those before it."""
        with one_blas_thread():
            return pd.concat(starmap(self._score, self.unadapted_weights().items())).set_index("id")["score"]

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

    def _score(self, name: str, weights: network.Weights) -> pd.DataFrame:
        discourse, parts = self.documents[name], []
        choices = np.flatnonzero(discourse.has("choice", "true"))
        for rows in np.split(choices, range(CHOICES_AT_ONCE, len(choices), CHOICES_AT_ONCE)):
            found = discourse.candidates(rows)
            # The last bits depend on a choice's place among the others, so round them away.
            p = network.probabilities(weights, found).astype(np.float32).astype(float)
            table = by_referent(found.sizes, found.referents, found.right, p)
            names = discourse.mentions[["id", "document"]].iloc[rows].reset_index(drop=True)
            parts.append(names.join(table).assign(previous_subject=found.previous_subject_is_right()))
        return pd.concat(parts)


def by_referent(sizes: np.ndarray, referents: np.ndarray, right: np.ndarray, p: np.ndarray) -> pd.DataFrame:
    """A row for each choice. The arguments are laid out as in `Candidates`.

    `score` is the probability of the true referent, and is missing where there is no candidate. `confidence` is the
    probability of the likeliest referent, and `right` says whether that is the true one.
    """
    owners = np.repeat(np.arange(len(sizes)), sizes)
    shares = pd.DataFrame({"p": p, "right": right}).groupby([owners, referents]).agg({"p": "sum", "right": "max"})
    likeliest = shares.sort_values("p", kind="stable").droplevel(1).groupby(level=0).last().reindex(range(len(sizes)))
    score = np.where(sizes > 0, np.bincount(owners, p * right, len(sizes)).clip(max=1), np.nan)
    with np.errstate(divide="ignore"):
        table = pd.DataFrame({"candidates": sizes, "score": score, "log_score": np.log(score)})
    return table.assign(confidence=likeliest["p"].clip(upper=1), right=likeliest["right"].eq(True))


def referent_scores(zeros: pd.DataFrame, seed: int) -> dict[str, float]:
    """Accuracy in percent over all these zeros, those out of reach included, and calibration.

    `zeros` has the columns of `by_referent`, and `document` and `previous_subject`: whether that baseline is right.
    """
    tally = zeros.assign(zeros=1).groupby("document")[["zeros", "right", "previous_subject"]].sum()
    count, right, baseline = resampled_sums(tally, seed).T
    scores = {"zeros": len(zeros), "in_reach": 100 * (zeros["score"] > 0).mean()}
    for name, hits in (("accuracy", right), ("baseline", baseline), ("gain", right - baseline)):
        scores |= with_interval(name, 100 * hits / count)
    answered = zeros.dropna(subset="confidence")
    excess = answered["confidence"] - answered["right"]
    by_bin = excess.groupby(np.minimum(answered["confidence"] * CALIBRATION_BINS // 1, CALIBRATION_BINS - 1)).sum()
    return scores | {
        "confidence": 100 * answered["confidence"].mean(),
        "calibration_error": 100 * by_bin.abs().sum() / max(len(answered), 1),
        "log_loss": -zeros.loc[zeros["score"] > 0, "log_score"].mean(),
    }


def describe_referents(scores: Mapping[str, float]) -> str:
    return (
        f"Right referent for {format_estimate(scores, 'accuracy', '%')} of {scores['zeros']:,} zeros; the previous "
        f"subject gives {scores['baseline']:.1f}%, a gain of {format_estimate(scores, 'gain')}.\n"
        f"The referent is in reach for {scores['in_reach']:.1f}%, with log loss {scores['log_loss']:.3f}. "
        f"Mean confidence {scores['confidence']:.1f}%, calibration error {scores['calibration_error']:.1f} points."
    )
