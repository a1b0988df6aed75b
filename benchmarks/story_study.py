"""The study of the marked stories, as docs/study.md gives it.

python benchmarks/story_study.py MARKED OUT [parameters] [drafts] [cues] [neural]

MARKED is what stories/assemble.py wrote. OUT keeps the fits, and for `neural` has the scores of story_halves.py.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import measure
from study_fits import fit_once, gain, worst_diagnostics

import bayes_zp as zp
from bayes_zp.corpus.readers.marked import corpus_of
from bayes_zp.corpus.readers.marks import read_stories

COSTS = ("global", "local", "power", "exponential", "centering")
OURS = "novels,retellings"
marked, out = map(Path, sys.argv[1:3])
stories, fits = read_stories(sorted(marked.glob("*/*.marked"))), {}
corpus = corpus_of(stories)


def fitted(name, corpus, cost="global", **settings):
    fits[name] = fit_once(out / "fits", name, corpus, zp.Model(cost_function=cost), **settings)
    return fits[name]


def posterior(name, fit):
    draws, zeros = fit.to_frame(), fit.choices["form"] == "zero"
    estimates = (
        "{} {:.2f} ({:.2f} to {:.2f})".format(each, *np.quantile(draws[each], [0.5, 0.025, 0.975]))
        for each in ("dropping_ratio", "decay", "cost")
    )
    print(f"{name}: {len(zeros):,} choices, {zeros.mean():.1%} zeros;", ", ".join(estimates), flush=True)


def parameters():
    by_people = corpus.where(f"genre!={OURS}")
    for name, part in (("all", corpus), ("people", by_people)):
        own = {cost: fitted(f"{name}-{cost}", part, cost) for cost in COSTS}
        for cost, fit in own.items():
            posterior(f"{name}, {cost}", fit)
        print(
            zp.compare(own)[["model", "elpd", "elpd_diff", "dse", "dse_clustered", "verdict", "log_loss"]]
            .round(3)
            .to_string()
        )
    posterior("written by a model", fitted("ours", corpus.where(f"genre={OURS}"), loo=False))
    later = corpus.where("first_mention=false", "form=zero,pronoun")
    posterior("later mentions, zero against pronoun", fitted("pronouns", later, loo=False))


def drafts():
    """ZPR² drafts in a process of its own, as it does for a user."""
    tests, (text, draft) = [each for each in stories if each.split == "test"], (out / "test.txt", out / "test.marked")
    if not draft.exists():
        text.write_text("\n[doc]\n".join(each.text for each in tests), "utf-8")
        draft.write_text(measure("-m", "zpr2", "annotate", text, "--marked").output, "utf-8")
    for name, part in (("labels", corpus_of(tests)), ("drafts", zp.read(draft))):
        own = {cost: fitted(f"{name}-{cost}", part, cost) for cost in COSTS}
        posterior(name, own["global"])
        print(zp.compare(own)[["model", "elpd_diff", "dse_clustered", "log_loss"]].round(3).to_string())


def listener(name, part, kind, scores=None):
    counts = fitted(f"{name}-global", part).choices
    fit = fitted(f"{name}-{kind}", part, listener=kind, scores=scores, control=True, refits=0)
    found, heard = fit.choices, fit.choices["score"][counts["form"] == "zero"]
    over, documents = found["elpd"] - found["elpd_control"], counts["document"]
    by_people = ~part.choices["genre"].isin(OURS.split(",")).to_numpy()
    posterior(f"{name}, {kind}", fit)
    print(f"  log loss at true zeros {-np.log(heard[heard > 0]).mean():.3f}, {(heard > 0).mean():.1%} in reach")
    print(f"  over the counts: {gain(found['elpd'] - counts['elpd'], documents)}")
    print(f"  over its control: {gain(over, documents)}, trusted: {fit.about['control']['trusted']}")
    print(f"  the same in people's texts: {gain(over[by_people], documents[by_people])}")
    return found


def cues():
    listener("all", corpus, "cues")


def neural():
    """Beside the cues, on the stories that were scored."""
    scores = pd.read_csv(out / "scores.csv")
    scored = set(corpus.choices.loc[corpus.choices["id"].isin(scores["id"]), "document"])
    part = corpus_of([each for each in stories if each.name in scored])
    by_cues, by_network = listener("scored", part, "cues"), listener("scored", part, "neural", scores)
    print(f"neural over cues: {gain(by_network['elpd'] - by_cues['elpd'], by_cues['document'])}")


print(replace(corpus, name="marked stories"))
for part in (parameters, drafts, cues, neural):
    if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
        part()
print(worst_diagnostics(fits))
