"""A methods paragraph for the user to adapt."""

import numpy as np

from bayes_zp.cues.cross_fitting import TRAINED_ON
from bayes_zp.report.study import Study, traits
from bayes_zp.report.wording import counted, series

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


def methods(study: Study) -> str:
    fit, table = study.fit, study.fit.table
    about, diagnostics, versions, kind = fit.about, fit.diagnostics, fit.about["versions"], traits(fit)
    sentences = [
        f"We modelled {counted(len(study.choices), 'choice')} of referring form in {fit.corpus.name} with a Bayesian "
        f"version of the Rational Speech Acts speaker of Chen et al. (2018), using bayes_zp {versions['bayes_zp']}.",
        f"The model had the {kind['salience']} salience, with distance in {fit.corpus.unit}s, the "
        f"{kind['cost function']} cost function and the {kind['listener']} listener; the mean length of an overt "
        f"mention was taken as {fit.constants.mean_length:.2f} words"
        f"{', or as that of its language' * bool(fit.constants.language_lengths)}.",
    ]
    if fit.listener in TRAINED_ON:
        sentences += [
            "That listener mixed the counts with the scores of a small network, which ranks earlier mentions. It was "
            f"trained on {TRAINED_ON[fit.listener]} of other Multi-CAST languages, and adapted to documents other than "
            "the one that it scored."
        ]
    if any("control" in each.about for each in study.fits.values()):
        sentences += [
            "As a control for a listener's scores, we refitted its model with each score replaced by the mean of those "
            "at the same distance, in the same role and language."
        ]
    if fit.corpus.conditions:
        sentences += [f"Choices were kept where {series(fit.corpus.conditions)}; all mentions counted as history."]
    if added := [*fit.model.terms, *fit.model.predictors]:
        sentences += [f"It also had terms for {series(added)}."]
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
            f"By ArviZ (arviz-stats {versions['arviz-stats']}), {r_hat}, and the "
            f"bulk and tail effective sample sizes were at least {diagnostics.ess_bulk:,.0f} and "
            f"{diagnostics.ess_tail:,.0f}, with {counted(diagnostics.divergences, 'divergence')}.",
            "We report posterior medians and central 95% intervals.",
        ]
    if study.comparison is not None:
        folds = f", and by {about['kfold']}-fold cross-validation over documents" if about.get("kfold") else ""
        sentences += [f"We scored predictions by PSIS-LOO over choices (Vehtari et al. 2017){folds}."]
        if refitted := about.get("refitted"):
            sentences += [
                f"For {counted(len(refitted), 'choice')} with a high Pareto k, we instead refitted the model without "
                "the choice and used bridge sampling between the two posteriors."
            ]
        if diagnostics.unreliable_loo:
            sentences += [f"The score of {counted(diagnostics.unreliable_loo, 'choice')} remained unreliable."]
    return " ".join([*sentences, *([] if diagnostics.trusted else [diagnostics.sampler_verdict])])


def references(study: Study) -> list[str]:
    cited = [*study.fit.corpus.citations, CHEN, NUMPYRO, *([] if study.comparison is None else [LOO])]
    if any(fit.listener == "neural" for fit in study.fits.values()):
        cited += [f"If the scores came from zpr2: {SONG}"]
    return cited
