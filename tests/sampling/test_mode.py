import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.design.design import Design
from bayes_zp.evaluation.refitting import problem_of
from bayes_zp.sampling.devices import in_float64
from bayes_zp.sampling.mode import whiten_at_mode
from bayes_zp.sampling.sharing import Program
from bayes_zp.settings import completed


def design_of(corpus, **arguments):
    return Design.of(zp.Model(**arguments), corpus, pd.Series(0.5, corpus.choices["id"]))


def test_the_highest_mode_is_found_though_the_priors_medians_lead_to_another(sample):
    def two_peaks(choices, salience, decay, trust):
        near, far = (jnp.exp(-8 * (jnp.log(decay) - peak) ** 2) for peak in (0, 2.2))
        return -4 + 2 * near + 3 * far + 0 * trust * choices.score * salience.own

    design = design_of(sample, speaker=two_peaks, priors={"trust": "Beta(2, 2)"})
    problem = problem_of(design, completed())
    with in_float64():
        program = Program(design.table, problem.target)
        whitening, _ = whiten_at_mode(program, problem.source.coarse().arrays, problem.multimodal)
    assert dict(zip(design.table.priors, whitening.centre, strict=True))["decay"] == pytest.approx(2.2, abs=0.1)


def test_the_saliences_spreads_are_narrower_beside_scores(tangle):
    tables = Design.of(zp.Model(by="mood"), tangle).table, design_of(tangle, by="mood").table
    names = ("dropping_ratio", "decay", "smoothing", "cost")
    scales = [[table.priors[f"{name}_sd_mood"].arguments[0] for name in names] for table in tables]
    np.testing.assert_equal(scales, [[1, 1, 0.5, 1], [0.5, 0.5, 0.5, 1]])


def squared(choices, salience, cost, root):
    return jnp.log(cost) + root**2 * jnp.log(salience.own)


def test_a_peak_that_no_chain_reaches_is_named_unless_the_prior_rules_it_out(sample):
    with pytest.warns(zp.UntrustedFitWarning, match=r"another peak, about as high, where root is -1\."):
        fit = zp.fit(sample, zp.Model(speaker=squared, priors={"root": "Normal(0.1, 1)"}), loo=False)
    assert fit.posterior["root"].min() > 0 and fit.diagnostics.r_hat < 1.02
    assert zp.fit(sample, zp.Model(speaker=squared, priors={"root": "Normal(1, 0.4)"}), loo=False).diagnostics.trusted
