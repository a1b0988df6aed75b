"""`run`: from a corpus to a folder of fits, tables and a report."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from numpyro.distributions import Distribution

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.cues import shipped
from bayes_zp.design.listeners import listener_for
from bayes_zp.design.model import Model
from bayes_zp.design.scores import Scores
from bayes_zp.errors import (
    InputError,
    UnavailableError,
    require_known,
    suggests_keywords,
    tell,
    warn,
)
from bayes_zp.evaluation.baselines import baselines as baseline_models
from bayes_zp.evaluation.baselines import baselines_for
from bayes_zp.evaluation.comparison import side_by_side
from bayes_zp.evaluation.refitting import folds_of
from bayes_zp.evaluation.robustness import on_usual_population, usual_population
from bayes_zp.evaluation.robustness import robustness as check_robustness
from bayes_zp.fitting import fit_all
from bayes_zp.job.folder import RunFolder
from bayes_zp.job.neural_scores import check_neural_listener, write_neural_scores
from bayes_zp.job.speakers import listeners_of, speakers_of
from bayes_zp.job.stamps import fingerprint
from bayes_zp.model.specification import Function, Names
from bayes_zp.outputs import require_output, write_files
from bayes_zp.results.fit import Fit
from bayes_zp.sampling.devices import on_device, require_device
from bayes_zp.sampling.sampler import SamplerSettings


class Run(NamedTuple):
    fits: dict[str, Fit]
    comparison: pd.DataFrame | None
    """As from `compare`, or None without LOO."""


@suggests_keywords
def run(
    corpus: CorpusLike,
    out: str | Path,
    *,
    listeners: Names | None = None,
    saliences: str | Function | Iterable[str | Function] = "recency",
    cost_functions: str | Function | Iterable[str | Function] | None = None,
    priors: Mapping[str, str | Distribution] | None = None,
    fixed: Mapping[str, float | str] | None = None,
    terms: Names = (),
    preset: str = "paper",
    predictors: Names = (),
    by: Names = (),
    outcome: str = "zero",
    formula: str | None = None,
    columns: Names = (),
    baselines: bool = False,
    robustness: bool = False,
    scores: Scores | None = None,
    encoder: str | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int = 0,
    device: str = "auto",
    warmup: int | None = None,
    target_accept: float | None = None,
    loo: bool = True,
    refits: int | None = None,
    kfold: int | None = None,
    control: bool | None = None,
    mean_length: float | None = None,
    text: bool = True,
    figures: str = "svg",
    progress: bool = True,
) -> Run:
    """Fit a speaker for each listener, salience and cost function, compare them, and write a report.

    Finished fits and scores are kept, so calling it again goes on after an interruption.

    Args:
        corpus: a `Corpus`, or anything that `read` takes.
        out: the folder for the report, the tables and the fits.
        listeners: any of `counts`, `cues`, `literal` and `neural`. By default `counts`, or `neural` if there are
            `scores`.
        saliences, cost_functions: by default `recency`, and `global`, `local`, `power`, `exponential` and
            `centering`.
        priors, fixed: as in `Model`. Each goes to the speakers that have its parameter.
        terms, preset, predictors, by, outcome, formula, columns: as in `Model`, for every speaker.
        baselines: also fit the models of `baselines`, as rivals of the speaker that the report features.
        robustness: put that speaker through `robustness`, and write robustness.csv. Without it, the speaker is
            fitted again only to later mentions that are zeros or pronouns, for population.csv.
        scores: for the neural listener. Without them, ZPR² makes them in a process of its own.
        encoder: ZPR²'s encoder, as a Hugging Face name or a folder.
        chains, draws, seed, device, warmup, target_accept, loo, refits, kfold, mean_length: as in `fit`.
        control: as in `fit`, for every listener that has scores. By default, whenever one is compared with `counts`.
        text, figures: as in `write_report`. `text` also decides whether the saved fits keep the words.
        progress: show bars, and say on standard error what was found and written.

    Returns:
        The `fits`, named `<listener>-<salience>-<cost function>`, and their `comparison`. A token table has
        one model, named `formula`, or `formula-scores` with scores.

    >>> fits, comparison = zp.run("sample", "results", cost_functions=["global", "local"])  # doctest: +SKIP
    """
    # Matplotlib is slow to import, and `fit` does not need it.
    from bayes_zp.report.answers import in_brief
    from bayes_zp.report.page import FIGURE_FORMATS, require_report_output, write_study
    from bayes_zp.report.study import Study

    # Refuse what can be refused before any long work starts.
    say = tell if progress else lambda message: None
    if not isinstance(corpus, Corpus):
        corpus = as_corpus(corpus)
        for note in corpus.notes:
            say(f"note: {note}")
    listeners = listeners_of(listeners, has_scores=scores is not None, has_encoder=encoder is not None)
    require_known("figure format", figures, FIGURE_FORMATS)
    settings = asdict(SamplerSettings(chains, draws, seed, device, warmup, target_accept))
    require_device(device)
    settings |= {"loo": loo, "refits": refits, "kfold": kfold, "mean_length": mean_length}
    if control and not loo:
        raise InputError("a control is compared by LOO; leave out --no-loo")
    control = loo and corpus.has_chains and "counts" in listeners if control is None else control
    if kfold is not None:
        if not loo:
            raise InputError("K-fold scores are compared beside LOO's; leave out --no-loo")
        folds_of(corpus.choices, kfold)
    shared = Model(terms=terms, preset=preset, predictors=predictors, by=by, outcome=outcome, formula=formula)
    speakers = speakers_of(
        corpus, shared, listeners, saliences, cost_functions, priors or {}, fixed or {}, mean_length, columns
    )
    rivals = list(baseline_models(corpus, next(iter(speakers.values()))[1])) if baselines else []

    folder = RunFolder(Path(out), say)
    inputs, checked = [*corpus.files, scores], folder.robustness if robustness else folder.population
    require_report_output(folder.report, inputs)
    for file in (folder.choices, folder.comparison, *map(folder.fit_file, [*speakers, *rivals]), checked):
        require_output(file, inputs)
    require_output(folder.scores, corpus.files)  # it may well be the scores that were given
    if neural := "neural" in listeners:
        check_neural_listener(corpus, scores)

    with folder.locked(), on_device(device, len(corpus.choices)):
        origin = {"scores_from": "zpr2"} if scores is None else {}
        if neural:
            try:
                scores = write_neural_scores(
                    corpus, folder, scores, encoder=encoder, seed=seed, device=device, progress=progress
                )
            except UnavailableError as error:
                if encoder or listeners == ("neural",):
                    raise
                warn(f"going on without the neural listener, since {error}")
                neural, listeners = False, tuple(name for name in listeners if name != "neural")
                speakers = {name: speaker for name, speaker in speakers.items() if speaker[0] in listeners}
        heard = {
            name: listener_for(corpus, name, scores if name == "neural" else None, seed)
            for name in {"counts", *listeners}
        }
        data = fingerprint(corpus)

        def fit_once(name: str, listener: str, model: Model) -> Fit:
            own = settings | {"control": control and listener != "counts"}
            about = origin if listener == "neural" else {}
            make = partial(_fit_named, corpus, name, model, about, listener=heard[listener], progress=progress, **own)
            source = {"counts": None, "neural": folder.scores}.get(listener, shipped.FILE)
            return folder.fit_once(name, model, make, text, data, source, own | {"device": None})

        fits = {name: fit_once(name, *speaker) for name, speaker in speakers.items()}
        main, variants = Study(fits).featured, None
        if baselines:
            # A fit that was loaded again has its default priors spelt out, so take the model that was asked for.
            rival = replace(fits[main], model=speakers[main][1])
            fits |= {name: fit_once(name, "counts", model) for name, model in baselines_for(rival).items()}
        if robustness or usual_population(fits[main]):
            check = check_robustness if robustness else on_usual_population
            variants = folder.variants_once(checked, main, partial(check, fits[main], device=device, progress=progress))

        comparison = (study := Study(fits, robustness=variants)).comparison
        tables = {folder.choices: side_by_side(fits)} | ({} if comparison is None else {folder.comparison: comparison})
        with folder.writing([folder.report, *tables]):
            write_study(study, folder.report, text, figures)
            write_files(tables)
        sometimes = [checked] * (variants is not None) + [folder.scores] * neural
        folder.set_aside_all_but([*tables, *map(folder.fit_file, fits), *sometimes])
    say(f"{in_brief(study)}\n\nwrote {folder.report}")
    return Run(fits, comparison)


def _fit_named(corpus: CorpusLike, name: str, model: Model, about: dict[str, str], **settings: Any) -> Fit:
    """`fit`, with the speaker's name on its progress bar and its warnings."""
    result = fit_all(corpus, {name: model}, **settings)[name]
    return replace(result, about=result.about | about)
