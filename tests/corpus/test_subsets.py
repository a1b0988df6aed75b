import pandas as pd
import pytest

import bayes_zp as zp
from corpus_fixtures import write_ontonotes


@pytest.fixture(scope="module")
def sample():
    return zp.read("sample")


@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["form=zero,pronoun", "first_mention=false"], "form in ['zero', 'pronoun'] and not first_mention"),
        ([" Role != Object "], "role == 'subject'"),
        (["person=1,2", "participant=yes"], "participant"),
        (["distance<=2"], "distance <= 2"),
        (["distance="], "first_mention"),
        (["distance!=1"], "first_mention or distance != 1"),
    ],
)
def test_where_narrows_the_choices_and_nothing_else(sample, conditions, query):
    narrowed = sample.where(*conditions)
    assert narrowed.choices["id"].tolist() == sample.choices.query(query)["id"].tolist()
    assert 0 < len(narrowed.choices) < len(sample.choices)
    untouched = sample.mentions.columns.drop(["choice", "no_choice"])
    pd.testing.assert_frame_equal(narrowed.mentions[untouched], sample.mentions[untouched])
    assert narrowed.conditions == tuple(conditions)
    assert ("selects on the outcome" in narrowed.notes[-1]) == conditions[0].startswith("form")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("role", "write COLUMN=VALUE"),
        ("rol=subject", "no column rol"),
        ("role!=subjekt", "there are object, other, subject"),
        ("participant=maybe", "true or false"),
        ("distance=far", "not a number"),
        ("role<3", "does not hold numbers"),
        ("role=other", "no choice is left"),
    ],
)
def test_a_bad_condition_is_explained(sample, condition, message):
    with pytest.raises(zp.InputError, match=f"--where {condition}: .*{message}"):
        sample.where(condition)


def test_splits_by_the_documents_numbers(sample):
    names = sorted(sample.mentions["document"].unique())
    for split, numbers in {"test": [0, 5, 10], "development": [1, 6, 11], "train": [2, 3, 4, 7, 8, 9]}.items():
        assert sample.split(split).mentions["document"].unique().tolist() == [names[n] for n in numbers]


def test_a_split_is_what_reading_its_documents_alone_gives(tmp_path):
    folder = write_ontonotes(tmp_path, sentences=5)
    split = zp.read(folder, split_ids=folder / "splits").split("development")
    alone = zp.read(folder / "annotations/tc/calls/00/text_0000.coref", split_ids=folder / "splits")
    for ours, theirs in zip([split.mentions, *split.text], [alone.mentions, *alone.text], strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    assert alone.split("test").text.words.empty


def test_a_columns_name_may_hold_a_sign(tangle):
    corpus = zp.read(tangle.mentions.rename(columns={"mood": "age<30"}))
    assert len(corpus.where("age<30=asks").choices) == (tangle.choices["mood"] == "asks").sum()
