"""`run`: from a corpus to a folder of fits, tables and a report."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import pandas as pd
from numpyro.distributions import Distribution

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.design.listeners import FROM_A_FILE, Scores
from bayes_zp.errors import InputError, tell
from bayes_zp.evaluation.baselines import BASELINES, baselines_for
from bayes_zp.evaluation.comparison import side_by_side
from bayes_zp.evaluation.robustness import on_usual_population, usual_population
from bayes_zp.evaluation.robustness import robustness as on_every_population
from bayes_zp.fitting import prepare, require_possible
from bayes_zp.job.folder import RunFolder
from bayes_zp.job.scores import listeners_for, scores_by_listener
from bayes_zp.job.speakers import Functions, combinations_of, designs_of, listeners_of
from bayes_zp.model.specification import Names
from bayes_zp.outputs import require_output, write_files
from bayes_zp.report.answers import in_brief
from bayes_zp.report.page import draw, require_report_output, write_study
from bayes_zp.report.study import Study
from bayes_zp.results.fit import Fit
from bayes_zp.sampling.devices import helper, on_device
from bayes_zp.settings import FitSettings, completed, takes_settings


class Run(NamedTuple):
    fits: dict[str, Fit]
    comparison: pd.DataFrame | None
    """As from `compare`, or None without LOO."""


@takes_settings
def run(
    corpus: CorpusLike,
    out: str | Path,
    *,
    listeners: Names | None = None,
    speakers: Functions = "paper",
    saliences: Functions = "recency",
    cost_functions: Functions | None = None,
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
    text: bool = True,
    figures: str = "svg",
    **given: Unpack[FitSettings],
) -> Run:
    """Fit a speaker for each listener, salience and cost function, compare them, and write a report.

    Finished fits and scores are kept, so calling it again goes on after an interruption. Fits with a function
    of your own are never reused, since you may have edited it.

    Args:
        corpus: a `Corpus`, or anything that `read` takes.
        out: the folder for the report, the tables and the fits.
        listeners: any of `counts`, `cues`, `literal`, `neural` and `supplied`. By default `counts`, or `supplied` if
            there are `scores`.
        speakers: `paper`, and any functions of your own. One that takes `overt_cost` gets each cost function.
        saliences, cost_functions: by default `recency`, and `global`, `local`, `power`, `exponential` and
            `centering`.
        priors, fixed: as in `Model`. Each goes to the speakers that have its parameter.
        terms, preset, predictors, by, outcome, formula, columns: as in `Model`, for every speaker.
        baselines: also fit the models of `baselines`, as rivals of the speaker that the report features.
        robustness: put that speaker through `robustness`, and write robustness.csv. Without it, the speaker is
            fitted again only to later mentions that are zeros or pronouns, for population.csv.
        scores: for the supplied listener, or else the neural one. Without them, ZPR² makes the neural one's.
        encoder: ZPR²'s encoder, as a Hugging Face name or a folder.
        text, figures: as in `write_report`. `text` also decides whether the saved fits keep the words.

    Returns:
        The `fits`, named `<listener>-<salience>-<cost function>`, and their `comparison`. A speaker of your own has
        its name before the cost function, less the parts that it does not read: `counts-recency-wary`. A token table
        has one model, named `formula`, or `formula-scores` with scores.

    >>> fits, comparison = zp.run("sample", "results", cost_functions=["global", "local"])
    >>> list(fits)
    ['counts-recency-global', 'counts-recency-local']
    """
    # 1. Read the corpus and prepare every model. What can be refused is refused before any long work starts.
    settings = completed(**given)
    say = tell if settings["progress"] else lambda message: None
    if not isinstance(corpus, Corpus):  # whoever read it herself has seen its notes
        corpus = as_corpus(corpus)
        for note in corpus.notes:
            say(f"note: {note}")
    listeners = listeners_of(listeners, has_scores=scores is not None, has_encoder=encoder is not None)
    settings = _for_comparing(corpus, settings, listeners)
    shared = {"priors": priors, "fixed": fixed, "terms": terms, "preset": preset, "predictors": predictors, "by": by}
    shared |= {"outcome": outcome, "formula": formula, "columns": columns}
    combinations = combinations_of(corpus, speakers, saliences, cost_functions, outcome)
    designs = designs_of(corpus, combinations, shared, listeners, settings)
    heard = scores_by_listener(corpus, listeners, scores)
    folder = RunFolder(Path(out), say)
    require_report_output(folder.report, [*corpus.files, scores], figures)
    for file in (*folder.files, *map(folder.fit_file, [*designs, *BASELINES * baselines])):
        require_output(file, [*corpus.files, None if file == folder.scores else scores])

    with folder.locked(), on_device(settings["device"], len(corpus.choices)):
        # 2. Sample each speaker's posterior, with its control and folds. The way down is `fit_designs` (fitting.py),
        # `sample_together` (sampling/sampler.py), `potential` (sampling/density.py), and the speaker's function
        # (model/speakers.py, or the user's).
        listening = listeners_for(corpus, heard, folder, encoder, settings, alone=listeners == ("neural",))
        # If ZPR² could not make its scores, the neural listener's speakers are left out.
        designs = {name: each for name, each in designs.items() if each.constants.listener in listening}
        fits = folder.sample_or_load(designs, listening, settings, text)
        other_files = [folder.scores] if {*FROM_A_FILE} & {*listening} else []

        # 3. Compare them, and put the featured one to further tests.
        featured = (study := Study(fits)).featured
        if baselines:
            rivals = prepare(corpus, baselines_for(designs[featured]), settings)
            study = Study(fits := fits | folder.sample_or_load(rivals, listening, settings, text))
        with helper(len(corpus.choices)) as meanwhile:
            images = meanwhile(draw, study, figures)
            if robustness or usual_population(fits[featured]):
                file = folder.robustness if robustness else folder.population
                refit = on_every_population if robustness else on_usual_population
                options: dict[str, Any] = {"device": settings["device"], "progress": settings["progress"]}
                study.robustness = folder.variants(file, fits[featured], partial(refit, fits[featured], **options))
                other_files.append(file)

        # 4. Report.
        tables = {folder.choices: side_by_side(fits)} | (
            {} if study.comparison is None else {folder.comparison: study.comparison}
        )
        with folder.writing(dict.fromkeys([folder.report, *tables], "")):
            write_study(study, images.result(), folder.report, text, figures)
            write_files(tables)
        folder.set_aside_all_but([folder.report, *tables, *map(folder.fit_file, fits), *other_files])
    say(f"{in_brief(study)}\n\nwrote {folder.report}")
    return Run(fits, study.comparison)


def _for_comparing(corpus: Corpus, settings: FitSettings, listeners: tuple[str, ...]) -> FitSettings:
    """A listener that is compared with the counts gets its control, unless the user says otherwise."""
    if not settings["loo"] and (settings["control"] or settings["kfold"] is not None):
        raise InputError("controls and K-fold scores are compared beside LOO's; leave out --no-loo")
    if settings["control"] is None:
        settings["control"] = settings["loo"] and corpus.has_chains and "counts" in listeners
    require_possible(corpus, settings)
    return settings
