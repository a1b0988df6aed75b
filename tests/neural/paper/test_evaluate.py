import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.cues.listening import referent_scores
from neural.toy_chinese import OPEN, multicast_text, row
from zpr2.scoring import micro_scores


@pytest.fixture
def evaluate(zpr2_command, paper_model, tmp_path):
    def run(*options):
        zpr2_command("evaluate", paper_model, *options, "--out", tmp_path / "out")
        scores = pd.read_csv(tmp_path / "out" / "scores.csv").set_index(["system", "task", "subset"]).sort_index()
        return scores, {path.stem: pd.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}

    return run


def test_recovery_is_learnt_and_the_gaps_add_up_to_the_scores(evaluate, recovery_file):
    scores, files = evaluate("--recovery", recovery_file)
    overall, gaps = scores.loc["model", "recovery", "all"], files["recovery_gaps"]
    assert overall["f1"] > 95 > 50 > scores.loc[("baseline", "recovery", "all"), "f1"]
    assert (gaps["recovery_said"] & (gaps["pronoun"] == gaps["true_pronoun"])).sum() == overall["right"]
    assert set(gaps["document"]) == {f"toy:{n}" for n in range(0, 30, 5)}


def test_scores_worked_out_by_hand(evaluate, tmp_path):
    # The model says 我 before 想, 你 before 请 and 他 before 走. The last zero lies inside a token.
    (tmp_path / "a.zh").write_text("<我>_S想了，<他>_S请了，走了。", encoding="utf-8")
    (tmp_path / "b.zh").write_text("<他>_S走了，天气很好，ab<我>_Sc", encoding="utf-8")
    scores, _ = evaluate("--recovery", tmp_path / "a.zh", tmp_path / "b.zh")
    counts = scores[["right", "predicted", "zeros"]].apply(tuple, axis=1)
    assert counts["model", "detection", "all"] == (3, 4, 4)
    assert counts["model", "recovery", "all"] == (2, 4, 4)
    assert counts["model", "recovery", "domain a"] == (1, 3, 2)
    assert counts["model", "recovery", "pronoun 他"] == (1, 2, 2)
    assert counts["baseline", "detection", "all"] == (3, 6, 4)


def test_resolution_with_gold_zeros_and_candidates(evaluate, stories):
    scores, files = evaluate("--resolution", stories, "--zeros", "gold", "--candidates", "gold")
    model, baseline = (scores.loc[system, "resolution", "all"] for system in ("model", "baseline"))
    assert model["predicted"] == model["zeros"] == (zp.read(stories).split("test").choices["form"] == "zero").sum()
    assert model["f1"] > 80 > 50 > baseline["f1"]
    spans = files["resolution_gaps"].query("start >= 0")
    assert (spans["end"] - spans["start"]).eq(1).all() and (spans["end"] <= spans["offset"]).all()
    assert files["referent_scores"].loc[0, "accuracy"] > 80


def test_a_parsers_noun_phrases_bound_the_antecedents(evaluate, stories, tmp_path):
    clauses = zp.read(stories).text.words.groupby(["document", "sentence"])["word"].agg("".join)
    trees = (f"(IP (NP (NN {clause})))" if len(clause) == 2 else f"(IP (VV {clause}))" for clause in clauses)
    (tmp_path / "trees.txt").write_text("\n".join(trees), encoding="utf-8")
    scores, files = evaluate("--resolution", stories, "--zeros", "gold", "--candidates", tmp_path / "trees.txt")
    assert set(files["resolution_gaps"].query("start >= 0").eval("end - start")) == {2}
    assert scores.loc[("model", "resolution", "all"), "right"] == 0


def test_a_zero_whose_antecedent_left_the_window_still_counts(evaluate, tmp_path):
    rows = [OPEN, row("狗", "np", "s", "1")] + [OPEN, row("ZERO", "0", "s", "1"), row("啃", "v", "pred")] * 100
    (tmp_path / "chain.tsv").write_text(multicast_text({"chain": rows}), encoding="utf-8")
    zeros = evaluate("--resolution", tmp_path / "chain.tsv")[0].loc["model", "resolution"]["zeros"]
    assert zeros["all"] == 100 > zeros["antecedent in window"] > 0


def test_training_documents_are_no_test(zpr2_command, paper_model, recovery_file, tmp_path):
    result = zpr2_command(
        "evaluate", paper_model, "--recovery", recovery_file, "--split", "development", "--out", tmp_path
    )
    assert "3 of these 3 documents" in result.stderr


def test_intervals_resample_whole_documents():
    tally = pd.DataFrame({"right": [100, 0] * 5, "said": 100, "true": 100})
    scores = micro_scores(tally, seed=0)
    assert (scores["f1_low"], scores["f1"], scores["f1_high"]) == (20, 50, 80)  # the quantiles of 10 coins
    assert np.isnan(micro_scores(tally[:3], seed=0)["f1_low"])


def test_a_zero_without_candidates_counts_as_wrong_but_not_as_miscalibrated():
    zeros = pd.DataFrame({"score": [0.9, 0.1, np.nan], "confidence": [0.9, 0.9, np.nan], "right": [True, False, False]})
    scores = referent_scores(zeros.assign(document="a", previous_subject=0.0, log_score=np.log(zeros["score"])), seed=0)
    assert [scores["accuracy"], scores["calibration_error"], scores["log_loss"]] == pytest.approx(
        [100 / 3, 40, -np.log(0.3)]
    )
