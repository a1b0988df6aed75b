"""A column of the user's own is read as numbers however they are written, or a note says why not."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from bayes_zp.corpus.cells import Cells
from bayes_zp.corpus.readers.spreadsheet import read_cells
from corpus_fixtures import save


def table(cells, beside="1"):
    frame = pd.DataFrame({"document": "a", "sentence": range(len(cells)), "referent": "x", "form": "zero"})
    return frame.assign(freq=pd.Series(cells, dtype=object), rate=beside)


def read(folder, frame, separator):
    return zp.read(save(folder / "t.csv", frame.to_csv(sep=separator, index=False)))


@pytest.mark.parametrize(
    ("cells", "separator", "beside", "numbers"),
    [
        (["1,250", "2,375"], ";", "1", [1.25, 2.375]),
        (["1,250", "2,375"], "\t", "0,5", [1.25, 2.375]),
        (["1.250", "2.375"], ",", "0.5", [1.25, 2.375]),
        (["０.５", "１２"], ",", "1", [0.5, 12]),
        ([",5", "-1,5E-1"], ",", "1", [0.5, -0.15]),
        (["1.250,5", "1.250", "7,125"], ";", "1", [1250.5, 1250, 7.125]),
        (["1,250,000", "1,250", "7.125"], ",", "1", [1_250_000, 1250, 7.125]),
        (["1\u202f250,5", "12 000", "1'250"], ";", "1", [1250.5, 12_000, 1250]),
    ],
)
def test_the_table_shows_what_a_mark_means(tmp_path, cells, separator, beside, numbers):
    assert read(tmp_path, table(cells, beside), separator).mentions["freq"].tolist() == numbers


@pytest.mark.parametrize(("cell", "separator"), [("1,250", ","), ("1.250", ";")])
def test_an_ambiguous_column_stays_text_with_a_note(tmp_path, cell, separator):
    corpus = read(tmp_path, table(["950", cell]), separator)
    assert corpus.mentions["freq"].tolist() == ["950", cell]
    assert f"line 3: freq is '{cell}', which may be a decimal or a thousand" in corpus.notes[0]


def test_a_dataframe_may_mix_numbers_with_text_and_empty_cells():
    assert zp.read(table([2, "0,5", None, 1.5])).mentions["freq"].fillna(-1).tolist() == [2, 0.5, -1, 1.5]


def test_external_scores_with_semicolons_have_decimal_commas(tmp_path):
    path = save(tmp_path / "elpd.csv", "id;elpd\na:1;-1,250\n")
    assert Cells(read_cells(path), path).number("elpd").tolist() == [-1.25]


def test_a_file_that_lacks_the_encoding_of_the_others_is_named(tmp_path):
    with pytest.raises(zp.InputError, match=r"scores.csv: read as utf-16"):
        read_cells(save(tmp_path / "scores.csv", "id,score\na:1,0.25\n"), "utf-16")


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=5), st.integers(1, 4), st.booleans())
def test_numbers_read_back_from_a_german_spreadsheet(tmp_path_factory, wholes, places, grouped):
    numbers = [whole / 10**places for whole in wholes]
    cells = [f"{number:{',' * grouped}.{places}f}".translate(str.maketrans(",.", ".,")) for number in numbers]
    assert read(tmp_path_factory.getbasetemp(), table(cells), ";").mentions["freq"].tolist() == numbers


def test_each_file_of_a_folder_has_its_own_decimal_mark(tmp_path):
    save(tmp_path / "a.csv", table(["1,250", "2,375"]).to_csv(sep=";", index=False))
    save(tmp_path / "b.csv", table(["1.250", "2.375"]).assign(document="b").to_csv(index=False))
    assert zp.read(tmp_path).mentions["freq"].tolist() == [1.25, 2.375] * 2


def test_ids_that_become_one_number_get_a_note_whose_hint_keeps_them_apart():
    frame = table(["1.1", "1.10", "1.2"])
    assert "--value 'freq:1.10=no. 1.10'" in zp.read(frame).notes[0]
    assert zp.read(frame, values={"freq": {"1.10": "no. 1.10"}}).mentions["freq"].nunique() == 3


def test_a_users_own_distances_get_a_note_only_if_they_differ_from_ours():
    ours, theirs = (zp.read(table([1, 2, 3]).assign(distance=each)) for each in ([None, 1, 1], [None, 4, 9]))
    assert not ours.notes and "own distance is replaced" in theirs.notes[0]
