"""`fit` and `fit_all`: prepare each model's design, sample a posterior for each job, and make fits of them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.design.caveats import caveats
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Listener, Scores, averaged, listener_for, read_scores
from bayes_zp.design.model import Model
from bayes_zp.errors import InputError, UnreliableLooWarning, UntrustedFitWarning, warn
from bayes_zp.evaluation.assessment import arviz_datasets, assess_choices, draws_for_choices
from bayes_zp.evaluation.baselines import baselines_for, is_baseline
from bayes_zp.evaluation.diagnostics import cautions, prior_sensitivity
from bayes_zp.evaluation.refitting import (
    control_failure,
    folds_of,
    held_out_scores,
    problem_of,
    with_checked_loo,
    with_control,
    with_folds,
)
from bayes_zp.model.functions import name_of
from bayes_zp.model.pooling import median_draw
from bayes_zp.results import prediction
from bayes_zp.results.draws import labelled
from bayes_zp.results.fit import Fit
from bayes_zp.sampling.devices import in_float64, on_device, pick_device, require_device
from bayes_zp.sampling.mode import NoDensityError
from bayes_zp.sampling.sampler import Key, Posterior, is_vectorised, sample_together
from bayes_zp.settings import FitSettings, completed, recorded, takes_settings, used_again
from bayes_zp.version import versions

MOST_TOGETHER = 12
"""How many posteriors a GPU draws at once. One alone leaves it mostly idle, and each holds its own copy of the data."""


@takes_settings
def fit(
    corpus: CorpusLike,
    model: Model | None = None,
    *,
    listener: str | None = None,
    scores: Scores | None = None,
    **settings: Unpack[FitSettings],
) -> Fit:
    """Infer a speaker's parameters with NUTS, and check the result.

    Args:
        corpus: a `Corpus`, or anything that `read` takes.
        model: by default the paper's.
        listener: `counts`, `cues` or `literal`. With `scores` it is `supplied`, or `neural` if you say that they are
            ZPR²'s.
        scores: a probability for each choice: a file or table of `id,score`, or a Series by id.

    Returns:
        The `Fit`. One that fails its diagnostics is returned too, with a warning.

    >>> zp.fit("sample", zp.Model(cost_function="local"), seed=1).diagnostics.trusted
    True
    """
    return fit_all(corpus, {"speaker": model or Model()}, listener=listener, scores=scores, **settings)["speaker"]


@takes_settings
def fit_all(
    corpus: CorpusLike,
    models: Mapping[str, Model],
    *,
    listener: str | None = None,
    scores: Scores | None = None,
    **given: Unpack[FitSettings],
) -> dict[str, Fit]:
    """Fit several models to one corpus. All of them are checked before the first is sampled.

    Args:
        corpus, listener, scores: as in `fit`.
        models: by name.

    Returns:
        The fits by name, as `compare` and `write_report` take them.

    >>> list(zp.fit_all("sample", {"global": zp.Model(), "local": zp.Model(cost_function="local")}))
    ['global', 'local']
    """
    if not isinstance(models, Mapping):
        raise InputError('fit_all takes the models by name, as in {"paper": zp.Model()}')
    corpus, settings = as_corpus(corpus), completed(**given)
    heard = listener_for(corpus, listener, scores, settings["seed"])
    require_possible(corpus, settings)
    if settings["control"] and heard.name == "counts":
        raise InputError("a control needs a listener that has scores, such as cues")
    return dict(fit_designs(prepare(corpus, models, settings, heard.name), {heard.name: heard}, settings))


def require_possible(corpus: Corpus, settings: FitSettings) -> None:
    require_device(settings["device"])
    if len(zero := corpus.choices["form"] == "zero") and (zero.all() or not zero.any()):
        raise InputError(f"no choice is {'overt' if zero.all() else 'zero'}, and the model needs both", corpus.name)
    if settings["control"]:
        require_chains(corpus, "a control")
        if not (settings["loo"] or settings["kfold"]):
            raise InputError("a control is compared by LOO or --kfold; leave out --no-loo")
    if settings["kfold"] is not None:
        folds_of(corpus.choices, settings["kfold"])


def prepare(
    corpus: Corpus, models: Mapping[Key, Model], settings: FitSettings, listener: str = "counts"
) -> dict[Key, Design]:
    """Each model's design, as yet without scores. They share the corpus's histories."""
    designs, history = {}, None
    for key, model in models.items():
        if not isinstance(model, Model):
            raise InputError("fit takes a corpus, then a bayes_zp.Model")
        designs[key] = Design.of(model, corpus, None, settings["mean_length"], listener, history)
        history = designs[key].history or history
    return designs


class Job(NamedTuple):
    """One posterior to draw: a model's, its control's, or that of a fold of either."""

    model: str
    control: bool = False
    fold: int | None = None

    def __str__(self) -> str:
        return self.model + ", control" * self.control + ("" if self.fold is None else f", fold {self.fold + 1}")


def fit_designs(
    designs: Mapping[str, Design], listeners: Mapping[str, Listener], settings: FitSettings
) -> Iterator[tuple[str, Fit]]:
    """Each model's name and fit, as soon as all its jobs are done."""
    jobs = {job: each for name, design in designs.items() for job, each in _jobs(name, design, listeners, settings)}
    waiting, done = {name: {job for job in jobs if job.model == name} for name in designs}, dict[Job, Any]()
    for results in _results(jobs, settings):
        done |= results
        for name in [name for name, own in waiting.items() if own <= done.keys()]:
            yield name, _joined(name, {job: done.pop(job) for job in waiting.pop(name)}, settings)


def _jobs(
    name: str, design: Design, listeners: Mapping[str, Listener], settings: FitSettings
) -> Iterator[tuple[Job, Design]]:
    choices, kfold = design.corpus.choices, settings["kfold"]
    for fold in (None, *range(kfold or 0)):
        held = folds_of(choices, kfold) == fold if kfold and fold is not None else np.zeros(len(choices), bool)
        # The held-out documents play no part in the listener that scores the others.
        scores = read_scores(
            listeners[design.constants.listener].scores(frozenset(choices["document"][held])), design.corpus
        )
        own = replace(design, scores=scores, observed=None if fold is None else ~held)
        yield Job(name, False, fold), own
        if settings["control"] and scores is not None:
            yield Job(name, True, fold), replace(own, scores=averaged(scores, choices))


def _results(jobs: dict[Job, Design], settings: FitSettings) -> Iterator[dict[Job, Any]]:
    """A batch at a time. It empties `jobs`, so that each design's arrays are freed once it is done."""
    device = pick_device(settings["device"], max((len(each.corpus.choices) for each in jobs.values()), default=0))
    size, keys, executor = MOST_TOGETHER if is_vectorised(settings, device) else 1, list(jobs), settings["executor"]
    batches = ({job: jobs.pop(job) for job in keys[start : start + size]} for start in range(0, len(keys), size))
    if executor is None:
        return map(partial(_do, settings=settings), batches)
    quiet: FitSettings = {**settings, "executor": None, "progress": False}
    return (future.result() for future in [executor.submit(_do, batch, quiet) for batch in batches])


def _do(jobs: dict[Job, Design], settings: FitSettings) -> dict[Job, Any]:
    """Sample each job's posterior, and make a `Fit` of it or score its held-out choices.

    NUTS evaluates `potential` in sampling/density.py. That runs the NumPyro model in model/generative.py, whose
    likelihood comes from a function of model/speakers.py or of the user's.
    """
    first, design = next(iter(jobs.items()))
    with on_device(settings["device"], len(design.rows)):
        problems = {job: problem_of(design, settings) for job, design in jobs.items()}
        try:
            posteriors = sample_together(
                problems, settings, str(first) + f" and {len(jobs) - 1} more" * (len(jobs) > 1)
            )
        except NoDensityError as error:
            raise _explained(next(each for each in jobs.values() if each.speaker.table is error.table)) from None
        return {
            job: _as_fit(design, posteriors[job], settings, str(job))
            if job.fold is None
            else held_out_scores(design, posteriors[job])
            for job, design in jobs.items()
        }


def _explained(design: Design) -> InputError:
    """Why the sampler cannot start. Prediction raises an error of its own where the model gives no number."""
    prediction.over_blocks(design, median_draw(design.table), prediction.estimates)
    names = " or ".join(map(name_of, design.model.functions.values()))
    return InputError(
        "this model gives an observed choice no chance. With smoothing 0 or trust 1, one zero with no earlier mention, "
        "or with a score of 0, is enough."
        + f" Or {names} has no gradient there: `jnp.where` needs finite values on both its sides, and a first "
        "mention's distance is infinite." * bool(names)
    )


def _as_fit(design: Design, posterior: Posterior, settings: FitSettings, label: str) -> Fit:
    loo, seed, none = settings["loo"], settings["seed"], np.zeros(0)
    by_chain = labelled(design.table, posterior.draws, design.levels, settings["chains"])
    estimates, checks = assess_choices(design, posterior, by_chain, loo, seed)
    with in_float64():
        sensitivity = prior_sensitivity(design.table, by_chain, posterior.statistics.get("total_log_likelihood", none))

    about = recorded(settings) | posterior.record
    about |= {"draws_for_loo": draws_for_choices(design, posterior, loo)} if loo else {}
    result = Fit(
        model=design.model,  # type: ignore[arg-type]
        corpus=design.corpus,
        diagnostics=replace(posterior.diagnostics, cautions=cautions(sensitivity)),
        about=about | {"versions": versions(), "kfold": None},
        checks=checks,
        sensitivity=sensitivity,
        constants=replace(design.constants, notes=[*design.constants.notes, *caveats(design)]),
        table=design.table,
        datasets=arviz_datasets(design, posterior, by_chain, seed),
        estimates=estimates,
    )
    return with_checked_loo(result, design, posterior, settings, label) if loo else result


def _joined(name: str, results: dict[Job, Any], settings: FitSettings) -> Fit:
    """One model's fit, with the scores of its folds and its control. It warns of whatever failed."""

    def with_its_folds(control: bool) -> Fit:
        whole, folds = (
            results[Job(name, control)],
            [results[Job(name, control, k)] for k in range(settings["kfold"] or 0)],
        )
        return with_folds(whole, folds_of(whole.corpus.choices, len(folds)), folds) if folds else whole

    result = with_its_folds(control=False)
    result = with_control(result, with_its_folds(control=True)) if Job(name, control=True) in results else result
    if not result.diagnostics.trusted:
        warn(f"{name}: {result.diagnostics.sampler_verdict}", UntrustedFitWarning)
    if failure := control_failure(result):
        warn(f"{name}: {failure}", UntrustedFitWarning)
    if result.diagnostics.unreliable_loo:
        warn(f"{name}: {result.diagnostics.loo_verdict}", UnreliableLooWarning)
    return result


def with_baselines(fits: dict[str, Fit]) -> dict[str, Fit]:
    """These fits and the baselines, which get the groups, columns and settings of the best informed fit."""

    def knowledge(fit: Fit) -> tuple[int, ...]:
        return not is_baseline(fit.model), len(fit.table.groupings), len(fit.table.factors) + len(fit.model.columns)

    rival = max(fits.values(), key=knowledge)
    models = baselines_for(rival)
    if taken := [name for name in models if name in fits and not is_baseline(fits[name].model)]:
        raise InputError(f"{taken[0]} is a baseline's name; rename that fit")
    settings = used_again(rival.about) | {"kfold": rival.about["kfold"]}
    return fits | fit_all(rival.corpus, {name: model for name, model in models.items() if name not in fits}, **settings)
