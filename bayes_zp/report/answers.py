"""The report's first screen: what was asked, what was found, and how sure that is."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from bayes_zp.errors import counted
from bayes_zp.evaluation.comparison import Gap
from bayes_zp.evaluation.refitting import control_failure
from bayes_zp.evaluation.robustness import AS_FITTED, PRONOUNS_ONLY, UNKNOWN, WIDER_PRIORS
from bayes_zp.model.functions import name_of
from bayes_zp.report.effect_findings import effect_findings, largest
from bayes_zp.report.findings import nats
from bayes_zp.report.parameter_findings import main_titles, parameter_findings, prior_allows, side
from bayes_zp.report.robustness_findings import change, in_usual_population, robustness_findings, usual_variant
from bayes_zp.report.study import Study, traits
from bayes_zp.report.wording import estimate, percent, series, some
from bayes_zp.results.effects import contrast_name

MOST_NAMED = 3


def introduction(study: Study) -> str:
    corpus, zero = study.fit.corpus, study.choices["form"] == "zero"
    documents = f"{counted(study.documents.max() + 1, 'document')} of " * study.has_documents
    spread = ""
    if study.grouping:
        rates = study.drop_rates["mean"]
        ends = " to ".join(f"{percent(rates[group])} ({group})" for group in (rates.idxmin(), rates.idxmax()))
        spread = f" Among {counted(len(rates), 'group')} by {study.effects_by}, that runs from {ends}."
    return (
        f"In {documents}{corpus.name}, {percent(zero.mean())} of {_population(study)}"
        f"{' where ' + ' and '.join(corpus.conditions) if corpus.conditions else ''} are left unsaid (zeros).{spread}"
    )


def _population(study: Study) -> str:
    choices, forms = study.choices, {*study.choices["form"]}
    if not study.fit.corpus.has_chains:
        return counted(len(choices), "token")
    roles = [f"{role}s" for role in ("subject", "object") if (choices["role"] == role).any()]
    named = series(roles) if choices["role"].isin(["subject", "object"]).all() else "mentions"
    included = ["first mentions"] * int(choices["first_mention"].any())
    included += ["full noun phrases"] * (bool(forms & {"name", "description"}) or forms >= {"pronoun", "overt"})
    return f"{len(choices):,} {named}" + (f" (with {series(included)})" if included else "")


def sureness(study: Study) -> str:
    failed = [name for name, fit in study.fits.items() if not fit.diagnostics.trusted]
    failed += [f"the control of {name}" for name in study.failed_controls]
    if study.featured in failed:
        return f"Do not trust these answers: the sampler failed its diagnostics for {study.featured}, their source."
    source = f"The numbers are from the model {study.featured}, with 95% intervals in brackets."
    if failed:
        return f"{source} Its sampler passed its diagnostics; that of {some(failed, MOST_NAMED)} did not."
    return (
        f"{source} The sampler passed its diagnostics." if study.fit.table.priors else f"{source} Nothing was inferred."
    )


def answers(study: Study) -> Iterator[tuple[str, str]]:
    fit, usual = study.fit, usual_variant(study.robustness)
    # Beside other scores, the counts' parameters mean something else.
    alike = {name: study.fits[name] for name in study.speakers if study.fits[name].listener == fit.listener}
    found = dict(parameter_findings(fit, alike))
    for row in usual.filter(["dropping_ratio"], axis=0).itertuples():
        found["Dropping ratio"] += f" In a narrower population the answer {change(row)}: see below." * bool(change(row))
    if callable(fit.model.speaker):
        meaning = fit.model.equations["speaker"].meaning
        yield (
            "Speaker",
            f"These figures are for your own speaker, {name_of(fit.model.speaker)}{f': {meaning}' * bool(meaning)}.",
        )
    yield from ((title, found[title]) for title in main_titles(fit) if title in found)
    if "cost_function" in fit.model.equations:
        yield "Cost function", _cost_functions(study)

    # Scores that do not beat their control are no finding, however large their effect looks.
    idle = ["score"] * study.fails_its_control(study.featured)
    overall, by_group = (each[~each["of"].isin(idle)] for each in study.effects)
    if len(usual):
        widest = overall.sort_values("difference", key=abs, ascending=False).drop_duplicates("of")
        rows = pd.concat([largest(overall), widest]).drop_duplicates("of").itertuples()
        shown = [contrast_name(row.of, row.level, row.against) for row in rows]
        title = "Zero against pronoun" if usual["variant"].iloc[0] == PRONOUNS_ONLY else "Later mentions"
        yield title, in_usual_population(usual, shown)
    unit = fit.corpus.unit if fit.corpus.has_chains else None
    yield from effect_findings(overall, by_group, study.interactions, study.effects_by, unit, "score" in fit.estimates)
    if verdicts := list(_scored_listeners(study)):
        yield "Listeners", " ".join(verdicts)
    if "rationality" in fit.table:
        yield "Being understood", _listener(study)
    if study.comparison is not None and len(study.comparison) > max(len(study.varying("cost function")), 1):
        yield "Best model", _models(study, study.comparison)
    if study.robustness is not None and has_every_variant(study.robustness):
        yield "Other populations", _robustness(study.robustness)


def has_every_variant(table: pd.DataFrame) -> bool:
    return WIDER_PRIORS in {*table["variant"]}


def in_brief(study: Study) -> str:
    """The same for the terminal, with the robustness findings in full. A warning against the numbers precedes them."""
    findings = list(answers(study))
    if study.robustness is not None and has_every_variant(study.robustness):
        findings += robustness_findings(study.robustness)
    lines = [introduction(study), *(f"{title}: {text}" for title, text in findings)]
    lines.insert(len(lines) if study.fit.diagnostics.trusted else 0, sureness(study))
    return "\n".join(textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False) for line in lines)


def _cost_functions(study: Study) -> str:
    names, own = study.varying("cost function"), traits(study.fit)["cost function"]

    def described(cost: str, name: str) -> str:
        failed = "; it failed its diagnostics" * (not study.fits[name].diagnostics.trusted)
        return (
            f"{cost} ({study.fits[name].model.equations['cost_function'].meaning or 'a function of your own'}{failed})"
        )

    if len(names) < 2 or study.comparison is None:
        others = {traits(study.fits[name])["cost function"] for name in study.speakers} - {own}
        why = "The others that were fitted cannot be set against it." if others else "No other was fitted."
        return f"These figures are for {described(own, study.featured)}. {why}"
    (best, winner), *rivals = names.items()
    gaps = {cost: study.gap(name, winner) for cost, name in rivals}
    close = [cost for cost, gap in gaps.items() if gap.verdict == "within noise"]
    here = " on these texts" * any(gap.verdict == "worse on these texts" for gap in gaps.values())
    verdict = f"but the data cannot tell it from {series(close)}" if close else f"by more than noise{here}"
    behind = "; ".join(f"{described(cost, names[cost])} by {nats(gap)}" for cost, gap in gaps.items())
    source = f" The figures above are for {own}, the simplest of those." * (own != best and own in close)
    return f"The best is {described(best, winner)}, {verdict}.{source} Behind {best} are {behind}."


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
            f"With its listener the model predicts {_as_well(gap)} {study.label(rival)}, which has none "
            f"(the gap between the two is {nats(gap)})."
        ]
        if fit.corpus.has_chains and gap.size > 0 and gap.verdict != "within noise":
            sentences += ["That may only show that recent mention matters, which the listener also tracks."]
    return " ".join(sentences) or "Not tested: this model assumes that it matters. To test that, add --baselines."


def _as_well(gap: Gap) -> str:
    if gap.verdict == "within noise":
        return "about as well as"
    return f"{'better' if gap.size > 0 else 'worse'}{' on these texts' * (gap.verdict != 'worse')} than"


def _scored_listeners(study: Study) -> Iterator[str]:
    """The verdict of its control comes first, since a gain over the counts alone means little."""
    listeners = study.varying("listener") if study.comparison is not None else {}
    counts = listeners.pop("counts", None)
    for name in listeners.values():
        fit, control = study.fits[name], study.gain_over_control(name)
        plain = "counting mentions" if fit.corpus.has_chains else "the formula alone"
        results = [f"{_as_well(control)} a control that knows only distance and role"] if control else []
        if counts and not study.fails_its_control(name):
            results += [f"{_as_well(study.gap(name, counts))} {plain}"]
        sound = all(study.fits[each].diagnostics.trusted for each in (name, counts or name))
        doubt = "" if sound and not control_failure(fit) else " (but a sampler failed)"
        if results:
            yield f"The {fit.listener} listener predicts {', and '.join(results)}{doubt}."
        if study.fails_its_control(name):
            yield "So nothing here shows that its knowledge of referents helps."
        elif counts and not control and fit.corpus.has_chains:
            yield "Without a control (--control), a gain does not show that it knows anything about referents."


def _models(study: Study, table: pd.DataFrame) -> str:
    best = table.index[0]
    close = [study.label(name) for name in table.index[table["verdict"] == "within noise"]]
    if close:
        text = f"{study.label(best)} predicts best, but the data cannot tell it from {some(close, MOST_NAMED)}."
    else:
        here = " on these texts" * int((table["verdict"] == "worse on these texts").any())
        text = f"{study.label(best)} predicts better than every other model{here}, by more than noise."
    if best in study.fits and study.fails_its_control(best):
        text += " Its listener does not beat its control, so the gain is no evidence that it knows about referents."
    if best not in study.speakers:
        alike = [name for name in study.speakers[1:] if study.gap(name, study.speakers[0]).verdict == "within noise"]
        text += " It is only a rival to measure the speakers by."
        if alike:
            names = [study.label(name) for name in (study.speakers[0], *alike)]
            text += f" Among those, the data cannot tell apart {some(names, MOST_NAMED)}."
    return text + " Some of the scores behind this are unreliable." * int((table["unreliable_loo"] > 0).any())


def _robustness(table: pd.DataFrame) -> str:
    table = table[table["holds"].notna() & (table["conclusion"] != UNKNOWN)]
    clear = table[table["conclusion"] != "unclear"]
    own, sides = clear[clear["variant"] == AS_FITTED], clear.groupby("parameter", sort=False)["conclusion"].nunique()
    others = "other choices and " * int(table["choices"].nunique() > 1)
    failing = [f"“{name}”" for name in own.loc[~own["holds"].astype(bool), "parameter"] if sides[name] == 1]
    sentences = [f"Every clear finding holds with {others}wider priors."] * int(len(own) > 0 and own["holds"].all())
    sentences += (
        [f"With {others}wider priors, the answer is not always clear for {some(failing, MOST_NAMED)}."]
        if failing
        else []
    )
    sentences += ["No finding is clear, in any variant."] * int(clear.empty)
    found = sides.index.isin(own["parameter"])
    for lead, names in (
        ("The answer reverses", sides.index[(sides > 1) & found]),
        ("Variants give clear but opposite answers, where the main fit gives none,", sides.index[(sides > 1) & ~found]),
        ("Only some variants have a clear answer", sides.index[(sides == 1) & ~found]),
    ):
        sentences += [f"{lead} for {some([f'“{name}”' for name in names], MOST_NAMED)}."] if len(names) else []
    return " ".join(sentences + ["Some of those fits failed their diagnostics."] * (not table["trusted"].all()))
