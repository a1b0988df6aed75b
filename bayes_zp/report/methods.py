"""A methods paragraph for the user to adapt."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_zp.cues.listening import TRAINED_ON
from bayes_zp.errors import counted
from bayes_zp.evaluation.assessment import SETTLED_PARETO_K
from bayes_zp.evaluation.baselines import is_baseline
from bayes_zp.evaluation.comparison import SMALL_GAP
from bayes_zp.evaluation.robustness import AS_FITTED
from bayes_zp.model.functions import GIVEN
from bayes_zp.model.pooling import count_of
from bayes_zp.model.terms import ALL_TERMS
from bayes_zp.report.findings import why_featured
from bayes_zp.report.study import Study, traits
from bayes_zp.report.wording import series
from bayes_zp.results.fit import Fit

CHEN = (
    "Chen, G., van Deemter, K. & Lin, C. (2018). Modelling pro-drop with the Rational Speech Acts model. "
    "Proceedings of INLG 2018."
)
SONG = (
    "Song, L., Xu, K., Zhang, Y., Chen, J. & Yu, D. (2020). ZPR²: Joint zero pronoun recovery and resolution using "
    "multi-task learning and BERT. Proceedings of ACL 2020."
)
NUMPYRO = (
    "Phan, D., Pradhan, N. & Jankowiak, M. (2019). Composable effects for flexible and accelerated probabilistic "
    "programming in NumPyro. arXiv:1912.11554."
)
LOO = (
    "Vehtari, A., Gelman, A. & Gabry, J. (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing 27, 1413–1432."
)
CR2 = (
    "Bell, R. M. & McCaffrey, D. F. (2002). Bias reduction in standard errors for linear regression with multi-stage "
    "samples. Survey Methodology 28, 169–181."
)
CHRISTEN = (
    "Christen, J. A. & Fox, C. (2005). Markov chain Monte Carlo using an approximation. Journal of Computational and "
    "Graphical Statistics 14, 795–810."
)

BASELINES = {
    "base-rate": "a drop rate alone",
    "rule": "the rule that a subject is zero if the previous sentence has its referent, with fitted error rates",
    "paper-values": "the speaker with the values of Chen et al.",
    "regression": "a logistic regression on role, person, distance, priming and other features of the history",
    "no-listener": "the speaker with a rationality of 0",
}
LISTENERS = {
    "counts": "The counts listener weighed each referent by its earlier mentions.",
    "neural": "The neural listener mixed the counts with the resolution posteriors of ZPR² (after Song et al. 2020), "
    "which read the text with the mention taken out, and was fitted to documents other than the one that it scored.",
    "supplied": "The supplied listener mixed the counts with given scores.",
} | {
    name: f"The {name} listener mixed the counts with the scores of a small network, which ranks earlier mentions. It "
    f"was trained on {examples} of other Multi-CAST languages, and adapted to documents other than the one "
    "that it scored."
    for name, examples in TRAINED_ON.items()
}
DELAYED_ACCEPTANCE = (
    "It moved on an approximate density, and a Metropolis test on the full one followed each move "
    "(delayed acceptance; Christen and Fox 2005)."
)


def _model(fit: Fit) -> list[str]:
    kind, software = traits(fit), f"using bayes_zp {fit.about['versions']['bayes_zp']}"
    lead = f"We modelled {counted(len(fit.estimates), 'choice')} of referring form in {fit.corpus.name} with a Bayesian"
    if fit.model.is_regression:
        scores = ", and the logarithm of a listener's score, whose coefficient is the rationality"
        return [
            f"{lead} logistic regression of zero against overt, {software}.",
            f"It had the formula {fit.model.formula or 1}{scores * fit.constants.has_scores}.",
        ]
    equations, is_own = fit.model.equations, callable(fit.model.speaker)
    speaker = "version of the Rational Speech Acts speaker of Chen et al. (2018)"
    if is_own:
        is_chens = "salience" in equations and not callable(fit.model.salience)
        speaker = f"speaker of our own, {kind['speaker']}{', built on the salience of Chen et al. (2018)' * is_chens}"
    listens = not is_own or (fit.constants.has_scores and "score" not in equations["speaker"].unread)
    parts = [
        *[f"the {kind['salience']} salience"] * ("salience" in equations),
        *[f"the {kind['cost function']} cost function"] * ("cost_function" in equations),
        *[f"the {fit.listener} listener"] * listens,
    ]
    return [
        f"{lead} {speaker}, {software}.",
        *([f"The model had {series(parts)}."] if parts else []),
        f"Distance was counted in {fit.corpus.unit}s, and the mean length of an overt "
        f"mention was taken as {fit.constants.mean_length:.2f} words"
        f"{', or as that of its language' * bool(fit.constants.language_lengths)}.",
        *[f"The formula {fit.model.formula} was added to the log odds of a zero."] * bool(fit.model.formula),
    ]


def _accounts(study: Study) -> list[str]:
    """What each cost function, salience and listener of any speaker is."""
    fits, sentences = [study.fits[name] for name in study.speakers], []
    for part in GIVEN:
        trait = part.replace("_", " ")
        meanings = {
            traits(fit)[trait]: fit.model.equations[part].meaning for fit in fits if part in fit.model.equations
        }
        clauses = [f"{name}, {meaning}" for name, meaning in meanings.items() if meaning]
        sentences += [f"With the {trait} {'; with '.join(clauses)}."] if clauses else []
    return sentences + [
        LISTENERS[name] for name in dict.fromkeys(fit.listener for fit in fits if fit.model.speaker == "paper")
    ]


def _how_the_chains_ran(about: dict[str, Any]) -> Iterator[str]:
    if (subchains := about.get("subchains", 1)) > 1:
        yield f"Each chain joined {subchains} short ones with a common start, so that R-hat is nested."
    if earlier := about.get("runs", 1) - 1:
        yield f"Besides the warm-up, we discarded {counted(earlier, 'run')} that failed a check."
    if (thinning := about.get("thinning", 1)) > 1:
        yield f"We kept one step in {thinning}."
    if about.get("bent"):
        yield "The sampler's coordinates were straightened by an autoregressive flow, learnt in the warm-up."


def _delays_acceptance(fit: Fit) -> bool:
    return fit.about.get("dynamics", "exact") != "exact"


def _comparison(study: Study) -> list[str]:
    if study.comparison is None or len(study.comparison) < 2:
        return []
    baselines = [name for name, fit in study.fits.items() if name in BASELINES and is_baseline(fit.model)]
    defined = [f"{name} is {BASELINES[name]}" for name in baselines]
    clustered = (
        ", and checked it with errors clustered by document (CR2; Bell and McCaffrey 2002)" * study.has_documents
    )
    return [
        f"We compared {len(study.comparison)} models ({series(study.comparison.index)}) by their differences in elpd. "
        f"We took a difference of under {SMALL_GAP} nats or two standard errors for noise{clustered}.",
        *[f"Of these, {'; '.join(defined)}."] * bool(defined),
        *[f"We report {study.featured}. {why_featured(study)}"] * (len(study.speakers) > 1),
    ]


def methods(study: Study) -> str:
    fit, table = study.fit, study.fit.table
    about, diagnostics, versions, sentences = fit.about, study.diagnostics, fit.about["versions"], _model(fit)
    sentences += _accounts(study)
    if any("control" in each.about for each in study.fits.values()):
        sentences += [
            "As a control for a listener's scores, we refitted its model with each score replaced by the mean of those "
            "at the same distance, in the same role and language, from other documents or else from earlier choices."
        ]
    if fit.corpus.conditions:
        history = "; all mentions counted as history" * fit.corpus.has_chains
        sentences += [f"Choices were kept where {series(fit.corpus.conditions)}{history}."]
    terms = [term for term in fit.model.terms if any(row.name in table for row in ALL_TERMS[term].parameters)]
    if added := [*terms, *fit.model.predictors]:
        sentences += [f"The model also had terms for {series(added)}."]
    if fit.model.outcome == "form":
        sentences += ["The outcome was the choice among zero, pronoun, name and description."]
    sentences += [f"We pooled {series(each.parameters)} partially by {each.column}." for each in table.groupings]
    if table.fixed:
        sentences += [f"We fixed {series(f'{name} at {value:g}' for name, value in table.fixed.items())}."]
    if table.priors:
        r_hat = (
            "R-hat could not be computed"
            if np.isnan(diagnostics.r_hat)
            else f"R-hat was at most {diagnostics.r_hat:.3f}"
        )
        sharing: dict[str, list[str]] = {}
        for name, prior in table.priors.items():
            sharing.setdefault(str(prior), []).append(name)
        sentences += [
            f"The priors were {'; '.join(f'{prior} for {series(names)}' for prior, names in sharing.items())}.",
            f"We drew {counted(about['chains'], 'chain')} of {about['draws']:,} draws after {about['warmup']} warm-up "
            f"steps with the No-U-Turn Sampler of NumPyro {versions['numpyro']} (Phan et al. 2019; JAX "
            f"{versions['jax']}, float64, {about['device']}, seed {about['seed']}, target acceptance "
            f"{about['target_accept']}), starting around the posterior mode.",
            *_how_the_chains_ran(about),
            *[DELAYED_ACCEPTANCE] * _delays_acceptance(fit),
            f"By ArviZ (arviz-stats {versions['arviz-stats']}){', over all the fits' * (len(study.fits) > 1)}, "
            f"{r_hat}, and the "
            f"bulk and tail effective sample sizes were at least {diagnostics.ess_bulk:,.0f} and "
            f"{diagnostics.ess_tail:,.0f}, with {counted(diagnostics.divergences, 'divergence')}.",
            "We report posterior medians and central 95% intervals.",
        ]
    if len(study.effects[0]):
        sentences += [
            "An effect is the posterior mean of P(zero), averaged over the choices with one column set to a level and "
            f"all else as observed, from {counted(count_of(study.effect_draws), 'draw')}."
        ]
        if fit.corpus.has_chains and (later := sorted({"distance", "score"} & {*study.effects[0]["of"]})):
            sentences += [f"For {series(later)}, the average leaves out first mentions."]
    if study.robustness is not None:
        variants = study.robustness.loc[study.robustness["choices"] > 0, "variant"].unique()[1:]
        sentences += [f"We refitted the model in these variants: {'; '.join(variants)}."] * bool(len(variants))
    if study.comparison is not None:
        folds = (
            f", and by {about['kfold']}-fold cross-validation over {'documents' if study.has_documents else 'tokens'}"
            if about.get("kfold")
            else ""
        )
        sentences += [f"We scored predictions by PSIS-LOO over choices (Vehtari et al. 2017){folds}."]
        if about.get("draws_for_loo", math.inf) < about["chains"] * about["draws"]:
            used = f"LOO used {about['draws_for_loo']:,} of the draws"
            sentences += [f"{used}, or all where Pareto k was over {SETTLED_PARETO_K}."]
        if refitted := about.get("refitted"):
            sentences += [
                f"For {counted(len(refitted), 'choice')} with a high Pareto k, we instead refitted the model without "
                "the choice and used bridge sampling between the two posteriors."
            ]
        if count := fit.diagnostics.unreliable_loo:
            sentences += [f"The score of {counted(count, 'choice')} remained unreliable."]
    sentences += _comparison(study)
    failed = [name for name, each in study.fits.items() if not each.diagnostics.trusted]
    failed += [f"the control of {name}" for name in study.failed_controls]
    if study.robustness is not None:
        refits = study.robustness.query("choices > 0 and not trusted")
        failed += [f"the variant “{name}”" for name in refits["variant"].unique() if name != AS_FITTED]
    if failed:
        sentences += [f"The sampler failed its diagnostics for {series(failed)}."]
    return " ".join(sentences)


def references(study: Study) -> list[str]:
    corpus, listeners = study.fit.corpus, {fit.listener for fit in study.fits.values()}
    cited = [*corpus.citations, *[CHEN] * corpus.has_chains, NUMPYRO, *([] if study.comparison is None else [LOO])]
    cited += [CR2] * (study.has_documents and bool(_comparison(study))) + [CHRISTEN] * _delays_acceptance(study.fit)
    if "neural" in listeners:
        return [*cited, SONG]
    return cited + [f"If the scores came from zpr2: {SONG}"] * ("supplied" in listeners and corpus.has_chains)
