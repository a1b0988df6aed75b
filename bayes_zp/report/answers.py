"""The report's first screen: what was asked, what was found, and how sure that is."""

from collections.abc import Iterator

import pandas as pd

from bayes_zp.evaluation.robustness import UNKNOWN
from bayes_zp.report.effect_findings import effect_findings
from bayes_zp.report.findings import JUDGEMENTS, nats
from bayes_zp.report.parameter_findings import prior_allows, side
from bayes_zp.report.study import Study
from bayes_zp.report.wording import counted, estimate, series, some

MOST_NAMED = 3


def introduction(study: Study) -> str:
    corpus, zero = study.fit.corpus, study.choices["form"] == "zero"
    documents = f"{counted(study.documents.max() + 1, 'document')} of " * study.has_documents
    return (
        f"Speakers left the pronoun out (a zero) in {zero.sum():,} of {counted(len(zero), 'choice')}, or "
        f"{zero.mean():.1%}, in {documents}{corpus.name}"
        f"{' where ' + ' and '.join(corpus.conditions) if corpus.conditions else ''}. What makes a zero likelier?"
    )


def sureness(study: Study) -> str:
    failed = [name for name, fit in study.fits.items() if not fit.diagnostics.trusted]
    if study.featured in failed:
        return f"Do not trust these answers: the sampler failed its diagnostics for {study.featured}, their source."
    source = f"The numbers are from {study.featured}, with 95% intervals in brackets."
    if failed:
        return f"{source} Its sampler passed its diagnostics; that of {some(failed, MOST_NAMED)} did not."
    return (
        f"{source} The sampler passed its diagnostics." if study.fit.table.priors else f"{source} Nothing was inferred."
    )


def answers(study: Study) -> Iterator[tuple[str, str]]:
    corpus = study.fit.corpus
    yield from effect_findings(*study.effects, corpus.unit if corpus.has_chains else None)
    if "rationality" in study.fit.table:
        yield "Being understood", _listener(study)
    if study.comparison is not None and len(study.comparison) > 1:
        yield "Best model", _models(study, study.comparison)
    if study.robustness is not None:
        yield "Other populations", _robustness(study.robustness)


def _listener(study: Study) -> str:
    fit = study.fit
    if fit.table.fixed.get("rationality") == 0:
        return "This model has no listener."
    sentences = []
    if "rationality" in fit.table.priors and prior_allows(fit, "rationality", 0):
        draws = fit.posterior["rationality"].to_numpy()
        verdict = {
            "below": "It matters: a zero is likelier where the listener would understand it.",
            "within": "The data do not show that it matters.",
            "above": "Against the theory, a zero is less likely where the listener would understand it.",
        }[side(draws, 0)]
        sentences += [f"{verdict} Its weight, the rationality, is {estimate(draws)}."]
    if (rival := study.without_listener) and study.comparison is not None:
        gap = study.gap(study.featured, rival)
        sentences += [
            f"The model {'gains' if gap.size >= 0 else 'loses'} {nats(gap)} of log score against {study.label(rival)}, "
            f"which is {JUDGEMENTS[gap.verdict]}."
        ]
    return " ".join(sentences) or "Not tested: this model assumes that it matters. To test that, add --baselines."


def _models(study: Study, table: pd.DataFrame) -> str:
    best = table.index[0]
    close = [study.label(name) for name in table.index[table["verdict"] == "within noise"]]
    if close:
        text = f"{study.label(best)} predicts best, but the data cannot tell it from {some(close, MOST_NAMED)}."
    else:
        here = " on these texts" * int((table["verdict"] == "worse on these texts").any())
        text = f"{study.label(best)} predicts better than every other model{here}, by more than noise."
    return text + " Some of the scores behind this are unreliable." * int((table["unreliable_loo"] > 0).any())


def _robustness(table: pd.DataFrame) -> str:
    table = table[table["holds"].notna() & (table["conclusion"] != UNKNOWN)]
    sides = table[table["conclusion"] != "unclear"].groupby("parameter", sort=False)
    reversing = [str(name) for name, rows in sides if rows["conclusion"].nunique() > 1]
    holding = sum(rows["holds"].all() for _, rows in sides)
    text = f"Of {counted(len(sides), 'conclusion')}, {holding} held with other choices and with wider priors."
    text += f" It reverses for {series(reversing)}." if reversing else ""
    return text + " Some of those fits failed their diagnostics." * (not table["trusted"].all())
