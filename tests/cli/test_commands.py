import shlex
from importlib.machinery import ModuleSpec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.errors import UnavailableError
from bayes_zp.job import scores as run_scores

FIXED = "--fix dropping_ratio=0.5 --fix decay=1 --fix cost=1 --fix smoothing=0.05"


@pytest.mark.slow
def test_a_fit_goes_through_every_command(run, fitted, tmp_path):
    assert "can be trusted" in run("fit sample --out a.nc").stdout
    run("export a.nc --out draws.csv")
    pd.testing.assert_frame_equal(pd.read_csv("draws.csv"), fitted.to_frame())

    run("predict a.nc sample --out choices.csv")
    choices = pd.read_csv("choices.csv")
    assert {"id", "distance", "previous_form", "previous_role", "L", "C", "p_zero_lower"} <= {*choices}
    np.testing.assert_allclose(choices["elpd"], fitted.choices["elpd"])

    choices[["id"]].assign(elpd=np.log(0.5)).to_csv("coin.csv", index=False)
    run("compare a.nc --external coin.csv --out comparison.csv")
    assert pd.read_csv("comparison.csv")["model"].tolist() == ["a", "coin"]
    run("report a.nc --external coin.csv --out report.html")
    assert "It beats coin" in (tmp_path / "report.html").read_text("utf-8")

    assert "245 zeros: the right referent for" in run("resolve a.nc sample --out candidates.csv").stdout
    np.testing.assert_allclose(pd.read_csv("candidates.csv").groupby("id")["probability"].sum(), 1)


def test_simulate_and_replicate(run):
    assert "decay = 2" in run("simulate --choices 300 --fix decay=2 --seed 1 --out made.csv").stdout
    assert len(zp.read("made.csv").choices) == 300
    assert "always overt" in run("replicate made.csv --out table.csv").stdout
    assert len(pd.read_csv("table.csv")) == 14


@pytest.mark.slow
def test_run_resumes_only_with_the_same_data_and_settings(run, sample, tmp_path, monkeypatch):
    run("table sample --out table.csv")
    sample.choices[["id"]].assign(score=0.5).to_csv("given.csv", index=False)
    line = f"run table.csv --out out {FIXED} --cost-function global --listener counts,neural --scores given.csv"
    line += " --fix trust=0.5"

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    def reused(line):
        return run(line, 130).stderr.count("reusing")

    with monkeypatch.context() as patch:
        patch.setattr("bayes_zp.running.side_by_side", interrupt)
        assert [reused(line), reused(line), reused(f"{line} --device cpu")] == [0, 2, 2]
        sample.choices[["id"]].assign(score=0.6).to_csv("given.csv", index=False)
        assert reused(line) == 1
        (tmp_path / "out/fits/counts-recency-global.nc").write_bytes(b"damaged")
        assert reused(line) == 1
        line += " --seed 1"
        assert reused(line) == 0
        pd.read_csv("table.csv").replace({"length": {2: 3}}).to_csv("table.csv", index=False)
        assert reused(line) == 0
    assert run(line).stderr.count("reusing") == 2
    assert len(pd.read_csv("out/comparison.csv")) == 2
    assert {"p_zero_counts_recency_global", "elpd_neural_recency_global"} <= {*pd.read_csv("out/choices.csv")}


@pytest.mark.parametrize(
    "line, message",
    [
        ("fit absent.csv --out a.nc", "absent.csv: no such file"),
        ("fit sample --out a.nc --cost-function cheap", "unknown cost function 'cheap'"),
        ("fit sample --out a.nc --prior decay", "write it as --prior"),
        ("fit sample --out a.nc --prior 'decay=exit(1)'", "cannot read the prior"),
        ("fit sample --out a.nc --fix decay=1 --fix decay=2", "gives decay twice"),
        ("fit sample --out a.nc --scores words.csv", "words.csv: no column id"),
        ("fit sample --out a.nc --chains 0", "chains must be"),
        ("fit words.csv --out words.csv", "also an input"),
        ("fit sample --out words.csv/a.nc", "cannot be written"),
        ("run sample --out out --listener cloze", "unknown listener"),
        ("run sample --out out --listener neural --fix alpha=1", "none of these models has a parameter 'alpha'"),
        ("run sample --out out --listener neural --kfold 99", "kfold must be"),
        ("run sample --out out --listener neural --device tpu", "unknown device"),
        ("run sample --out out --figures gif", "unknown figure format"),
        ("run sample --out out --fix trust=0.5", "none of these models has a parameter 'trust'"),
        ("run words.csv --out out --listener neural", "needs words"),
        ("run sample --out out --no-loo --kfold 2", "leave out --no-loo"),
        ("compare words.csv", "not a fit"),
        ("export absent.nc --out a.csv", "no such file"),
        ("simulate --choices 0 --out a.csv", "simulate takes"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(run, tmp_path, line, message):
    (tmp_path / "words.csv").write_text("document,sentence,referent,form\na,1,x,name\na,2,x,zero\n")
    assert message in run(line, 2).stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["words.csv"]


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_the_encoding_applies_to_scores_and_external_models_too(run, tangle, encoding):
    table = tangle.mentions.assign(id="句" + tangle.mentions["id"])
    scores = table.loc[table["choice"], ["id"]].assign(score=0.25, elpd=-1)
    table.to_csv("table.csv", index=False, encoding=encoding)
    scores.to_csv("theirs.csv", index=False, encoding=encoding)
    scores.to_csv("zpr2s.csv", index=False)
    for file in ("theirs.csv", "zpr2s.csv"):
        run(f"fit table.csv --scores {file} --encoding {encoding} --out a.nc {FIXED} --fix trust=1")
        run(f"predict a.nc table.csv --scores {file} --encoding {encoding} --out a.csv")
        assert (pd.read_csv("a.csv")["L"] == 0.25).all()
    assert f"--encoding {encoding}" in run("compare a.nc --external theirs.csv", 2).stderr
    assert f"-{len(scores)}.0" in run(f"compare a.nc --external theirs.csv --encoding {encoding}").stdout


@pytest.mark.parametrize(
    "options, hint", [("--predictor 'Q2: words'", "--where"), ("--predictor 'Q1: item'", "--by")], ids=["where", "by"]
)
@pytest.mark.slow
def test_a_hint_about_a_column_works_when_typed(run, tangle, options, hint):
    rows = tangle.mentions.index
    words = pd.Series(rows % 9, dtype=object).mask(rows == tangle.choices.index[3], "?")
    tangle.mentions.assign(**{"Q1: item": [f"i{row % 35}" for row in rows], "Q2: words": words}).to_csv(
        "t.csv", index=False
    )
    message = run(f"fit t.csv --out a.nc {options}", 2).stderr
    typed = shlex.join(shlex.split(message[message.index(hint) :])[:2])
    run(f"fit t.csv --out a.nc --draws 10 --warmup 25 --no-loo {options * (hint == '--where')} {typed}")
    assert {"cost_Q2_words", "cost_by_Q1_item"} & set(zp.load("a.nc").posterior)


@pytest.mark.slow
def test_run_goes_on_without_a_default_encoder_that_cannot_be_downloaded(run, monkeypatch, tmp_path):
    pytest.importorskip("torch")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    said = run(f"run sample --out out {FIXED} --cost-function global --listener counts,neural").stderr
    assert said.count("going on without the neural listener, since the encoder google-bert/bert-base-chinese") == 1
    assert pd.read_csv("out/comparison.csv")["model"].tolist() == ["counts-recency-global"]


@pytest.mark.parametrize("options", ["--listener neural", "--listener counts,neural --encoder mine"])
def test_run_stops_without_an_encoder_that_it_cannot_do_without(run, monkeypatch, options):
    def unavailable(arguments):
        raise UnavailableError("no encoder")

    monkeypatch.setattr(run_scores, "find_spec", lambda name: ModuleSpec(name, None))
    monkeypatch.setattr(run_scores, "_listen", unavailable)
    assert "error: no encoder" in run(f"run sample --out out {options}", 2).stderr


def test_a_missing_option_is_named(run):
    assert "--out" in run("fit sample", status=2).stderr


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setattr(run_scores, "find_spec", lambda name: None)
    assert "`neural` extra" in run("run sample --out out --listener neural", 2).stderr


def test_effects_and_choose_write_their_tables(run, sample, fixed_fit):
    fixed_fit(formula="ns(sentence, df=1)", fixed={"ns(sentence, df=1)[1]": 1}).save("fit.nc")
    run("fit sample --out same.nc --formula 'ns(sentence, df=1)' --fix 'ns(sentence, df=1)[1]=x'", 2)
    shown = run("effects fit.nc --of distance --by role --at distance=1,2 --at distance=6 --out e.csv --plot e.svg")
    table = pd.read_csv("e.csv")
    assert table["level"].tolist() == [1, 2, 6] * 2 and table["group"].unique().tolist() == ["object", "subject"]
    assert f"{table['p_zero'][5]:.1%}" in shown.stdout and "distance = 6" in Path("e.svg").read_text("utf-8")
    assert "also an input" in run("effects fit.nc --of distance --out fit.nc", 2).stderr

    sample.mentions.drop(columns="form").to_csv("bare.csv", index=False)
    run("choose fit.nc bare.csv --out forms.csv --sample --seed 3")
    assert set(pd.read_csv("forms.csv")["form"]) == {"zero", "overt"}
    scored = run("choose fit.nc sample --out forms.csv --again")
    assert "Yeh and Mellish's rule" in scored.stdout and "no held-out score" in scored.stderr
