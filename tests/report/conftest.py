from dataclasses import replace

import numpy as np
import pytest

import bayes_zp as zp

HOSTILE = "</script><script>document.title='run'</script><!--"


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def awkward(sample, fixed_fit):
    """The sample with markup for words and a document's name, and a listener that knows the outcomes."""
    words, mentions = sample.text.words.copy(), sample.mentions.copy()
    first = words["document"][0]
    words.loc[::40, "word"] = HOSTILE
    for table in (words, mentions):
        table["document"] = table["document"].replace(first, HOSTILE)
    corpus = replace(sample, mentions=mentions, text=sample.text._replace(words=words), name="<i>50%_$</i>")
    oracle = corpus.choices[["id"]].assign(score=np.where(corpus.choices["form"] == "zero", 0.9, 0.1))
    return {"50%_<plain>": fixed_fit(corpus), "[neural]$": fixed_fit(corpus, oracle, fixed={"trust": 0.5})}


@pytest.fixture(scope="session")
def page(awkward, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "my report#1.html"
    zp.write_report(awkward, path)
    return path
