"""How the models compare: every sentence is derived from the numbers, and claims no more than they support."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from bayes_zp.design.caveats import WIDE_POPULATION
from bayes_zp.errors import counted
from bayes_zp.evaluation.comparison import FEW_DOCUMENTS, Gap
from bayes_zp.evaluation.refitting import FAILED_CONTROL, control_failure
from bayes_zp.report.parameter_findings import share_of_scores
from bayes_zp.report.study import Study
from bayes_zp.report.wording import percent, series

MOST_NAMED = 4
MOST_MISSES = 0.15
"""Three times the share of classes that a right model would miss."""
JUDGEMENTS = {
    "within noise": "within noise",
    "worse on these texts": "more than noise on these texts, but may not carry over to others",
    "worse": "more than noise",
}


def trust(study: Study) -> list[str]:
    """One sentence if all is well, else one for each fit that failed."""
    diagnostics = {name: fit.diagnostics for name, fit in study.fits.items()}
    failed = [f"{name}. {each.sampler_verdict}" for name, each in diagnostics.items() if not each.trusted]
    if failed := failed + [f"{name}. {doubt}" for name, fit in study.fits.items() if (doubt := control_failure(fit))]:
        return failed
    several = len(diagnostics) > 1
    return [str(study.diagnostics).replace("trusted:", "trusted in every fit:" if several else "trusted:")]


def why_featured(study: Study) -> str:
    if len(study.speakers) == 1:
        return ""
    if study.comparison is None:
        return "Without LOO the models cannot be ranked; the first is shown."
    if study.featured == study.speakers[0]:
        return "It is the speaker that predicts best."
    best = study.speakers[0]
    kinds = ["passed their diagnostics"] * (study.fit.diagnostics.trusted and not study.fits[best].diagnostics.trusted)
    kinds += ["have no listener that fails to beat its control"] * (
        study.fails_its_control(best) and not study.fails_its_control(study.featured)
    )
    among = f"Of the speakers that {series(kinds)}, it is" if kinds else "It is"
    return f"{among} the simplest that predicts as well as the best, within noise."


def nats(gap: Gap) -> str:
    return f"{abs(gap.size):,.1f} ± {gap.error:,.1f} nats"


def _ranking(best: str, gaps: dict[str, Gap]) -> str:
    """`best` against rivals that each fall short of it by a gap."""

    def having(verdict: str) -> list[str]:
        return [f"{name} ({nats(gap)} behind)" for name, gap in gaps.items() if gap.verdict == verdict]

    if close := having("within noise"):
        sentences = [f"The highest score goes to {best}, but the data cannot tell it from {series(close)}."]
    else:
        sentences = [f"The best predictions come from {best}."]
    if worse := having("worse"):
        sentences += [f"It beats {series(worse)} by more than noise."]
    if here := having("worse on these texts"):
        sentences += [f"On these texts it beats {series(here)}. Whether it would on others, these cannot show."]
    return " ".join(sentences)


def _listener(study: Study, name: str, counts: str | None) -> str:
    """What a fit's scores add. Only the gain over its control shows that they know anything about referents."""
    fit, control = study.fits[name], study.gain_over_control(name)

    def against(gap: Gap, rival: str) -> str:
        return (
            f"{'gains' if gap.size >= 0 else 'loses'} {nats(gap)} against {rival}, which is {JUDGEMENTS[gap.verdict]}."
        )

    sentences, listener = [], f"The {fit.listener} listener"
    if counts:
        rival = "counting mentions" if fit.corpus.has_chains else "the formula alone"
        sentences += [f"{listener} {against(study.gap(name, counts), rival)}"]
    if control:
        rival = "a control that has only its mean score at each distance and role"
        sentences += [f"{'It' if counts else listener} {against(control, rival)}"]
        if control.size < 0 or control.verdict == "within noise":
            sentences += ["So the data do not show that its knowledge of referents helps."]
        if folded := study.gain_over_control(name, "kfold_elpd"):
            sentences += [f"On held-out documents it {against(folded, 'the control')}"]
            sentences += ["Its scores were not made again for each fold."] * (fit.listener == "neural")
        sentences += [FAILED_CONTROL] if control_failure(fit) else []
    else:
        sentences += ["No control was fitted, and scores that know nothing of referents can gain too."]
    sentences += share_of_scores(fit)
    if failed := [each for each in (name, counts) if each and not study.fits[each].diagnostics.trusted]:
        sentences += [f"Do not trust this: {series(failed)} failed the diagnostics."]
    return " ".join(sentences)


def _from_table(study: Study, table: pd.DataFrame, prefix: str = "") -> str:
    columns = [prefix + name for name in ("elpd_diff", "dse", "dse_clustered", "verdict")]
    ranked = table[columns].dropna(subset=columns[0]).sort_values(columns[0], ascending=False, kind="stable")
    gaps = {str(name): Gap(*row) for name, *row in ranked.itertuples()}
    best = next(name for name, gap in gaps.items() if gap.verdict == "best")
    gaps = {study.label(name): gap for name, gap in gaps.items() if name != best}
    loss = f"Its log loss is {table.loc[best, f'{prefix}log_loss']:.3f} a choice."
    return f"{_ranking(study.label(best), gaps)} {loss}" if gaps else f"Only {best} was scored this way. {loss}"


def comparison_findings(study: Study) -> Iterator[tuple[str, str]]:
    table = study.comparison
    if table is None:
        return
    covered = {study.featured}
    for trait in ("cost function", "salience"):
        if len(names := study.varying(trait)) > 1:
            (best, winner), *rivals = (
                (value + study.label(name).removeprefix(name), name) for value, name in names.items()
            )
            covered |= {*names.values()}
            yield trait.capitalize(), _ranking(best, {value: study.gap(name, winner) for value, name in rivals})
    listeners = study.varying("listener")
    if counts := listeners.pop("counts", None):
        covered |= {counts, *listeners.values()}
    for name in listeners.values():
        if counts or study.gain_over_control(name):
            yield f"{study.fits[name].listener.capitalize()} listener", _listener(study, name, counts)

    best = study.speakers[0]
    contenders = [name for name in table.index if name not in study.speakers or name == best]
    if len(contenders) > 1:
        yield "Against the rivals", _from_table(study, table.loc[contenders])
    if not covered.issuperset(study.speakers):
        gaps, best = {study.label(name): study.gap(name, best) for name in study.speakers[1:]}, study.label(best)
        close = sum(gap.verdict == "within noise" for gap in gaps.values())
        brief = f"The highest score goes to {best}, with {close} of the other {len(gaps)} within noise of it."
        yield "All speakers", _ranking(best, gaps) if len(gaps) <= MOST_NAMED else brief
    if "kfold_elpd" in table:
        held_out = "Whole documents" if study.has_documents else "Folds of tokens"
        yield "On unseen texts", f"{held_out} were held out. {_from_table(study, table, 'kfold_')}"
    row, rate = table.loc[study.featured], (study.choices["form"] == "zero").mean()
    guesses = f"the drop rate alone gives {_entropy(rate):.3f}"
    if study.grouping:
        own = np.average(_entropy(study.drop_rates["mean"]), weights=study.drop_rates["size"])
        guesses += f", or {own:.3f} with a rate for each {study.effects_by}"
    yield (
        "How well",
        f"For a held-out choice, {study.featured} has a log loss of {row['log_loss']:.3f}; {guesses}. "
        f"Balanced accuracy is {percent(row['balanced_accuracy'])} (chance is 50%).",
    )


def _entropy(rate: Any) -> Any:
    return entr(rate) + entr(1 - rate)


def _misses(checks: pd.DataFrame) -> pd.Series:
    """For each class of choices. The rate of all of them is fitted, so it tests nothing."""
    checks = checks[checks["by"] != "all"]
    return (checks["observed"] < checks["lower"]) | (checks["observed"] > checks["upper"])


def misfit(checks: pd.DataFrame, within: str | None = None) -> str:
    """`within` is the column by whose groups the checks were made, if they were."""
    checks = checks[checks["by"] != "all"].reset_index(drop=True)
    outside = checks[_misses(checks)]
    if checks.empty:
        return "The model has no columns by which to check it."
    lead = f"Of {len(checks)} classes of choices by {series(checks['by'].unique())}"
    lead += f" within each {within}," if within else ","
    if outside.empty:
        return f"{lead} none has a drop rate outside the model's 95% predictive interval."
    width = (outside["upper"] - outside["lower"]).clip(lower=1 / outside["choices"])
    worst = outside.loc[((outside["observed"] - outside["predicted"]).abs() / width).idxmax()]
    place = f" in {worst['within']}" if within else ""
    return (
        f"{lead} {len(outside)} {'has' if len(outside) == 1 else 'have'} a drop rate outside the model's 95% "
        f"predictive interval; chance alone would give about {0.05 * len(checks):.1f}. The clearest miss is "
        f"{worst['by']} “{worst['group']}”{place}: {percent(worst['observed'])} observed, "
        f"{percent(worst['predicted'])} predicted."
    )


def cautions(study: Study) -> list[str]:
    of_others = [note for name in study.speakers for note in study.fits[name].constants.notes]
    notes = list(dict.fromkeys([*study.fit.notes, *of_others]))
    if study.robustness is not None:  # the first answers then say what the population does
        notes = [note for note in notes if not note.startswith(WIDE_POPULATION)]
    notes += [
        f"{name}. {fit.diagnostics.loo_verdict}" for name, fit in study.fits.items() if fit.diagnostics.unreliable_loo
    ]
    if (checks := study.checks_by_group) is not None and _misses(checks).mean() > MOST_MISSES:
        by = study.checked_by
        advice = (
            "A group's effects may differ from those of a fit to it alone, since the groups share some parameters."
            if study.grouping
            else f"One set of parameters does not suit them all; --by {by} gives each its own."
        )
        notes += [f"The model misses many drop rates within each {by} (see Checks). {advice}"]
    count = study.documents.max() + 1
    if len(study.fits) > 1 and count < FEW_DOCUMENTS:
        notes += [f"With {counted(count, 'document')}, the data cannot show whether a gap holds for other texts."]
    if len(study.fits) > 1 and not study.has_documents:
        notes += ["The comparison takes tokens to be independent. To cluster them, give --column document=speaker."]
    return notes
