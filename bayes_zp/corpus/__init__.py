"""Corpora of zero and overt mentions. Nothing here imports JAX or torch."""

from bayes_zp.corpus.corpus import Corpus, Text
from bayes_zp.corpus.downloads import fetch
from bayes_zp.corpus.sources import CorpusLike, as_corpus, read

__all__ = ["Corpus", "CorpusLike", "Text", "as_corpus", "fetch", "read"]
