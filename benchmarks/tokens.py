"""Writes Multi-CAST's given referents as a token table: the input of benchmarks/tokens.R, and of a test that compares.

python benchmarks/tokens.py CORPUS tokens.csv
"""

import sys

import pandas as pd

import bayes_zp as zp

FORMULA = "role * animacy + log(distance + 1) + (1 + role | language)"
PRIORS = {"coefficients": "Normal(0, 2.5)", "spreads": "HalfNormal(1)", "correlations": "LKJ(2)"}


def tokens_of(corpus: zp.Corpus) -> pd.DataFrame:
    choices = corpus.where("first_mention=false", "role=subject,object").choices
    human = choices["animacy"].replace("anthropomorphic", "human")
    return choices[["form", "role", "distance", "language"]].assign(animacy=human)


if __name__ == "__main__":
    tokens_of(zp.read(sys.argv[1])).to_csv(sys.argv[2], index=False)
