import doctest
import re
from pathlib import Path

import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.corpus import corpus, downloads, sources
from bayes_zp.corpus.cells import as_text
from bayes_zp.corpus.sources import READERS, Reader
from corpus_fixtures import save


@pytest.mark.parametrize("module", [corpus, downloads, sources], ids=lambda module: module.__name__)
def test_the_docstrings_examples_run(module):
    failed, attempted = doctest.testmod(module, extraglobs={"zp": zp})
    assert attempted and not failed


def test_the_manual_lists_every_reader_with_its_suffixes():
    manual = (Path(__file__).parents[2] / "docs/corpora.md").read_text("utf-8")
    rows = re.findall(r"^\| \[`(\w+)`\]\([\w.]*#[\w-]+\) \|([^|]*)\|", manual, re.MULTILINE)
    listed = {name: set(re.findall(r"`(\.\w+)`", files)) for name, files in rows}
    assert listed == {name: set(reader.suffixes) for name, reader in READERS.items()}


def test_a_reader_is_added_by_one_line(tmp_path, monkeypatch):
    def read_lines(paths, options):
        forms = paths[0].read_text(options.encoding).split()
        return zp.read(pd.DataFrame({"document": "d", "sentence": [1, 2], "referent": "x", "form": forms}))

    monkeypatch.setitem(READERS, "lines", Reader((".lines",), read_lines))
    save(tmp_path / "tale.lines", "name zero")
    assert zp.read(tmp_path).mentions["form"].tolist() == ["name", "zero"]
    with pytest.raises(zp.InputError, match="--skip-damaged is for the format ontonotes, and this is lines"):
        zp.read(tmp_path, skip_damaged=True)


@pytest.mark.parametrize("dtype", [object, "category", "Int64", "string"])
def test_as_text_keeps_missing_values(dtype):
    text = as_text(pd.Series([7, None], dtype=object).astype(dtype))
    assert text[0] == "7" and pd.isna(text[1])
    assert as_text(pd.Series([None], dtype=dtype)).str.lower().isna().all()
