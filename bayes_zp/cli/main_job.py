"""`bayes-zp run`: from a corpus to a report, keeping what is finished on the way."""

import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

import bayes_zp as zp
from bayes_zp.cli import options
from bayes_zp.cli.comparison_commands import show_comparison
from bayes_zp.cli.options import Sampling, Speaker, listed
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.stamps import Stamp, fingerprint
from bayes_zp.cli.support import tell
from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError, require_known
from bayes_zp.outputs import require_output, write_csv

FIVE_COSTS = ("global", "local", "power", "exponential", "centering")


def run(
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, tables and fits.")],
    speaker: Speaker,
    sampling: Sampling,
    reading: Reading,
    listener: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="counts, neural or both. By default counts.")
    ] = None,
    salience: options.Saliences = None,
    cost_function: options.CostFunctions = None,
    scores: options.ScoresFile = None,
    encoder: Annotated[str | None, typer.Option(help="The neural listener's Hugging Face encoder or folder.")] = None,
    baselines: options.Baselines = False,
    no_text: options.NoText = False,
    figures: options.Figures = "svg",
) -> None:
    """Fit several speakers, compare them and write a report. Run it again to go on after an interruption."""
    from bayes_zp.evaluation.comparison import side_by_side
    from bayes_zp.evaluation.fitting import check_input
    from bayes_zp.report.page import FIGURE_FORMATS

    listeners = listed(listener, "neural" if scores else "counts")
    for each in listeners:
        require_known("listener", each, ("counts", "neural"))
    if (scores or encoder) and "neural" not in listeners:
        raise InputError("--scores and --encoder are for the neural listener; add it with --listener counts,neural")
    if sampling.kfold and not sampling.loo:
        raise InputError("K-fold scores are compared beside LOO's; leave out --no-loo")
    require_known("figure format", figures, FIGURE_FORMATS)
    for name in ("report.html", "comparison.csv", "choices.csv", "scores.csv", "fits/fit.nc"):
        require_output(out / name, [*corpus])

    whole = replace(reading, where=None).read(corpus)
    narrowed = whole.where(*reading.where or ())
    costs = listed(cost_function, *FIVE_COSTS)
    if not cost_function and narrowed.choices["role"].isna().any():
        tell("note: the centering cost is left out, since it needs every choice's role")
        costs.remove("centering")
    models = _models(listeners, listed(salience, "recency"), costs, speaker)
    if baselines:
        models["counts"] = models.get("counts", {}) | zp.baselines(narrowed, next(iter(models[listeners[0]].values())))
    for model in (model for group in models.values() for model in group.values()):
        check_input(narrowed, _without(model, "trust"), **sampling.arguments())

    if "neural" in listeners:
        if scores:
            _keep_scores(scores, narrowed, out / "scores.csv")
        else:
            settings = ["--seed", str(sampling.seed), "--device", sampling.device]
            settings += ["--encoder", encoder] if encoder else []
            _listen(whole, out / "scores.csv", settings, [*reading.as_arguments(), "--", *corpus])

    fits: dict[str, zp.Fit] = {}
    for each, group in models.items():
        heard = out / "scores.csv" if each == "neural" else None
        fits |= _fit_or_reuse(narrowed, group, heard, sampling, out / "fits", text=not no_text)
    if stale := sorted(path.name for path in (out / "fits").glob("*.nc") if path.stem not in fits):
        tell(f"note: {', '.join(stale)} in {out / 'fits'} came from another run, and stayed out of this one")

    write_csv(side_by_side(fits), out / "choices.csv")
    if sampling.loo:
        write_csv(comparison := zp.compare(fits), out / "comparison.csv")
        show_comparison(comparison)
    else:
        (out / "comparison.csv").unlink(missing_ok=True)
    zp.write_report(fits, out / "report.html", text=not no_text, figures=figures)
    tell(f"wrote {out / 'report.html'}")


def _without(model: "zp.Model", name: str) -> "zp.Model":
    return model.replace(
        **{part: {k: v for k, v in getattr(model, part).items() if k != name} for part in ("priors", "fixed")}
    )


def _models(
    listeners: list[str], saliences: list[str], costs: list[str], speaker: Speaker
) -> dict[str, dict[str, "zp.Model"]]:
    """By listener and name. A prior or a fixed value goes to every model that has its parameter."""
    arguments = speaker.arguments()
    settings = {part: arguments.pop(part) for part in ("priors", "fixed")}
    models: dict[str, dict[str, zp.Model]] = {listener: {} for listener in listeners}
    unused = {*settings["priors"], *settings["fixed"]}
    for listener, salience, cost in product(listeners, saliences, costs):
        model = zp.Model(salience=salience, cost_function=cost, **arguments)
        own = {part: {k: v for k, v in given.items() if model._takes(k)} for part, given in settings.items()}
        model = model.replace(**own) if listener == "neural" else _without(model.replace(**own), "trust")
        models[listener][f"{listener}-{salience}-{cost}"] = model
        unused -= {*model.priors, *model.fixed}
    if unused:
        raise InputError(f"none of these models has a parameter {min(unused)!r}")
    return models


def _keep_scores(given: Path, corpus: Corpus, kept: Path) -> None:
    from bayes_zp.model.scores import read_scores

    scores = read_scores(given, corpus)
    if given.resolve() != kept.resolve():
        write_csv(scores.rename("score").reset_index(), kept)


def _listen(corpus: Corpus, scores: Path, settings: list[str], source: list[str]) -> None:
    """JAX and torch fight over a GPU, so the resolver has a process of its own, which ends before sampling starts."""
    stamp = Stamp(scores, corpus, settings)
    if stamp.is_current():
        return tell(f"reusing {scores}")
    if corpus.text is None:
        raise InputError("the neural listener needs words, which a table lacks; give it --scores", corpus.name)
    if not find_spec("torch"):
        raise InputError("the neural listener needs torch: install bayes-zp with its `neural` extra")
    command = [sys.executable, "-m", "zpr2", "listen", "--out", str(scores), *settings, *source]
    if status := subprocess.run(command, check=False).returncode:
        raise typer.Exit(status if status > 0 else 128 - status)
    stamp.record()


def _fit_or_reuse(
    corpus: Corpus, models: dict[str, "zp.Model"], scores: Path | None, sampling: Sampling, folder: Path, text: bool
) -> dict[str, "zp.Fit"]:
    from bayes_zp.inference.storage import describe_model

    fits, shared = {}, fingerprint(corpus, scores, sampling.arguments(), text)
    for name, model in models.items():
        stamp = Stamp(folder / f"{name}.nc", shared, describe_model(model))
        if stamp.is_current():
            tell(f"reusing {stamp.file}")
            fits[name] = zp.load(stamp.file)
        else:
            fits |= zp.fit_all(corpus, {name: model}, scores=scores, **sampling.arguments())
            fits[name].save(stamp.file, text=text)
            stamp.record()
            tell(f"wrote {stamp.file}")
    return fits
