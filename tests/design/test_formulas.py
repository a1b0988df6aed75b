import json
import re
from pathlib import Path

import h5py
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from jax import random
from numpyro.infer.util import log_density
from scipy import stats

import bayes_zp as zp
from bayes_zp.design import matrix
from bayes_zp.design.design import Design
from bayes_zp.model.pooling import covariance_root, prior_draws, sample_parameters
from bayes_zp.results.draws import labelled, log_prior
from bayes_zp.sampling.devices import in_float64
from literal import VALUES, fast_probabilities, slow_probabilities

CELLS = pd.DataFrame({"a": list("pqrpqr"), "b": list("uuuvvv"), "x": range(1, 7), "form": "zero", "id": list("123456")})


def coded(formula, table=CELLS, new=None):
    coding = matrix.encode(zp.Model(speaker="regression", formula=formula), table, None)[0]
    return pd.DataFrame(matrix.features(coding, table if new is None else new, None))


# The columns of model.matrix in R 4.5.3, in our spelling.
@pytest.mark.parametrize(
    "formula, names",
    [
        ("a * b", "Intercept a[q] a[r] b[v] a[q]:b[v] a[r]:b[v]"),
        ("a / b", "Intercept a[q] a[r] a[p]:b[v] a[q]:b[v] a[r]:b[v]"),
        ("0 + a + b", "a[p] a[q] a[r] b[v]"),
        ("x:a", "Intercept x:a[p] x:a[q] x:a[r]"),
        ("x * a", "Intercept x a[q] a[r] x:a[q] x:a[r]"),
        ("a + x:b", "Intercept a[q] a[r] x:b[u] x:b[v]"),
        ("(a + b + x)^2 - a:b", "Intercept a[q] a[r] b[v] x a[q]:x a[r]:x b[v]:x"),
    ],
)
def test_the_coefficients_are_those_of_r(formula, names):
    assert " ".join(coded(formula)) == names


def test_random_formulas_span_what_rs_model_matrix_does():
    """model_matrices.R drew the formulas, and has the same table and outcome."""
    n, letters = np.arange(90), np.array(list("pqr"))
    columns = {
        "a": letters[n % 3],
        "b": np.where(n // 3 % 2, "v", "u"),
        "d": n // 6 % 2 == 1,
        "e": letters[n // 12 % 3],
    }
    table = pd.DataFrame(columns).assign(x=np.sin(n**2), y=2 + np.cos(n**3 % 97), form="zero", id=n.astype(str))
    outcome, stored = np.sin(n**2 % 31), pd.read_csv(Path(__file__).with_name("model_matrices.csv"))
    assert len(stored) > 250
    for formula, columns, rank, rss in stored.itertuples(index=False):
        ours = coded(formula, table).to_numpy()
        residuals = outcome - ours @ np.linalg.lstsq(ours, outcome)[0]
        assert np.linalg.matrix_rank(ours) == rank <= ours.shape[1] <= columns, formula
        assert residuals @ residuals == pytest.approx(rss, abs=1e-5), formula


@pytest.mark.parametrize(
    "formula, names",
    [
        ("I(x > 3) / b", ["Intercept", "I(x > 3)", "I(x > 3)[false]:b[v]", "I(x > 3):b[v]"]),
        ("I('q' == a)", ["Intercept", "I('q' == a)"]),
        ("A + b + log(X) - a - log(x)", ["Intercept", "b[v]"]),
        ("A + a:x + I(b == 'u') - I(B == 'u')", ["Intercept", "A[q]", "A[r]", "A[p]:x", "A[q]:x", "A[r]:x"]),
    ],
)
def test_a_comparison_is_a_factor_and_a_column_is_the_same_in_any_case(formula, names):
    assert list(coded(formula)) == names


def test_two_columns_of_words_are_compared():
    assert coded("I(a == c)", CELLS.assign(c=list("ppprrr")))["I(a == c)"].tolist() == [1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("model", [{"formula": "(1 | who)"}, {"formula": "(1 | mood:who)"}, {"by": "who"}])
def test_a_choice_without_a_group_is_refused_with_what_to_type(tangle, model):
    table = zp.read(tangle.mentions.assign(who=tangle.mentions["referent"].replace("t", None)))
    with pytest.raises(zp.InputError, match=r"who is empty for \d+ choices.*--where 'who!='"):
        Design.of(zp.Model(**model), table)
    assert "(none)" not in str(Design.of(zp.Model(**model), table.where("who!=")).levels)


@pytest.mark.parametrize(
    "formula, message",
    [
        ("(c0 * c1 * c2 * c3 * c4 | id)", "496 correlations"),
        ("(c0 * c1 * c2 * c3 | id) + (c0 * c1 * c2 * c3 | c9)", "240 correlations"),
        (f"({':'.join(f'c{n}' for n in range(14))} | id)", "200 coefficients"),
        ("(ns(x, 20):poly(x, 6):bs(x, 20) || id)", "200 coefficients"),
    ],
)
def test_group_terms_count_towards_the_limits(formula, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"c{n}": rng.choice(["u", "v"], 400) for n in range(14)})
    with pytest.raises(zp.InputError, match=message):
        coded(formula, table.assign(x=rng.random(400), form="zero", id=np.arange(400).astype(str)))


def test_the_model_without_a_listener_keeps_a_coefficient_whatever_it_is_called(tangle):
    table = tangle.choices[["form", "mood"]].assign(trust=tangle.choices["speed"], decay_sd_x=tangle.choices.index)
    priors = {"trust": "Beta(2, 2)", "decay_sd_x": "Normal(0, 0.2)", "trust_sd_mood": "HalfNormal(0.3)"}
    model = zp.Model(formula="trust + decay_sd_x + (0 + trust | mood)", priors=priors)
    rivals = zp.baselines(table, model.replace(priors=priors | {"rationality": "Normal(0, 1)"}))
    assert rivals["no-listener"].priors == model.priors


def test_an_interaction_alone_gives_each_cell_a_value_of_its_own():
    assert coded("a:b").shape == (6, 6) and np.linalg.matrix_rank(coded("a:b")) == 6


@pytest.mark.parametrize("formula", ["relevel(a, ref='r')", "relevel(a, r)", "C(a, Treatment('R'))", "T(a, 'r')"])
def test_the_reference_level_can_be_chosen(formula):
    assert list(coded(formula)) == ["Intercept", "a[p]", "a[q]"]


def test_transforms_have_their_literal_values():
    found, x = coded("C(a, Sum) + scale(x) + log(x + 1) + I((x - 1)^2 / 2) + I(a == 'q') + factor(x)"), CELLS["x"]
    assert found["a[S.p]"].tolist() == [1, 0, -1] * 2 and found["I(a == 'q')"].tolist() == [0, 1, 0] * 2
    np.testing.assert_allclose(found["scale(x)"], (x - 3.5) / x.std())
    np.testing.assert_allclose(found["log(x + 1)"], np.log1p(x))
    np.testing.assert_allclose(found["I((x - 1)^2 ∕ 2)"], (x - 1) ** 2 / 2)
    assert found["x[6]"].tolist() == [0] * 5 + [1]


# From R 4.5.3: predict(poly(x, 2), c(0, 5, 20)), and the same for splines::bs and splines::ns.
@pytest.mark.parametrize(
    "formula, expected",
    [
        ("poly(x, 2)", [[-0.487792, 0.693310], [-0.101422, -0.295758], [1.057687, 2.439423]]),
        (
            "bs(x, df=5)",
            [
                [-2.648750, 0.279107, -0.005357, 0, 0],
                [0.091429, 0.637143, 0.259524, 0.011905, 0],
                [0, -0.101461, 1.265803, -4.921386, 4.757044],
            ],
        ),
        (
            "ns(x, 3)",
            [[0.103461, -0.272760, 0.169299], [0.041319, 0.587172, -0.357062], [-0.976283, 0.528383, 1.447900]],
        ),
    ],
)
def test_polynomials_and_splines_match_r_on_new_values(formula, expected):
    table = pd.DataFrame({"x": [1, 2, 2.5, 4, 7, 8, 11, 15], "form": "zero"})
    np.testing.assert_allclose(coded(f"0 + {formula}", table, pd.DataFrame({"x": [0, 5, 20]})), expected, atol=1e-6)


def test_a_formulas_value_is_added_to_the_log_cost(tangle):
    model, rows = zp.Model(formula="Role * speed + (1 + speed | mood)"), tangle.choices
    offsets = np.array([[0.3, -0.2], [-0.5, 0.1], [0.0, 0.7]])
    slopes = {"Role[other]": 0.4, "Role[subject]": 1.1, "speed": -0.3, "Role[other]:speed": 0, "Role[subject]:speed": 2}
    own = offsets[pd.factorize(rows["mood"], sort=True)[0]]
    added = 0.4 * (rows["role"] == "other") + (rows["role"] == "subject") * (1.1 + 2 * rows["speed"])
    added += own[:, 0] + (own[:, 1] - 0.3) * rows["speed"]
    found = fast_probabilities(tangle, model, VALUES | slopes | {"offsets_mood": offsets})
    plain = slow_probabilities(tangle, zp.Model(), VALUES)
    np.testing.assert_allclose(np.log(found[:, 0] / found[:, 1]), np.log(plain[:, 0] / plain[:, 1]) + added, atol=1e-4)


def test_a_group_intercept_is_the_same_model_as_by(tangle):
    models = zp.Model(formula="(1 | mood)"), zp.Model(by="mood:cost")
    assert Design.of(models[0], tangle).table == Design.of(models[1], tangle).table


def test_the_formula_takes_the_place_of_a_term_that_it_covers(tangle):
    design = Design.of(zp.Model(preset="extended", formula="role * mood"), tangle)
    assert "object_cost" not in design.table and "after_zero" in design.table and "role[subject]" in design.table
    assert any("object_cost, other_role_cost" in note for note in design.constants.notes)


@pytest.mark.slow
def test_correlated_offsets_have_an_lkj_prior(tangle):
    model = zp.Model(formula="(1 + speed + role | mood)", priors={"correlations": "LKJ(1.5)"})
    design = Design.of(model, tangle)
    table, (grouping,) = design.table, design.table.groupings
    draws = prior_draws(table, 4000, np.random.default_rng(0))
    root = covariance_root(table, grouping, draws)
    spread = np.linalg.norm(root, axis=2)
    np.testing.assert_allclose(spread[:, 2], draws["role[other]_sd_mood"])
    ours = root @ root.mT / spread[:, None] / spread[:, :, None]
    theirs = np.asarray(dist.LKJ(4, 1.5).sample(random.key(0), (4000,)))
    for summary in (lambda x: x[:, 0, 1], lambda x: x[:, 2, 3], np.linalg.det):
        assert stats.ks_2samp(summary(ours), summary(theirs)).pvalue > 0.005

    posterior = labelled(table, draws, design.levels, 1)
    np.testing.assert_allclose(posterior["cor(role[other], role[subject] | mood)"][0], ours[:, 2, 3])
    with in_float64():
        in_numpyro = log_density(sample_parameters, (table,), {}, {name: x[0] for name, x in draws.items()})[0]
    assert float(sum(x[0, 0] for x in log_prior(table, posterior).values())) == pytest.approx(float(in_numpyro))


@pytest.mark.parametrize(
    "formula, message",
    [
        ("mood + sped", "no column 'sped'; did you mean 'speed'?"),
        ("mood - sped", "no column 'sped'"),
        ("speed + I(2 * speed)", "rank deficient at the term I(2 * speed)"),
        ("mood * gap", "rank deficient at the term mood:gap: no choice has mood[tells]:gap[true]"),
        ("same", "the term same cannot be estimated"),
        ("mood + log(speed)", "log(speed) is not a finite number for"),
        ("log(mood)", "where it needs a number"),
        ("distance", "distance is empty for"),
        ("relevel(mood, 'sings')", "has no level 'sings'; it has asks, orders, tells"),
        ("mood + leak + speed", "with the term leak, the formula separates every zero"),
        ("factor(speed)", "too many for a term"),
        ("(1 | mood) + (speed | mood)", "vary by mood twice"),
        ("(1 | mood:role) + (1 | role:mood)", "vary by mood:role twice"),
        ("0 + mood", "cost is the formula's intercept"),
        ("I(speed + 2000)", "lies very far from 0"),
    ],
)
def test_a_term_that_cannot_be_estimated_is_named(tangle, formula, message):
    rows = tangle.mentions
    leak = rows["speed"].abs() + 10 * (rows["form"] == "zero")
    table = rows.assign(same="x", leak=leak, gap=(rows["mood"] != "tells") & (rows["speed"] > 0))
    with pytest.raises(zp.InputError, match=re.escape(message)):
        zp.fit(table, zp.Model(formula=formula))


def test_a_level_without_zeros_gets_a_warning_and_a_sound_formula_none(tangle, recwarn):
    rows = tangle.mentions
    table = zp.read(rows.assign(rare=(rows["form"] != "zero") & (rows.index % 9 == 0)))
    Design.of(zp.Model(formula="mood * role + ns(speed, 3)"), table)
    assert not recwarn.list
    with pytest.warns(match=f"term rare separates the outcome in part: .* {table.choices['rare'].sum()} choices"):
        Design.of(zp.Model(formula="speed + rare + mood"), table)


def test_a_saved_formula_predicts_the_same_and_is_never_run(tangle, fixed_fit, tmp_path):
    fixed = {"scale(speed)": 0.5, "I(speed^2 / 2)": -0.2, "mood[orders]": 1, "mood[tells]": 2}
    fit = fixed_fit(tangle, formula="scale(speed) + I(speed^2 / 2) + mood", fixed=fixed)
    fit.save(path := tmp_path / "fit.nc")
    some = tangle.where("mood=tells", "speed>0")
    found = zp.load(path).predict(some).set_index("id")["p_zero"]
    np.testing.assert_allclose(found, fit.choices.set_index("id").loc[found.index, "p_zero"], 1e-5)
    with pytest.raises(zp.InputError, match=r"'sings' .* a level that the fit has not seen"):
        fit.predict(tangle.mentions.replace("tells", "sings"))

    with h5py.File(path, "r+") as file:
        model = json.loads(file.attrs["model"]) | {"formula": f"open('{tmp_path / 'ran'}', 'w')"}
        file.attrs["model"] = json.dumps(model)
    with pytest.raises(zp.InputError, match="there is no transform open"):
        zp.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_cost_function_reads_the_columns_that_the_model_names(tangle, fixed_fit):
    def mine(choices, cost):
        own = choices.columns
        return cost * jnp.exp(own["speed"]) * jnp.where(own["mood"]["asks"] & own["direct_speech"], 3, 1)

    choices = fixed_fit(tangle, cost_function=mine, columns=["speed", "mood", "direct_speech"]).choices
    expected = np.exp(choices["speed"]) * np.where((choices["mood"] == "asks") & choices["direct_speech"], 3, 1)
    np.testing.assert_allclose(choices["C"], expected)
    with pytest.raises(zp.InputError, match=r"reads 'mood'.*Model\(columns="):
        fixed_fit(tangle, cost_function=mine, columns="speed")


@pytest.mark.parametrize(
    "formula, varying",
    [
        ("role + (1 + role + speed | mood)", "cost role[other] role[subject] speed"),
        ("role + (0 + role | mood)", "offset(role[object]) offset(role[other]) offset(role[subject])"),
        ("relevel(role, 'other') + (role | mood)", "offset(Intercept) offset(role[other]) offset(role[subject])"),
    ],
)
def test_a_groups_offset_is_added_to_a_coefficient_only_if_they_mean_the_same(tangle, formula, varying):
    table = Design.of(zp.Model(formula=formula), tangle).table
    assert " ".join(table.groupings[0].parameters) == varying
    assert all(table.fixed[name] == 0 for name in varying.split() if name.startswith("offset"))
