import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated_trials import simulated_trials
from typer.testing import CliRunner

import bayes_zp as zp
from bayes_zp.cli.main import app
from bayes_zp.corpus.readers.common import ReadOptions
from bayes_zp.experiments import prediction
from bayes_zp.experiments.model import FreeTrials, Writer, levels_of
from bayes_zp.experiments.trials import SAMPLE, read_trials
from bayes_zp.model.pooling import prior_draws
from bayes_zp.sampling.devices import in_float64

pytestmark = pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning")  # about so few draws
QUICK = {"condition": "verb", "chains": 2, "draws": 100}


def read(table, condition=("verb",), by=(), **options):
    return read_trials(table, condition, by, ReadOptions(**options))


def counts_comparison(trials):
    index, found = trials.prompted.index, prediction.from_counts(trials)
    predictions = {
        (m, e): pd.DataFrame(p, index, trials.referents) for m, p in found.items() for e in ("pooled", "counts")
    }
    table = prediction.comparison(trials, predictions, prediction.cell_table(trials, predictions))
    return table.query("estimate == 'counts'").set_index("model")


@pytest.fixture(scope="module")
def table():
    """Its free trials are the same whichever model the prompted ones follow, so all these fits share their code."""
    return simulated_trials("bayesian", items=8, writers=240)


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("continuation")
    theirs = table.replace({"verb": {"object-biased": "<b>=1"}, "prompt": {"free": "none", "zero": "Ø"}})
    theirs.rename(columns={"item": "Passage"}).to_csv(folder / "trials.csv", sep=";", index=False, encoding="utf-8-sig")
    line = "continuation trials.csv --out out --condition verb --column item=passage --value prompt:none=free"
    with chdir(folder):
        result = CliRunner().invoke(app, shlex.split(f"{line} --chains 2 --draws 100"), catch_exceptions=False)
    assert result.exit_code == 0 and "Bayesian model wins" in result.stdout, result.output
    return folder / "out"


def test_the_counts_give_liao_et_als_figures(corpora):
    found = counts_comparison(read(corpora / "continuation/liao_english.csv", ["relation"]))
    expected = {
        "bayesian": [0.5009, 0.0309, 0.5769, 0.3865],
        "expectancy": [0.4277, 0.0966, 0.8176, 0.5597],
        "mirror": [0.0292, 0.0631, 0.7088, 0.4773],
    }
    np.testing.assert_allclose(
        found.loc[[*expected], ["r2", "mse", "cross_entropy_bits", "log_loss"]], [*expected.values()], atol=6e-5
    )


def test_a_trial_that_is_left_out_changes_nothing(table):
    strays = table[:2].assign(prompt="description", form=None, verb=["filler", table["verb"][0]])
    pd.testing.assert_frame_equal(*(counts_comparison(read(each)) for each in (table, pd.concat([table, strays]))))


def test_one_cell_with_three_referents_worked_by_hand():
    rows = [("free", "a", "zero")] * 3 + [("free", "b", "name"), ("free", "value", "zero"), ("zero", "a", None)]
    trials = read(pd.DataFrame(rows, columns=["prompt", "referent", "form"]).assign(item=1), ())
    found = {model: each[0] for model, each in prediction.from_counts(trials).items()}
    np.testing.assert_allclose(found["bayesian"], np.array([4, 1, 2]) / 7)
    np.testing.assert_allclose(found["expectancy"], np.array([5, 3, 3]) / 11)
    np.testing.assert_allclose(found["mirror"], np.array([4 / 5, 1 / 3, 2 / 3]) / 1.8)
    assert counts_comparison(trials)["log_loss"]["bayesian"] == pytest.approx(np.log(7 / 4))


@pytest.mark.parametrize("rsa", [False, True])
def test_the_likelihood_is_that_of_a_plain_loop(rsa):
    trials = read(
        pd.read_csv(SAMPLE).assign(referent=lambda t: t["referent"].mask(t.index % 5 == 0, "goal")), by=["writer"]
    )
    levels = levels_of(trials)
    writer = Writer.of(trials, levels, rsa)
    values = {name: each[0] for name, each in prior_draws(writer.table, 1, np.random.default_rng(0)).items()}
    expected = 0
    for row in trials.free.to_dict("records"):

        def odds(name, row=row):
            groupings = (each for each in writer.table.groupings if name in each.parameters)
            shifts = (
                values[g.offsets][levels[g.column].index(row[g.column]), g.parameters.index(name)] for g in groupings
            )
            return np.exp(values[name] + sum(shifts))

        mention = {"goal": odds("next_goal"), "object": odds("next_object"), "subject": 1}
        chance = mention[row["referent"]] / sum(mention.values())
        forms = {
            form: odds(form) * chance ** values["rationality"] if rsa else odds(f"{form}_for_{row['referent']}")
            for form in ("zero", "pronoun")
        } | {"name": 1}
        expected += np.log(chance * forms[row["form"]] / sum(forms.values()))
    with in_float64():
        assert np.log(writer.likelihood(FreeTrials(trials, levels).arrays, values)).sum() == pytest.approx(expected)


@pytest.mark.slow
def test_the_command_writes_its_tables_a_page_and_a_fit_that_opens(folder):
    comparison, result = pd.read_csv(folder / "comparison.csv"), zp.load(folder / "fit.nc")
    assert len(comparison) == 2 * (4 + 3) and set(comparison["prompt"]) == {"zero", "pronoun"}
    pd.testing.assert_frame_equal(result.comparison, comparison, check_dtype=False)
    assert len(pd.read_csv(folder / "cells.csv")) == 8 * 2 * 2 * 2 and len(result.to_frame()) == 200
    inside = result.biases["observed"].between(result.biases["low"], result.biases["high"])
    assert inside.all()
    page = (folder / "report.html").read_text("utf-8")
    assert "Bayesian model wins" in page and "&lt;b&gt;=1" in page and "<b>=1" not in page
    with pytest.raises(zp.InputError, match="fit of a continuation"):
        zp.compare([folder / "fit.nc"])


def test_the_generating_model_wins_and_no_prompted_answer_changes_a_prediction(table):
    results = {}
    for model in ("expectancy", "mirror"):
        other = simulated_trials(model, items=8, writers=240)
        if model == "mirror":
            other.loc[other.query("prompt != 'free'").index[:2], "referent"] = ["a stranger", None]
        results[model] = result = zp.continuation(other, **QUICK)
        ranking = result.ranking.set_index("model")
        # Where forms do not follow P(r), the RSA model comes down to Expectancy, so those two may tie.
        assert ranking.index[0] == model and (ranking["gap_low"].drop([model, "rsa"]) > 0).all()
    one, other = (each.cells.drop(columns=["trials", "observed"]) for each in results.values())
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize(
    "rows, column, value, note",
    [
        ("item == 1 and prompt == 'zero'", "referent", "NA", "Left out: 80 trials with an empty referent"),
        ("item == 1 and prompt == 'zero'", "form", "name", "80 trials whose form is not their prompt"),
        ("item == 1 and prompt == 'zero'", "verb", "new", "80 trials in a condition without free trials (new)"),
        ("item == 1 and prompt == 'zero'", "item", 99, "no free trial in 2 cells"),
        (
            "prompt == 'free' and form == 'zero'",
            "form",
            "name",
            "640 trials with a prompt that nobody produced freely (zero)",
        ),
        ("index == 0", "referent", "value", "--value referent:value="),
        ("prompt != 'free'", "item", 99, "No prompted trial's item has free trials"),
    ],
)
def test_what_is_left_out_or_rests_on_little_gets_a_note(table, rows, column, value, note):
    changed = table.assign(**{column: table[column].mask(table.eval(rows), value)})
    assert not read(table).notes and note in " ".join(read(changed).notes)


@pytest.mark.parametrize(
    "change, condition, message",
    [
        (lambda t: t.query("prompt != 'free'"), "verb", "no free trial"),
        (lambda t: t.query("prompt == 'free'"), "verb", "no prompted trial"),
        (lambda t: t.replace({"prompt": {"free": "none"}}), "verb", "--value prompt:none=free"),
        (lambda t: t.assign(referent=t["writer"]), "verb", "alike in every item"),
        (lambda t: t.drop(columns="item"), "verb", "no column item"),
        (lambda t: t.assign(verb=t["verb"].mask(t.index == 3)), "verb", "line 4: verb is empty"),
        (lambda t: t.replace({"verb": {"object-biased": "NA"}}), "verb", "marks a missing value"),
        (lambda t: t, "relation", "no column relation"),
        (lambda t: t, "referent", "cannot also be a condition"),
    ],
)
def test_bad_input(table, change, condition, message):
    with pytest.raises(zp.InputError, match=message):
        zp.continuation(change(table), condition=condition)


def test_the_trials_are_never_overwritten(table, tmp_path):
    table.to_csv(tmp_path / "cells.csv", index=False)
    with pytest.raises(zp.InputError, match="also an input"):
        zp.continuation(tmp_path / "cells.csv", tmp_path)


def test_the_example_says_that_it_is_simulated_and_is_what_its_script_makes():
    assert "simulated" in read("sample").notes[0]
    assert Path(SAMPLE).read_text() == simulated_trials("bayesian").to_csv(index=False, lineterminator="\n")
