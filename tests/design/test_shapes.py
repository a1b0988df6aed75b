import jax.numpy as jnp
import numpy as np
import pytest
from beartype.door import is_bearable
from jaxtyping import TypeCheckError, jaxtyped

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.design.grid import Grid


def test_the_tests_catch_rank_promotion_and_wrong_shapes():
    with pytest.raises(ValueError, match="rank_promotion"):
        jnp.ones((3, 1)) * jnp.ones(3)
    with pytest.raises(TypeCheckError):
        Grid(3, [np.zeros((3, 1), int)])


def test_the_choices_have_the_shapes_that_their_fields_declare(tangle):
    design = Design.of(zp.Model(preset="extended", outcome="form", by=["document", "mood"]), tangle)
    choices = design.choices(Approximator(design).coarse().salience)
    with jaxtyped("context"):
        for arrays in (choices, choices.features, choices.histories):
            for name, shape in type(arrays).__annotations__.items():
                assert is_bearable(getattr(arrays, name), shape), name
