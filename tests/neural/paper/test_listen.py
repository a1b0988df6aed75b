import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import bayes_zp as zp
from neural.toy_chinese import OPEN, multicast_text, row, story
from zpr2.either_model import load_model
from zpr2.network.encoder import choose_hardware
from zpr2.paper.model import ZPR2Model, referent_table
from zpr2.settings import Settings

STRANGERS = {f"new{n}": story(random.Random(100 + n), 30) for n in range(3)}


@pytest.fixture
def listen(zpr2_command, tmp_path):
    def run(texts, *options, status=0):
        corpus, out = tmp_path / "corpus.tsv", tmp_path / "scores.csv"
        corpus.write_text(multicast_text(texts), encoding="utf-8")
        result = zpr2_command("listen", corpus, "--out", out, *options, status=status)
        assert out.exists() == (status == 0)
        return result.stderr if status else zp.read(corpus).choices.merge(pd.read_csv(out), how="outer", on="id")

    return run


def true_zeros(choices):
    return choices.loc[choices["form"] == "zero", "score"]


@pytest.mark.slow
def test_the_resolver_learns_what_only_the_words_tell(listen, encoder):
    """Each zero has a verb of its own, so no feature can match it with an earlier one."""
    texts = {f"s{n:02}": story(random.Random(n), 4) for n in range(160)}
    choices = listen(texts, "--encoder", encoder, "--folds", 2, "--layers", 2, "--learning-rate", 0.003, "--epochs", 60)
    assert true_zeros(choices).mean() > 0.7  # chance is a third
    assert choices["score"].isna().equals(choices["sentence"] == 1)
    assert choices.groupby("document")["fold"].nunique().eq(1).all()


def test_a_document_has_no_part_in_its_own_resolver(listen, encoder):
    options = ["--encoder", encoder, "--epochs", 2]
    rows = STRANGERS["new0"]
    later_forms_changed = rows[:45] + [row("他", "pro", "s", r[3]) if r[0] == "ZERO" else r for r in rows[45:]]
    one, other = (listen(STRANGERS | {"new0": each}, *options) for each in (rows, later_forms_changed))
    early = (one["document"] == "toy/new0") & (one["sentence"] <= 15)
    pd.testing.assert_series_equal(one.loc[early, "score"], other.loc[early, "score"], check_exact=True)
    elsewhere = one["document"] == "toy/new1"
    assert not one.loc[elsewhere, "score"].equals(other.loc[elsewhere, "score"])


@pytest.mark.parametrize("option", ["--model", "--init"])
def test_a_trained_model_serves_new_documents(listen, paper_model, option):
    assert true_zeros(listen(STRANGERS, option, paper_model)).mean() > 0.7


@pytest.mark.parametrize("option", ["--model", "--init"])
def test_a_trained_model_refuses_its_own_documents_under_any_name(listen, paper_model, option):
    assert "was trained on toy/renamed" in listen(
        STRANGERS | {"renamed": story(random.Random(2), 40)}, option, paper_model, status=2
    )


def test_recovery_data_changes_the_scores(listen, encoder, short_file):
    options = ("--encoder", encoder, "--epochs", 1, "--layers", 1)
    alone, joint = listen(STRANGERS, *options), listen(STRANGERS, *options, "--recovery", short_file)
    assert joint["score"].dropna().between(0, 1).all()
    assert (joint["candidates"] - alone["candidates"]).max() == 2
    assert not joint["score"].equals(alone["score"])


def test_a_speaker_without_an_antecedent_is_a_candidate_and_a_long_chain_keeps_its_referent(tmp_path, paper_model):
    rows = [OPEN, row("鱼", "np", "s", "fish"), OPEN, row("狗", "np", "s", "dog")]
    rows += [OPEN, row("ZERO", "0", "s", "dog"), row("来", "v", "pred")] * 40
    rows += [
        OPEN,
        row("ZERO", "0", "s", "fish"),
        row("游", "v", "pred"),
        OPEN,
        row("ZERO", "0", "s", "me"),
        row("想", "v", "pred"),
    ]
    (tmp_path / "a.tsv").write_text(multicast_text({"a": rows}).replace("\ts\tme", "1\ts\tme"), encoding="utf-8")
    model = load_model(paper_model, choose_hardware("cpu"))
    *_, dog, fish, speaker = model.queries(zp.read(tmp_path / "a.tsv"), participants=True)
    assert (dog.right.sum(), fish.right.sum()) == (24, 1)
    assert speaker.right.tolist()[-3:] == [False, True, False]


def test_bad_input(listen, encoder, paper_model, tmp_path):
    assert "at least two documents" in listen({"one": STRANGERS["new0"]}, "--encoder", encoder, status=2)
    assert "cannot be downloaded or loaded" in listen(STRANGERS, "--encoder", tmp_path / "absent", status=2)
    assert "trains nothing" in listen(STRANGERS, "--model", paper_model, "--epochs", 1, status=2)
    no_zeros = {name: story(random.Random(0), 3) for name in "ab"}
    assert "too few zeros" in listen(no_zeros, "--encoder", encoder, status=2)


def test_a_missing_gpu_is_an_error(listen, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no GPU" in listen(STRANGERS, "--device", "gpu", status=2)


def test_a_table_has_no_words(zpr2_command, tmp_path):
    (tmp_path / "t.csv").write_text("document,sentence,referent,form\na,1,x,name\na,2,x,zero\n")
    assert "no words" in zpr2_command("listen", tmp_path / "t.csv", "--out", tmp_path / "s.csv", status=2).stderr


def test_without_torch_there_is_help_and_a_message(tmp_path):
    script = """
import sys
sys.modules.update(torch=None, transformers=None, jax=None)
from zpr2.cli import app
app(["listen", "--help"], standalone_mode=False)
app(["listen", "sample", "--out", "scores.csv"])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert "Score every choice" in result.stdout
    assert result.stderr == "error: ZPR² needs torch, transformers: pip install 'bayes-zp[neural]'\n"


def contrary(seed, zeros=70):
    """Every zero skips the previous subject for the one before it, which the shipped weights do not expect."""
    rows, choose = [], random.Random(seed)
    for first, second in (choose.sample("狗鱼鸟", 2) for _ in range(zeros)):
        rows += [OPEN, row(first, "np", "s", first), OPEN, row(second, "np", "s", second)]
        rows += [OPEN, row("ZERO", "0", "s", first)]
    return rows


def test_the_features_are_fitted_before_any_epoch(listen, encoder, monkeypatch):
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda optimiser: None)
    fitted = listen({"a": contrary(0), "b": contrary(1)}, "--encoder", encoder, "--epochs", 1)
    assert true_zeros(fitted).mean() > 0.8


def test_an_untrained_ranker_is_the_cues_listener(encoder, sample):
    model = ZPR2Model.pretrained(encoder, [], Settings(), choose_hardware("cpu"))
    corpus = replace(sample, mentions=sample.mentions.query("document == document.iloc[0]"))
    scores = referent_table(model.network, model.queries(corpus))["score"]
    np.testing.assert_allclose(scores, zp.listen(corpus, progress=False)["score"], atol=1e-5)
