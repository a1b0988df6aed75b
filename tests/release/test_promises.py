"""Programs and files that were made with a release keep working. Each folder in `stored` is one release's."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from release_files import by_distance
from release_interface import interface

CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8")


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def test_every_name_argument_command_and_flag_is_still_there_or_has_an_upgrade_step(release):
    today, released = interface(), json.loads((release / "interface.json").read_text("utf-8"))
    for name, arguments in released.items():
        for argument, (place, default) in arguments.items():
            if argument not in today[name]:
                assert f"`{argument}`" in CHANGELOG, (name, argument)
                continue
            assert today[name][argument][0] == place or place is None, (name, argument)
            assert today[name][argument][1] == default or default == "required", (name, argument)
        required = {argument for argument, (_, default) in today[name].items() if default == "required"}
        assert required <= arguments.keys(), name


@pytest.mark.parametrize("name", ["default", "pooled", "forms", "own"])
def test_a_stored_fit_opens_with_the_same_summary_and_predictions(release, name, tmp_path):
    functions = {"cost_function": by_distance} if name == "own" else {}
    zp.load(release / f"{name}.nc").save(tmp_path / "again.nc")
    table = zp.read(release / "table.csv").mentions
    unseen = zp.read(table.assign(document="new " + table["document"], id=None))
    scores = unseen.choices[["id"]].assign(score=0.4) if name == "forms" else None
    summary = pd.read_csv(release / f"{name}_summary.csv", index_col=0).drop(columns="trusted")
    predictions = pd.read_csv(release / f"{name}_predictions.csv")

    for path in (release / f"{name}.nc", tmp_path / "again.nc"):
        fit = zp.load(path, **functions)
        assert fit.summary().index.tolist() == summary.index.tolist()
        np.testing.assert_allclose(fit.summary()[summary.columns], summary, 1e-6)
        np.testing.assert_allclose(fit.predict(unseen, scores)[predictions.columns], predictions, 1e-4)
    assert zp.compare([fit])["elpd"].item() == pytest.approx(fit.choices["elpd"].sum())


def test_a_stored_pooled_model_still_shares_its_smoothing(release):
    fit = zp.load(release / "pooled.nc")
    assert not fit.table.is_pooled("smoothing")
    assert Design.of(fit.model, fit.corpus).table.groupings == fit.table.groupings
    for rival in zp.baselines(fit.corpus, fit.model).values():
        assert not rival.by or Design.of(rival, fit.corpus).table.groupings


def test_stored_scores_and_tables_still_match_the_corpus_by_id(release, sample, fixed_fit):
    scores = pd.read_csv(release / "sample_scores.csv").set_index("id")["score"]
    choices = fixed_fit(sample, release / "sample_scores.csv", fixed={"trust": 1}).choices
    np.testing.assert_allclose(choices["L"], scores[choices["id"]])

    stored = zp.read(release / "table.csv").mentions.set_index("id")[["referent", "form", "role", "length", "choice"]]
    pd.testing.assert_frame_equal(stored, sample.mentions.set_index("id").loc[stored.index, stored.columns])
