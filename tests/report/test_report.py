import re
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.evaluation.comparison import gap_between
from bayes_zp.evaluation.refitting import with_control
from bayes_zp.model.cost import COST_FUNCTIONS
from bayes_zp.report import findings, passages
from bayes_zp.report.answers import answers, in_brief, introduction, sureness
from bayes_zp.report.methods import methods, references
from bayes_zp.report.parameter_findings import parameter_findings, share_of_scores
from bayes_zp.report.study import Study
from bayes_zp.report.tables import Table, tables


def test_the_parameters_are_put_in_words_that_follow_from_them(fitted):
    sentences, summary = dict(parameter_findings(fitted)), fitted.summary()
    assert f"half its weight in {summary['median']['decay'] * np.log(2):.2f} (" in sentences["Decay"]
    assert summary["lower"]["dropping_ratio"] > 0.1 and "rule out the paper's 0.1" in sentences["Dropping ratio"]
    shifted = replace(fitted, datasets=fitted.datasets | {"posterior": fitted.posterior * 100})
    assert "are easier to drop" in dict(parameter_findings(shifted))["Dropping ratio"]


def test_what_the_prior_decides_is_no_finding(fitted):
    groups = {name: fitted.datasets[name].clip(max=0.9) for name in ("prior", "posterior")}
    sentence = dict(parameter_findings(replace(fitted, datasets=fitted.datasets | groups)))["Dropping ratio"]
    assert "prior all but rules out 1" in sentence and "persons are harder to drop than" not in sentence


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
        "gains .* which is more than noise", dict(findings.comparison_findings(Study(awkward)))["Supplied listener"]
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


def test_the_page_stands_alone_and_keeps_text_as_text(page, hostile):
    source = page.read_text("utf-8")
    assert "model-written and model-labelled" in source
    assert hostile not in source and "<i>50" not in source
    assert not re.search(r'(src|href)="(?!data:|#)', source)
    latex = (page.parent / "my report#1_files/comparison.tex").read_text("utf-8")
    assert r"50\%\_$<$plain$>$ &" in latex and r"{}[neural]\$ &" in latex


def test_the_text_can_be_left_out_and_figures_saved_as_pdf(fitted, tmp_path):
    settings = dict(matplotlib.rcParams.items())
    zp.write_report(fitted, tmp_path / "report.html", text=False, figures="pdf")
    source = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("[\u4e00-\u9fff]", source) and source.count("where P(zero) is") == 25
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


def with_draws(fit, **draws):
    return replace(fit, datasets=fit.datasets | {"posterior": fit.posterior.assign(draws)})


def test_the_dropping_ratio_is_not_interpreted_against_other_models_on_the_page(fitted):
    less, more = (with_draws(fitted, dropping_ratio=fitted.posterior["dropping_ratio"] * x) for x in (0.01, 100))
    assert "persons are harder to drop than" in dict(parameter_findings(less, {"same": less}))["Dropping ratio"]
    sentence = dict(parameter_findings(less, {"same": less, "other": more}))["Dropping ratio"]
    assert "depends on the model: see other." in sentence and "persons are harder to drop than" not in sentence


def test_the_dropping_ratio_says_nothing_of_person_where_3_percent_are_participants(fitted):
    mentions = pd.concat([fitted.corpus.mentions] * 2, ignore_index=True)
    few = replace(fitted, corpus=replace(fitted.corpus, mentions=mentions.assign(participant=mentions.index < 45)))
    assert "(3% of the mentions), it says nothing about person" in dict(parameter_findings(few))["Dropping ratio"]


def test_person_is_no_headline_where_hardly_any_mention_is_a_participant(sample, fixed_fit):
    rare = zp.read(sample.mentions.assign(participant=sample.mentions.index < 22))
    assert ["Person" in dict(answers(Study({"a": fixed_fit(each)}))) for each in (sample, rare)] == [True, False]


def test_decay_is_not_interpreted_where_nothing_recurs(fitted):
    corpus = replace(fitted.corpus, mentions=fitted.corpus.mentions.assign(distance=np.nan))
    assert "do not interpret it" in dict(parameter_findings(replace(fitted, corpus=corpus)))["Decay"]


def test_a_factor_whose_groups_differ_is_not_said_to_have_no_effect():
    fit = zp.load(Path(__file__).parents[1] / "release/stored/691b8ad/pooled.nc")
    grouping = fit.table.groupings[0]
    name = next(each for each in fit.table.factors if each in grouping.parameters)
    own, groups = grouping.values(name), fit.posterior[grouping.dimension].to_numpy()
    even = {each: fit.posterior[each] / fit.posterior[each].median(["chain", "draw"]) for each in (name, own)}
    assert (
        "on average" not in dict(parameter_findings(with_draws(fit, **even)))["Other factors"].partition(name)[2][:35]
    )
    even[own][..., 0] *= 1000
    sentence = dict(parameter_findings(with_draws(fit, **even)))["Other factors"]
    assert f"{name} has no clear effect on average, but is above 1 in {groups[0]}." in sentence


def test_the_methods_and_equations_are_those_of_the_fit(tangle, fixed_fit):
    scores, table = tangle.choices[["id"]].assign(score=0.5), zp.read(tangle.mentions.assign(participant=False))
    fixed = {"trust": 0.5, "after_zero": 2, "after_pronoun": 2}
    fit = fixed_fit(table, scores, terms=["participant", "priming"], fixed=fixed)
    paragraph = methods(Study({"a": fit}))
    assert "terms for priming." in paragraph and "supplied listener" in paragraph and "neural" not in paragraph
    assert "neural listener" in methods(Study({"a": replace(fit, constants=replace(fit.constants, listener="neural"))}))
    assert "trust·score" in equations(fit) and "participant_cost" not in equations(fit)
    assert "trust" not in equations(fixed_fit())


def test_a_winner_that_failed_its_diagnostics_is_never_named_without_a_caveat(fitted, fixed_fit):
    failed = replace(fitted, diagnostics=replace(fitted.diagnostics, problems=["The chains disagree."]))
    study = Study({"winner": failed, "sound": fixed_fit(fixed={"cost": 9})})
    sentences = [dict(answers(study))["Best model"], *dict(findings.comparison_findings(study)).values()]
    assert sentences[0].startswith("winner (failed") and not re.search(r"winner(?! \(failed)", " ".join(sentences))
    assert "from the model sound" in sureness(study) and "diagnostics for winner" in methods(study)
    assert sureness(Study({"winner": failed})).startswith("Do not trust")


def test_the_first_answers_are_the_effects_that_the_fit_gives(fitted):
    found, row = dict(answers(Study({"a": fitted}))), fitted.effects("distance").iloc[-1]
    where = f"drops {row['p_zero']:.0%} of later mentions where the last mention is {row['level']:.0f} clauses back"
    assert where in found["Distance"] and f"That is −{-100 * row['difference']:.0f} points (−" in found["Distance"]
    assert found["Being understood"].startswith("Not tested") and "score" not in found["Distance"]


@pytest.mark.parametrize(("slope", "lead"), [(-4, "It reverses with genre."), (-1.5, None)])
def test_an_effect_that_reverses_is_not_given_as_its_average(slope, lead):
    tokens = pd.DataFrame(
        {"role": ["a", "b"] * 6, "genre": ["x"] * 8 + ["y"] * 4, "form": ["zero", "overt", "overt"] * 4}
    )
    values = {"Intercept": 0, "role[b]": 2, "genre[y]": 0, "role[b]:genre[y]": slope}
    fit = zp.fit(zp.read(tokens), zp.Model(formula="role * genre", fixed=values), progress=False)
    found = dict(answers(Study({"a": fit})))["Role"]
    assert found.startswith(lead or "With all else held equal")
    assert not lead or re.search(
        r"is −38 points \(.*\) where genre is y, and \+38 points \(.*\) where genre is x", found
    )


def test_the_first_answers_say_what_a_score_is_and_that_it_is_held_fixed(sample, fixed_fit):
    scores = pd.Series(np.linspace(0.05, 0.95, len(sample.choices)), sample.choices["id"])
    found = dict(answers(Study({"a": fixed_fit(scores=scores, fixed={"trust": 0.5})})))
    assert "of later mentions where the listener is confident of the referent, " in found["Score"]
    assert found["Distance"].endswith("held fixed, and may carry most of the effect of distance.")


def test_a_direction_that_the_speaker_builds_in_is_no_finding_while_the_effect_is_tiny(fixed_fit):
    study = Study({"a": fixed_fit(fixed={"decay": 1000, "dropping_ratio": 1})})
    assert (study.effects[0].query("level != against")["difference_high"] < 0).all()
    found = dict(answers(study))
    assert "Distance" not in found and "do not show an effect of distance" in found["No clear effect"]


def test_first_mentions_play_no_part_in_what_is_said_of_the_scores(sample, fixed_fit):
    later = ~sample.choices["first_mention"].to_numpy()
    scores = pd.Series(np.linspace(0.5, 0.9, len(later)) * later, sample.choices["id"])
    fit = fixed_fit(scores=scores, fixed={"trust": 1 - 1e-9})
    assert fit.effects("score")["level"].min() > 0.5
    assert share_of_scores(fit) == ["For later mentions, the scores supply 100% of L on average."]


@pytest.fixture(scope="module")
def two_dialects():
    """One drops subjects more than objects and the other less, and `speed` works alike in both."""
    rng, size = np.random.default_rng(0), 1600
    table = pd.DataFrame({"dialect": np.repeat(["north", "south"], size // 2), "speed": rng.normal(size=size)})
    table["role"], north = rng.choice(["subject", "object"], size), np.where(table["dialect"] == "north", 1, -1)
    log_odds = table["speed"] + north * (0.7 + np.where(table["role"] == "subject", 1, -1))
    table["form"] = np.where(rng.logistic(size=size) < log_odds, "zero", "pronoun")
    model = zp.Model(formula="speed + role + (1 + role || dialect)")
    return Study({"a": zp.fit(table, model, draws=100, warmup=100, target_accept=0.9, refits=0)})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayes_zp.UntrustedFitWarning", "ignore::bayes_zp.UnreliableLooWarning")
def test_groups_are_said_to_differ_where_they_have_their_own_parameter_and_only_there(two_dialects):
    found = dict(answers(two_dialects))
    assert found["Role"].startswith("No clear effect on average, but one in 2 of the 2 groups by dialect.")
    assert "dialect" not in found["Speed"] and set(two_dialects.effects[1]["of"]) == {"role"}
    rates = (two_dialects.choices["form"] == "zero").groupby(two_dialects.fit.corpus.choices["dialect"]).mean()
    assert f"from {rates['south']:.0%} (south) to {rates['north']:.0%} (north)" in introduction(two_dialects)
    guess = -(rates * np.log(rates) + (1 - rates) * np.log(1 - rates)).mean()
    assert (
        f"or {guess:.3f} with a rate for each dialect" in dict(findings.comparison_findings(two_dialects))["How well"]
    )


def test_a_misfit_within_groups_is_noted_and_named(fitted):
    study, checks = Study({"a": fitted}), fitted.checks.assign(within="north", lower=0.0, upper=1.0)
    checks = pd.concat([checks, *[checks[checks["by"] == "all"]] * 99], ignore_index=True)  # these test nothing
    for upper, is_noted in ((1.0, False), (0.1, True)):
        study.checks_by_group = checks.assign(upper=np.where(checks["by"] == "all", 1, upper))
        assert any("misses many drop rates" in note for note in findings.cautions(study)) == is_noted
    assert "” in north: " in findings.misfit(study.checks_by_group, "dialect")


def test_the_first_answers_judge_each_listener_and_the_methods_define_and_cite_what_they_use(awkward, fixed_fit):
    verdict = dict(answers(Study(awkward)))["Listeners"]
    assert "supplied listener predicts better than counting" in verdict and "Without a control" in verdict
    deaf = fixed_fit(fixed={"rationality": 0})
    study = Study({"a": fixed_fit(), "no-listener": deaf})
    assert "predicts better than no-listener, which has none" in dict(answers(study))["Being understood"]
    assert "no-listener is the speaker with a rationality of 0" in methods(study)
    assert [any("McCaffrey" in x for x in references(each)) for each in (study, Study({"a": deaf}))] == [True, False]


def test_a_failed_fit_is_told_once_to_draw_more_and_not_to_refit(fitted):
    problems = [f"{each} Draw more (--draws)." for each in ("The chains disagree.", "Few draws.")]
    verdict = str(replace(fitted.diagnostics, problems=problems, unreliable_loo=60))
    assert "The chains disagree. Few draws. Draw more" in verdict and "--refits" not in verdict


@pytest.mark.parametrize("own, context", [(1, ["a ", "", "/ b "]), (2, ["a / ", "", "b "])])
def test_a_surprising_zero_between_two_clauses_is_shown_in_its_own(own, context):
    assert passages._around(["a ", "b "], [1, 2], 1, 1, own) == context


def test_every_language_has_surprises_although_one_has_the_largest(sample, fixed_fit):
    mentions = sample.mentions.assign(language=np.where(sample.mentions.index < 40, "small", "large"))
    study = Study({"a": fixed_fit(zp.read(mentions))})
    found = passages.most_surprising(study, passages.choice_values(study))
    assert sorted(found["language"].value_counts()) == [12, 13] and found["chance"].is_monotonic_increasing


def test_a_long_latex_table_is_cut_into_pages_and_scaled_to_the_line():
    latex = Table(pd.DataFrame({"name": ["−1 to 2"] * 80})).latex()
    assert latex.count(r"\resizebox") == latex.count(r"\end{tabular}}") == 3 and latex.isascii()


def test_an_unpooled_fit_is_told_when_its_languages_differ(sample, fixed_fit):
    mentions = sample.mentions
    zero = (mentions["form"] == "zero") & (mentions.index % 2 == 0)
    notes = findings.cautions(
        Study({"a": fixed_fit(zp.read(mentions.assign(language=np.where(zero | (mentions.index % 5 == 0), "a", "b"))))})
    )
    assert any("within each language" in note and "--by language" in note for note in notes)


def test_the_papers_parameters_and_the_cost_function_come_first(fitted, fixed_fit):
    alone = in_brief(Study({"a": fitted}))
    assert re.findall(r"^([\w ]+):", alone, re.MULTILINE)[:4] == ["Dropping ratio", "Decay", "Cost", "Cost function"]
    assert "691 subjects and objects (with first mentions" in alone and "No other was fitted" in " ".join(alone.split())
    assert (
        "Decay: {:.2f} ({:.2f} to {:.2f})".format(*fitted.summary().loc["decay", ["median", "lower", "upper"]]) in alone
    )

    study = Study({"a": fixed_fit(), "b": fixed_fit(cost_function="local")})
    best, other = study.varying("cost function")
    gap = f"Behind {best} are {other} ({COST_FUNCTIONS[other].meaning}) by {abs(study.gap('a', 'b').size):.1f} ±"
    assert gap in dict(answers(study))["Cost function"]
    assert all(COST_FUNCTIONS[name].meaning in methods(study) for name in (best, other))


def test_a_listener_that_does_not_beat_its_control_is_not_featured_and_its_score_is_no_finding(awkward):
    plain, oracle = awkward.values()
    for control, is_featured in ((plain, True), (oracle, False)):
        heard = with_control(oracle, control)
        assert (Study({"counts": plain, "heard": heard}).featured == "heard") == is_featured
        assert ("Score" in dict(answers(Study({"heard": heard})))) == is_featured


def test_three_documents_do_not_rank_a_small_gap_as_surer_than_a_large_one():
    documents, noise = np.repeat(range(3), 300), np.random.default_rng(0).normal(size=300) / 20
    small, large = (pd.Series(np.repeat(each, 300) + np.tile(noise, 3)) for each in ([0.03] * 3, [0.02, 0.1, 0.3]))
    assert {gap_between(each, 0 * each, documents).verdict for each in (small, large)} == {"worse on these texts"}


def test_a_quantity_has_one_value_everywhere(fitted, fixed_fit):
    worse = replace(fitted, diagnostics=replace(fitted.diagnostics, r_hat=1.009))
    study = Study({"a": fitted, "b": worse})
    assert "at most 1.009" in findings.trust(study)[0] and "at most 1.009" in methods(study)

    row = tables(study)["effects"].shown().iloc[-1]
    assert f"−{-100 * float(row['difference'].replace('−', '-')):.0f} points" in dict(answers(study))["Distance"]
    values = passages.choice_values(study)
    in_text = {
        row[0]: row
        for each in passages.documents(study, values, fitted.corpus.text)[0]
        for row in each["mentions"]["data"]
    }
    assert all(row["p_zero"] in in_text[row["id"]] for row in passages.surprises(study, values, None))


def test_the_methods_hold_no_advice_and_describe_every_listener(fitted, awkward):
    failed = replace(fitted, diagnostics=replace(fitted.diagnostics, problems=["Few draws. Draw more (--draws)."]))
    assert "--" not in (paragraph := methods(Study({"a": failed}))) and "failed its diagnostics for a" in paragraph
    assert all(f"The {name} listener" in methods(Study(awkward)) for name in ("counts", "supplied"))


def equations(fit):
    return fit.model.written_out(fit.table.by_name)
