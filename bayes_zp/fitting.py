"""`fit` and `fit_all`. To follow a fit from its corpus to its diagnostics, read `_do` and `_as_fit`."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from bayes_zp.corpus import CorpusLike, as_corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Listener, averaged, listener_for
from bayes_zp.design.model import Model
from bayes_zp.design.scores import Scores, read_scores
from bayes_zp.errors import (
    InputError,
    UnreliableLooWarning,
    UntrustedFitWarning,
    suggests_keywords,
    warn,
)
from bayes_zp.evaluation.assessment import arviz_datasets, assess_choices, draws_for_choices
from bayes_zp.evaluation.baselines import baselines_for, is_baseline
from bayes_zp.evaluation.controls import control_failure, with_control
from bayes_zp.evaluation.diagnostics import cautions, diagnose, prior_sensitivity
from bayes_zp.evaluation.refitting import folds_of, held_out_scores, with_checked_loo, with_folds
from bayes_zp.results.draws import labelled
from bayes_zp.results.fit import Fit
from bayes_zp.sampling.devices import in_float64, on_device, pick_device, require_device
from bayes_zp.sampling.sampler import Posterior, SamplerSettings, sample_together
from bayes_zp.version import versions

MOST_TOGETHER = 12
"""How many posteriors a GPU draws at once. One alone leaves it mostly idle, and each holds its own copy of the data."""


@suggests_keywords
def fit(
    corpus: CorpusLike,
    model: Model | None = None,
    *,
    listener: str | None = None,
    scores: Scores | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int = 0,
    device: str = "auto",
    warmup: int | None = None,
    target_accept: float | None = None,
    vectorised: bool | None = None,
    loo: bool = True,
    refits: int | None = None,
    kfold: int | None = None,
    control: bool | None = None,
    mean_length: float | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Fit:
    """Infer a speaker's parameters with NUTS, and check the result.

    Args:
        corpus: a `Corpus`, or anything that `read` takes.
        model: by default the paper's.
        listener: `counts`, `cues` or `literal`. By default `counts`, or `neural` if there are `scores`.
        scores: for the neural listener: a file or table of `id,score`, or a Series by id.
        chains, draws: how many chains to run, and how many draws to keep of each.
        seed: the same seed gives the same draws on the same machine with the same versions.
        device: `auto`, `cpu` or `gpu`.
        warmup, target_accept: by default 300 and 0.9, or 50 and 0.8 for a large corpus's nearly normal posterior.
            Unless you give a target, divergences lead to a second run at 0.98.
        vectorised: run the chains, folds and models of one shape in one `vmap`. That is the default on a GPU.
        loo: score each choice by PSIS-LOO, which `compare` needs.
        refits: if LOO is unreliable for at most this many choices, score each of them by a fit without it. By default
            20, or 3 for a corpus of 5,000 choices or more.
        kfold: also cross-validate by document, with this number of folds.
        control: also fit the speaker to the mean score at each distance and role. `compare` gives the gain over that.
        mean_length: use this in place of the corpus's mean length of an overt mention.
        executor: runs the fit and its folds side by side. The draws do not depend on it.
        progress: show a bar in a terminal or notebook.

    Returns:
        The `Fit`. One that fails its diagnostics is returned too, with a warning.

    >>> fit = zp.fit("sample", zp.Model(cost_function="local"), seed=1)  # doctest: +SKIP
    """
    return fit_all(
        corpus,
        {"speaker": model or Model()},
        listener=listener,
        scores=scores,
        chains=chains,
        draws=draws,
        seed=seed,
        device=device,
        warmup=warmup,
        target_accept=target_accept,
        vectorised=vectorised,
        loo=loo,
        refits=refits,
        kfold=kfold,
        control=control,
        mean_length=mean_length,
        executor=executor,
        progress=progress,
    )["speaker"]


class _Job(NamedTuple):
    """One posterior to draw: a model's, its control's, or that of a fold of either."""

    design: Design
    label: str


def _with_its_folds(design: Design, scores: list[Any], folds: np.ndarray, label: str) -> Iterator[_Job]:
    """`scores` has the listener's for the whole corpus, and then those for each fold."""
    yield _Job(replace(design, scores=scores[0]), label)
    for k, each in enumerate(scores[1:]):
        yield _Job(replace(design, scores=each, observed=folds != k), f"{label}, fold {k + 1}")


def _do(jobs: list[_Job], settings: SamplerSettings, loo: bool, refits: int | None, progress: bool) -> list[Any]:
    """Sample each job's posterior, and make a `Fit` of it or score its held-out choices.

    A design holds the corpus as arrays, and the speaker whose equations read them. The sampler knows the speaker only
    as its "target": NUTS evaluates `potential` in sampling/density.py, which runs the NumPyro model
    `Speaker.generate`, whose likelihood is `Speaker.speak` in model/speaker.py.
    """
    label = jobs[0].label + f" and {len(jobs) - 1} more" * (len(jobs) > 1)
    with on_device(settings.device, len(jobs[0].design.rows)):
        problems = [(design.speaker, Approximator(design)) for design, _ in jobs]
        posteriors = sample_together(problems, settings, label if progress else None)
        return [
            _as_fit(design, posterior, settings, loo, refits, label if progress else None)
            if design.observed is None
            else held_out_scores(design, posterior, settings)
            for (design, label), posterior in zip(jobs, posteriors, strict=True)
        ]


def _as_fit(
    design: Design, posterior: Posterior, settings: SamplerSettings, loo: bool, refits: int | None, progress: str | None
) -> Fit:
    by_chain = labelled(design.table, posterior.draws, design.levels, settings.chains)
    estimates, checks = assess_choices(design, posterior, by_chain, loo, settings.seed)

    none = np.zeros(0)
    with in_float64():
        sensitivity = prior_sensitivity(design.table, by_chain, posterior.statistics.get("total_log_likelihood", none))
    diagnostics = diagnose(by_chain, posterior.statistics.get("diverging", none))

    about = {name: int(getattr(settings, name)) for name in ("chains", "draws", "seed")} | posterior.record
    about |= {"draws_for_loo": draws_for_choices(design, posterior, loo)} if loo else {}
    result = Fit(
        model=design.model,  # type: ignore[arg-type]
        corpus=design.corpus,
        diagnostics=replace(diagnostics, cautions=cautions(sensitivity)),
        about=about | {"versions": versions(), "kfold": None},
        checks=checks,
        sensitivity=sensitivity,
        constants=design.constants,
        table=design.table,
        datasets=arviz_datasets(design, posterior, by_chain, settings.seed),
        estimates=estimates,
    )
    return with_checked_loo(result, design, posterior, settings, refits, progress) if loo else result


@suggests_keywords
def fit_all(
    corpus: CorpusLike,
    models: Mapping[str, Model],
    *,
    listener: str | Listener | None = None,
    scores: Scores | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int = 0,
    device: str = "auto",
    warmup: int | None = None,
    target_accept: float | None = None,
    vectorised: bool | None = None,
    loo: bool = True,
    refits: int | None = None,
    kfold: int | None = None,
    control: bool | None = None,
    mean_length: float | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> dict[str, Fit]:
    """Fit several models to one corpus. All of them are checked before the first is sampled.

    Args:
        models: by name. The other arguments are those of `fit`.

    Returns:
        The fits by name, as `compare` and `write_report` take them.

    >>> fits = zp.fit_all("sample", {"paper": zp.Model(), "extended": zp.Model(preset="extended")})  # doctest: +SKIP
    """
    if not isinstance(models, Mapping):
        raise InputError('fit_all takes the models by name, as in {"paper": zp.Model()}')
    corpus = as_corpus(corpus)
    settings = SamplerSettings(chains, draws, seed, device, warmup, target_accept, vectorised)
    require_device(device)
    if not isinstance(listener, Listener):
        listener = listener_for(corpus, listener, scores, seed)
    if control:
        require_chains(corpus, "a control")
    if control and (listener.name == "counts" or not (loo or kfold)):
        raise InputError("a control needs a listener that has scores, such as cues, and LOO or --kfold")
    folds = np.zeros(0) if kfold is None else folds_of(corpus.choices, kfold)
    designs = {name: Design.for_fitting(model, corpus, listener, mean_length) for name, model in models.items()}
    # The held-out documents play no part in the listener that scores the others.
    held_out = (frozenset(corpus.choices["document"][folds == k]) for k in range(kfold or 0))
    fold_scores = [read_scores(listener.scores(documents), corpus) for documents in held_out]

    def jobs() -> Iterator[_Job]:
        for name in models:
            design = designs.pop(name)  # so that each is freed once its jobs are done
            heard = [design.scores, *fold_scores]
            yield from _with_its_folds(design, heard, folds, name)
            if control:
                means = [averaged(each, corpus.choices) for each in heard]
                yield from _with_its_folds(design, means, folds, f"{name}, control")

    together = MOST_TOGETHER if settings.vectorises_on(pick_device(device, len(corpus.choices))) else 1
    waiting, do = jobs(), partial(_do, settings=settings, loo=loo, refits=refits, progress=progress and not executor)
    batches = iter(lambda: list(islice(waiting, together)), [])
    # With an executor all jobs start now. Without one, each runs when its result is asked for.
    done = (
        map(methodcaller("result"), [executor.submit(do, each) for each in batches]) if executor else map(do, batches)
    )
    results = chain.from_iterable(done)

    def next_fit() -> Fit:
        whole, *parts = islice(results, 1 + len(fold_scores))
        return with_folds(whole, folds, parts) if parts else whole

    fits = {}
    for name in models:
        fits[name] = with_control(next_fit(), next_fit()) if control else next_fit()
        if not (diagnostics := fits[name].diagnostics).trusted:
            warn(f"{name}: {diagnostics.sampler_verdict}", UntrustedFitWarning)
        if failure := control_failure(fits[name]):
            warn(f"{name}: {failure}", UntrustedFitWarning)
        if diagnostics.unreliable_loo:
            warn(f"{name}: {diagnostics.loo_verdict}", UnreliableLooWarning)
    return fits


def with_baselines(fits: dict[str, Fit]) -> dict[str, Fit]:
    """These fits and the baselines, which get the groups, columns and settings of the best informed fit."""
    rival = max(
        fits.values(), key=lambda fit: (not is_baseline(fit.model), len(fit.table.groupings), len(fit.table.factors))
    )
    models = baselines_for(rival)
    if taken := [name for name in models if name in fits and not is_baseline(fits[name].model)]:
        raise InputError(f"{taken[0]} is a baseline's name; rename that fit")
    settings = {name: rival.about[name] for name in ("chains", "draws", "seed", "kfold")}
    return fits | fit_all(rival.corpus, {name: model for name, model in models.items() if name not in fits}, **settings)
