"""`listen`."""

from numbers import Integral
from pathlib import Path

import pandas as pd

from bayes_zp.corpus import CorpusLike, as_corpus
from bayes_zp.cues.cross_fitting import FOLDS, TRAINED_ON, CrossFitter
from bayes_zp.cues.referents import describe_referents, referent_scores
from bayes_zp.errors import InputError, require_known, suggests_keywords, tell
from bayes_zp.outputs import require_output, write_files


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
