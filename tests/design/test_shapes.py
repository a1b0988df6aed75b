import jax.numpy as jnp
import numpy as np
import pytest
from beartype.door import is_bearable
from jaxtyping import TypeCheckError, jaxtyped

import bayes_zp as zp
from bayes_zp.design.approximation import Approximator, fewest_distances
from bayes_zp.design.design import Design


def test_the_tests_catch_rank_promotion_and_wrong_shapes():
    with pytest.raises(ValueError, match="rank_promotion"):
        jnp.ones((3, 1)) * jnp.ones(3)
    with pytest.raises(TypeCheckError):
        fewest_distances(np.ones(3), 1e-3)


def test_the_choices_have_the_shapes_that_their_fields_declare(tangle):
    design = Design.of(zp.Model(preset="extended", outcome="form", by=["document", "mood"]), tangle)
    choices = Approximator(design).coarse().arrays
    with jaxtyped("context"):
        for arrays in (choices, choices.choices, choices.matrix, choices.histories):
            for name, shape in type(arrays).__annotations__.items():
                assert is_bearable(getattr(arrays, name), shape), name
