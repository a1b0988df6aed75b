import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.results.resolution import NEW, accuracy


def story(meant):
    rows = [(1, "fox", "name", False), (2, "me", "pronoun", True), (3, meant, "zero", meant == "me")]
    return zp.read(pd.DataFrame(rows, columns=["sentence", "referent", "form", "participant"]).assign(document="a"))


def test_eq_1_by_hand(fixed_fit):
    fox, me, nobody = 0.05 + np.exp(-2), 0.05 + np.exp(-1), 0.05
    listener = np.array(
        [me / (me + nobody + 0.5 * fox), 0.5 * fox / (0.5 * fox + me + 0.5 * nobody), 0.025 / (0.025 + me + 0.5 * fox)]
    )
    joint = 2 * listener / (2 * listener + 1) * np.array([me, fox, nobody])
    resolved = fixed_fit(story("fox")).resolve(story("fox"))
    assert resolved["candidate"].tolist() == ["me", "fox", NEW]
    np.testing.assert_allclose(resolved["probability"], joint / joint.sum(), 1e-6)
    assert accuracy(resolved) == 0


def test_the_true_referent_does_not_show(fixed_fit):
    fit = fixed_fit(story("fox"), terms="participant", fixed={"participant_cost": 3})
    one, other = fit.resolve(story("fox")), fit.resolve(story("me"))
    assert one["probability"].tolist() == pytest.approx(other["probability"].tolist())
    assert (accuracy(one), accuracy(other)) == (0, 1)
