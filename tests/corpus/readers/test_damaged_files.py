"""Whatever happens to a file, it is read or refused with our own error."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from corpus_fixtures import multicast_text, save, write_corefud, write_ontonotes

PIECES = [
    "",
    "\n",
    "\t",
    " ",
    ",",
    '"',
    "(",
    ")",
    "#",
    "%",
    "-",
    ".",
    "0",
    "9" * 30,
    "_",
    "|",
    "[1/2]",
    "</COREF>",
    "\0",
]
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from([0, 1, 2, 7, 60, 10**6]), st.sampled_from(PIECES)),
    min_size=1,
    max_size=3,
)
# These concern a file as a whole.
WITHOUT_LINE = "is empty|has no mentions|no referent ids|no mention is linked|no word has Entity|no Chinese .coref"


def source(folder, suffix):
    if suffix == "csv":
        rows = "".join(f"m{n},a,{n},{n},x,{'zero' if n % 2 else 'name'},subject,yes\n" for n in range(8))
        return save(folder / "t.csv", "id,document,sentence,position,referent,form,role,choice\n" + rows)
    if suffix == "tsv":
        clauses = "## the/ln man/np.h:s/0001 #rc ZERO/0.h:s/0001 ran/v:pred % fell/v:pred\n" * 2
        return save(folder / "mc_t.tsv", multicast_text(clauses))
    if suffix == "conllu":
        return write_corefud(folder / "t.conllu", documents=2, sentences=3)
    return next(write_ontonotes(folder, documents=1, sentences=4).rglob(f"*.{suffix}"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "conllu", "coref", "parse"])
@settings(max_examples=50, derandomize=True, deadline=None)
@given(edits=EDITS)
def test_a_damaged_file_is_read_or_named(tmp_path_factory, suffix, edits):
    path = source(tmp_path_factory.mktemp("damaged"), suffix)
    text = path.read_text(encoding="utf-8")
    for thousandth, removed, inserted in edits:
        at = len(text) * thousandth // 1000
        text = text[:at] + inserted + text[at + removed :]
    try:
        corpus = zp.read(save(path, text))
    except zp.InputError as error:
        assert re.match(rf"{re.escape(str(path.with_suffix('')))}\.\w+(, line \d+: |: .*({WITHOUT_LINE}))", str(error))
    else:
        assert corpus.mentions["id"].is_unique
        if corpus.text is not None:
            assert corpus.text.spans["gap"].between(0, len(corpus.text.words)).all()
