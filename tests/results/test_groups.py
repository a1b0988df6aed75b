import numpy as np
import pytest

import bayes_zp as zp
from bayes_zp.report import plots
from bayes_zp.report.style import rendered

NAMES = {"g1": "$x^$", "g2": "北京话", "g3": "<b>", "g4": "plain"}


@pytest.fixture(scope="module")
def truth():
    model = zp.Model(by="dialect:cost", fixed={"cost_sd_dialect": 1.0, "decay": 1.0, "dropping_ratio": 0.5})
    return zp.simulate(1000, model, seed=2, groups=4)


@pytest.fixture(scope="module")
def pooled(truth):
    table = truth.corpus.mentions
    corpus = zp.read(table.assign(dialect=table["dialect"].map(NAMES)))
    model = zp.Model(by="dialect:cost", fixed={"decay": 1.0, "dropping_ratio": 0.5})
    return zp.fit(corpus, model, mean_length=truth.mean_length)


@pytest.mark.slow
def test_each_groups_cost_is_recovered(truth, pooled):
    summary = pooled.summary()
    assert pooled.diagnostics.trusted
    for group, name in NAMES.items():
        row = summary.loc[f"cost_by_dialect[{name}]"]
        assert abs(row["mean"] - truth.parameters[f"cost_by_dialect[{group}]"]) < 3 * row["sd"] < row["mean"]


@pytest.mark.slow
def test_contrasts_are_ratios_of_draws(pooled):
    costs = pooled.posterior["cost_by_dialect"]
    ratio = (costs.sel(dialect_group="<b>") / costs.sel(dialect_group="plain")).to_numpy()
    row = pooled.contrasts("dialect").loc["cost_by_dialect[<b> / plain]"]
    assert (row["median"], row["p_greater"]) == pytest.approx((np.median(ratio), (ratio > 1).mean()))
    assert row.name in pooled.summary().index


@pytest.mark.slow
def test_a_new_group_is_less_certain_than_a_known_one(pooled):
    table = pooled.corpus.mentions.drop(columns="id").assign(document=lambda t: "new " + t["document"])
    known, new = (pooled.predict(zp.read(table.assign(dialect=name))) for name in ("plain", "unheard"))
    width = [(each["p_zero_upper"] - each["p_zero_lower"]).mean() for each in (known, new)]
    assert width[1] > 2 * width[0]


@pytest.mark.slow
def test_a_pooled_fit_is_saved_and_reported_with_its_names_as_text(pooled, tmp_path):
    pooled.save(tmp_path / "fit.nc")
    loaded = zp.load(tmp_path / "fit.nc")
    assert loaded.summary().equals(pooled.summary())
    drawing = rendered(plots.groups(loaded), "svg").decode()
    assert ">$x^$<" in drawing and ">北京话<" in drawing and ">&lt;b&gt;<" in drawing
    zp.write_report(loaded, tmp_path / "report.html")
    assert "Among the 4 groups" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "report_files/groups.svg").read_text("utf-8") == drawing
