import doctest
import inspect
import warnings
from contextlib import chdir
from importlib.machinery import ModuleSpec

import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.job import scores as run_scores
from bayes_zp.settings import SETTINGS
from release_interface import is_documented

FIXED = {"dropping_ratio": 0.5, "decay": 1, "cost": 1, "smoothing": 0.05}
SAMPLE_AGAIN = ("fit", "fit_all", "run", "robustness", "continuation", "write_report", "Fit.contrasts", "plots.groups")
PUBLIC = {name: getattr(zp, name) for name in zp.__all__ if name != "plots"}
PUBLIC |= {f"plots.{name}": getattr(zp.plots, name) for name in zp.plots.__all__}
PUBLIC |= {
    f"{owner}.{name}": method
    for owner in ("Corpus", "Fit", "Model")
    for name, method in inspect.getmembers(PUBLIC[owner], inspect.isfunction)
    if is_documented(owner, name)
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SAMPLE_AGAIN)) for name in PUBLIC]
)
def test_every_public_name_explains_its_arguments_and_has_an_example_that_works(name, fitted, tmp_path):
    text = inspect.getdoc(PUBLIC[name])
    # These refer to others for their arguments, or have none of their own.
    if name not in ("Corpus", "Fit", "plots.comparison") and not name.endswith("Warning"):
        assert [each for each in inspect.signature(PUBLIC[name]).parameters if each not in f"self {text}"] == []
    example = doctest.DocTestParser().get_doctest(text, {"zp": zp, "fit": fitted}, name, None, None)
    assert example.examples and "SKIP" not in text
    with chdir(tmp_path), warnings.catch_warnings():
        assert not doctest.DocTestRunner().run(example).failed


@pytest.mark.parametrize("function", [zp.fit, zp.fit_all, zp.run])
def test_help_shows_every_setting_with_its_default(function):
    parameters = inspect.signature(function).parameters
    for name, setting in SETTINGS.items():
        assert parameters[name].default == setting.default and f"{name}: {setting.help}" in function.__doc__


def test_a_path_or_a_dataframe_serves_wherever_a_corpus_does(tangle, tmp_path):
    tangle.mentions.to_csv(path := tmp_path / "table.csv", index=False)
    fit = zp.fit(tangle, zp.Model(fixed=FIXED))
    for given in (path, str(path), tangle.mentions):
        pd.testing.assert_frame_equal(zp.fit(given, fit.model).estimates, fit.estimates)
        np.testing.assert_allclose(fit.predict(given)["p_zero"], fit.choices["p_zero"])
        pd.testing.assert_frame_equal(fit.resolve(given), fit.resolve(tangle))
        pd.testing.assert_frame_equal(zp.replicate(given), zp.replicate(tangle))
        assert list(zp.baselines(given)) == list(zp.baselines(tangle))


def test_the_resolver_gets_every_choice_whatever_the_fits_are_narrowed_to(sample, tmp_path, monkeypatch):
    seen = []

    def listen(arguments):
        seen.append(arguments["corpus"].mentions)
        arguments["corpus"].choices[["id"]].assign(score=0.5).to_csv(arguments["out"], index=False)

    monkeypatch.setattr(run_scores, "_listen", listen)
    monkeypatch.setattr(run_scores, "find_spec", lambda name: ModuleSpec(name, None))
    for corpus in (sample.where("role=subject", "participant=false"), sample):
        fits, _ = zp.run(corpus, tmp_path, listeners="neural", cost_functions="global", fixed=FIXED | {"trust": 1})
        assert len(fits["neural-recency-global"].choices) == len(corpus.choices)
    assert len(seen) == 1 and seen[0].equals(sample.mentions)


def test_run_returns_what_it_writes_and_gives_each_speaker_its_own_settings(sample, tmp_path, capsys):
    def doubled(choices, cost, times):
        return cost * times * (choices.mean_length + 1)

    fits, comparison = zp.run(
        sample.mentions,
        tmp_path,
        listeners=["counts", "neural"],
        cost_functions=["global", doubled],
        fixed=FIXED | {"times": 2, "trust": 0.5, "cost_animacy_nonhuman": 0.3, "cost_animacy_anthropomorphic": 1},
        predictors="animacy",
        scores=pd.Series(0.5, sample.choices["id"].tolist()),
        progress=False,
    )
    assert list(fits) == [f"{a}-recency-{b}" for a in ("counts", "neural") for b in ("global", "doubled")]
    assert [sorted({"times", "trust"} & {*fit.model.fixed}) for fit in fits.values()] == [
        [],
        ["times"],
        ["trust"],
        ["times", "trust"],
    ]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "comparison.csv")["elpd"], comparison["elpd"])
    assert zp.load(tmp_path / "fits/neural-recency-global.nc").choices.equals(fits["neural-recency-global"].choices)
    assert (tmp_path / "report.html").exists() and capsys.readouterr().err == ""


def test_run_refuses_two_functions_of_one_name(tangle, tmp_path):
    with pytest.raises(zp.InputError, match="two speakers are both called"):
        zp.run(tangle, tmp_path, cost_functions=[lambda choices, cost: cost, lambda choices, cost: 2 * cost])


def test_a_models_arguments_make_it_again():
    model = zp.Model(preset="extended", by="language", fixed={"decay": 1})
    assert str(zp.Model(**model.arguments)) == str(model)


def test_run_refuses_columns_that_no_cost_function_would_read(tangle, tmp_path):
    with pytest.raises(zp.InputError, match="cost function of your own"):
        zp.run(tangle, tmp_path, columns=["speed"])
