"""A continuation experiment whose prompted trials follow a known model. It makes the bundled example.

python benchmarks/simulated_trials.py
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_zp.experiments.trials import SAMPLE

REFERENTS, FORMS = ["subject", "object"], ["zero", "pronoun", "name"]
NEXT_MENTION = {"subject-biased": [1.2, 0], "object-biased": [-1.2, 0]}
PRODUCTION = [[1, 0.7, 0], [-1.3, -0.2, 0]]


def simulated_trials(model: str, items: int = 12, writers: int = 36, seed: int = 0) -> pd.DataFrame:
    """Each writer sees each item once, in one condition and with one prompt."""
    rng, rows = np.random.default_rng(seed), []
    by_item, by_writer = rng.normal(0, 0.4, (items, 2)), rng.normal(0, 0.3, (writers, 3))
    versions = list(product(NEXT_MENTION, ["free", "zero", "pronoun"]))
    for writer, item in product(range(writers), range(items)):
        verb, prompt = versions[(writer + item) % len(versions)]
        next_mention, production = (
            softmax(NEXT_MENTION[verb] + by_item[item]),
            softmax(PRODUCTION + by_writer[writer], 1),
        )
        if prompt == "free":
            referent = rng.choice(2, p=next_mention)
            form = rng.choice(FORMS, p=production[referent])
        else:
            form, of_form = prompt, production[:, FORMS.index(prompt)]
            weights = {"bayesian": of_form * next_mention, "expectancy": next_mention, "mirror": of_form}[model]
            referent = rng.choice(2, p=weights / weights.sum())
        rows.append((f"simulated{writer + 1}", item + 1, verb, prompt, REFERENTS[referent], form))
    return pd.DataFrame(rows, columns=["writer", "item", "verb", "prompt", "referent", "form"])


if __name__ == "__main__":
    simulated_trials("bayesian").to_csv(SAMPLE, index=False, lineterminator="\n")
