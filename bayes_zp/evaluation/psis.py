"""Pareto-smoothed importance sampling LOO (Vehtari et al. 2024), for a block of choices at once.

ArviZ fits one choice at a time and wants the whole log-likelihood in memory; the tests hold this to its results.
"""

import math

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from bayes_zp.results.prediction import Block, Columns

PRODUCT_TERMS = 8


def fit_pareto(excess: Float[np.ndarray, "choices tail"]) -> tuple[np.ndarray, np.ndarray]:
    """Zhang and Stephens' (2009) shape and scale for each sorted row, with the shape shrunk a little towards 0.5."""
    size = excess.shape[1]
    points = 30 + int(size**0.5)
    quartile, largest = excess[:, [int(size / 4 + 0.5) - 1]], excess[:, -1:]
    thetas = 1 / largest + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    # A logarithm takes longer than all the rest, so take one of each product of several terms.
    parts = np.split(np.pad(excess, ((0, 0), (0, -size % PRODUCT_TERMS))).T[:, :, None], PRODUCT_TERMS)
    shapes = np.log(math.prod(1 - thetas * part for part in parts)).sum(0) / size
    theta = (thetas * softmax(size * (np.log(-thetas / shapes) - shapes - 1), axis=1)).sum(1)
    shape = np.log1p(-theta[:, None] * excess).mean(1)
    return (size * shape + 5) / (size + 10), -shape / theta


def smoothed_weights(
    likelihood: Float[np.ndarray, "choices draws"], efficiency: float
) -> tuple[np.ndarray, np.ndarray]:
    """1 / likelihood with its largest values smoothed, and Pareto k, which is NaN where no tail can be fitted."""
    weights, draws = 1 / np.maximum(likelihood, 1e-300), likelihood.shape[1]
    size = int(3 * (draws / efficiency) ** 0.5 if draws * efficiency > 225 else draws / 5)
    if size < 5:
        return weights, np.full(len(weights), np.nan)
    top = np.argpartition(weights, -size - 1, axis=1)[:, -size - 1 :]
    top = np.take_along_axis(top, np.argsort(np.take_along_axis(weights, top, 1), axis=1), 1)
    cutoff, tail = np.split(np.take_along_axis(weights, top, 1), [1], axis=1)
    with np.errstate(all="ignore"):
        shape, scale = (each[:, None] for each in fit_pareto(tail - cutoff))
        quantiles = cutoff + scale * np.expm1(-shape * np.log1p(-(np.arange(size) + 0.5) / size)) / shape
    np.put_along_axis(
        weights, top[:, 1:], np.where(np.isfinite(quantiles), np.minimum(quantiles, tail[:, -1:]), tail), 1
    )
    return weights, shape[:, 0]


def loo(block: Block, efficiency: float) -> Columns:
    """`efficiency` is the effective sample size per draw."""
    weights, shape = smoothed_weights(block.p_used, efficiency)
    totals = weights.sum(1)
    # If no draw changes a choice's likelihood, there is no tail to fit, and its LOO score is exact.
    shape[np.ptp(block.p_used, axis=1) <= 1e-9 * block.p_used[:, 0]] = 0
    with np.errstate(divide="ignore"):
        elpd = np.log(np.einsum("cd,cd->c", weights, block.p_binary) / totals)
        columns = {"elpd": elpd, "pareto_k": shape}
        if block.p_overt:
            columns["elpd_form"] = np.log(np.einsum("cd,cd->c", weights, block.p_used) / totals)
    return columns
