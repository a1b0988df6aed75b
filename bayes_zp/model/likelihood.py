"""The likelihood. The NumPyro model, the sampler, LOO, prediction, simulation and `to_arviz` all get it from here."""

import jax.numpy as jnp
import numpyro.distributions as dist

from bayes_zp.deferred import Array


class ChoiceRule(dist.CategoricalProbs):
    """Each option is chosen in proportion to its weight. A choice that is not `observed` has the likelihood 1."""

    pytree_data_fields = ("weights", "observed")

    def __init__(self, weights: list[Array], observed: Array) -> None:
        *self.weights, self.observed = jnp.broadcast_arrays(*weights, observed)
        shares = [self.probability(option) for option in range(len(weights))]
        super().__init__(jnp.stack(shares, axis=-1), validate_args=False)

    def probability(self, option: Array) -> Array:
        chosen = self.weights[-1]
        for index, weight in enumerate(self.weights[:-1]):
            chosen = jnp.where(option == index, weight, chosen)
        return chosen / sum(self.weights)

    def likelihood(self, option: Array) -> Array:
        return jnp.where(self.observed, self.probability(option), 1.0)

    def log_prob(self, value: Array) -> Array:
        return jnp.log(self.likelihood(value))
