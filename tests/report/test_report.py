import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.report import findings, passages
from bayes_zp.report.parameter_findings import parameter_findings
from bayes_zp.report.study import Study

HOSTILE = "</script><script>document.title='run'</script><!--"
# Clicks the first surprise's link, then leaves what the page shows where --dump-dom prints it.
PROBE = """<script>
document.querySelector("button[data-id]:not([hidden])").click();
const text = (query) => [...document.querySelectorAll(query)].map((each) => each.textContent);
addEventListener("load", () => document.body.replaceChildren(JSON.stringify({
  title: document.title, words: text("#words")[0], chips: text("#words button").length, values: text("#choice dd"),
  earlier: text("#choice li").length, options: text("option"),
  broken: [...document.images].filter((image) => !image.naturalWidth).length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
})));
</script>"""


@pytest.fixture(scope="module")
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


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "my report#1.html"
    zp.write_report(awkward, path)
    return path


def test_the_parameters_are_put_in_words_that_follow_from_them(fitted):
    sentences, summary = dict(parameter_findings(fitted)), fitted.summary()
    assert f"half-life is {summary['median']['decay'] * np.log(2):.2f} (" in sentences["Decay"]
    assert summary["lower"]["dropping_ratio"] > 0.1 and "0.1 lies below the interval" in sentences["Dropping ratio"]
    shifted = replace(fitted, datasets=fitted.datasets | {"posterior": fitted.posterior * 100})
    assert "counts for more" in dict(parameter_findings(shifted))["Dropping ratio"]


def test_what_the_prior_decides_is_no_finding(fitted):
    groups = {name: fitted.datasets[name].clip(max=0.9) for name in ("prior", "posterior")}
    sentence = dict(parameter_findings(replace(fitted, datasets=fitted.datasets | groups)))["Dropping ratio"]
    assert "prior all but rules out 1" in sentence and "counts for less" not in sentence


def test_the_featured_model_does_not_depend_on_the_order(fixed_fit):
    fits = {"b": fixed_fit(), "a": fixed_fit(cost_function="power", fixed={"length_exponent": 1.02})}
    assert Study(fits).featured == Study(dict(reversed(fits.items()))).featured == "b"


def test_a_winner_is_named_only_past_the_noise(fixed_fit, awkward):
    close = Study({"a": fixed_fit(), "b": fixed_fit(cost_function="power", fixed={"length_exponent": 1.02})})
    assert abs(close.gap("a", "b").size) < 2 * close.gap("a", "b").error
    assert "the data cannot tell it from" in dict(findings.comparison_findings(close))["Cost function"]
    far = Study({"a": fixed_fit(), "b": fixed_fit(salience="window", fixed={"decay": None, "window": 0})})
    assert "come from recency. It beats window" in dict(findings.comparison_findings(far))["Salience"]
    assert re.search(
        "gains .* which is more than noise", dict(findings.comparison_findings(Study(awkward)))["Neural listener"]
    )


def test_a_gap_is_not_put_down_to_the_cost_function_if_more_differs(fixed_fit):
    study = Study({"a": fixed_fit(), "b": fixed_fit(cost_function="local", fixed={"decay": 9})})
    sentences = dict(findings.comparison_findings(study))
    assert "Cost function" not in sentences and "All speakers" in sentences


def test_a_failed_fit_says_so_in_the_page_the_tables_and_the_figures(fitted, tmp_path):
    failed = replace(fitted, diagnostics=replace(fitted.diagnostics, problems=["The chains disagree."]))
    zp.write_report(failed, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Do not trust this fit" in page and "can be trusted" not in page
    assert "Do not trust" in (tmp_path / "report_files/parameters.svg").read_text("utf-8")
    assert "& NO" in (tmp_path / "report_files/parameters.tex").read_text("utf-8")
    assert not pd.read_csv(tmp_path / "report_files/parameters.csv")["trusted"].any()


def test_the_page_stands_alone_and_keeps_text_as_text(page):
    source = page.read_text("utf-8")
    assert "model-written and model-labelled" in source
    assert HOSTILE not in source and "<i>50" not in source
    assert not re.search(r'(src|href)="(?!data:|#|\./my%20report%231_files/)', source)
    latex = (page.parent / "my report#1_files/comparison.tex").read_text("utf-8")
    assert r"50\%\_$<$plain$>$ &" in latex and r"{}[neural]\$ &" in latex


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("width", [1200, 500])
def test_the_page_works_in_a_browser(page, awkward, tmp_path, width):
    (probed := tmp_path / "probed.html").write_text(page.read_text("utf-8") + PROBE, "utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-sync"]
    flags += ["disable-component-update", f"user-data-dir={tmp_path}/profile", f"window-size={width},900", "dump-dom"]
    flags += ["no-sandbox"] * (os.geteuid() == 0)  # Chromium does not start as root otherwise
    command = ["chromium", *(f"--{flag}" for flag in flags), probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))

    fit = awkward["[neural]$"]
    choice, mentions = fit.choices.loc[fit.choices["elpd"].idxmin()], fit.corpus.mentions
    own = mentions[mentions["document"] == choice["document"]]
    earlier = own[(own["referent"] == choice["referent"]) & (own["position"] < choice["position"])]
    assert seen["title"] != "run" and HOSTILE in seen["words"] and HOSTILE in seen["options"]
    assert (seen["chips"], seen["earlier"]) == (own["choice"].sum(), min(10, len(earlier)))
    shown = [float(value) for value in seen["values"][3:]]
    assert shown == pytest.approx(choice[["L_counts", "score", "L", "C"]].tolist(), abs=0.006)
    assert (seen["broken"], seen["overflow"]) == (0, 0)


def test_the_text_can_be_left_out_and_figures_saved_as_pdf(fitted, tmp_path):
    settings = dict(matplotlib.rcParams.items())
    zp.write_report(fitted, tmp_path / "report.html", text=False, figures="pdf")
    source = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("[\u4e00-\u9fff]", source) and source.count("with a chance of") == 25
    assert (tmp_path / "report_files/drop_rates.pdf").read_bytes().startswith(b"%PDF")
    assert dict(matplotlib.rcParams.items()) == settings


def test_distance_is_counted_in_the_corpuss_unit_whatever_its_columns_are_called(tangle, fixed_fit):
    table = fixed_fit(zp.read(tangle.mentions.assign(clause_type="main")))
    labels = [zp.plots.decay(fit).axes[0].get_xlabel() for fit in (table, fixed_fit())]
    assert labels == ["sentences since the mention", "clauses since the mention"]


def test_a_long_text_is_sampled_and_the_page_says_so(fitted, monkeypatch):
    monkeypatch.setattr(passages, "MOST_BYTES", 20_000)
    monkeypatch.setattr(passages, "MOST_WORDS", 150)
    study = Study({"fit": fitted})
    documents, note = passages.documents(study, passages.choice_values(study), fitted.corpus.text)
    assert 0 < len(documents) < 12 and max(len(each["words"]) for each in documents) == 150
    assert f"{len(documents)} of the 12 documents" in note and "longer than 150 words" in note
