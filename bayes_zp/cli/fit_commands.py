"""Commands that make a fit or use one."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import bayes_zp as zp
from bayes_zp.cli.options import (
    CostFunction,
    Device,
    FitFile,
    ModelOptions,
    NoText,
    OneListener,
    Salience,
    Sampling,
    ScoresFile,
    scores_file,
    split_assignment,
)
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import write_table
from bayes_zp.cues.listening import FOLDS
from bayes_zp.errors import InputError, counted, tell
from bayes_zp.outputs import require_output, write_files


def _load(path: Path, any_kind: bool = False) -> "zp.Fit":
    from bayes_zp.results.fit import load_speaker

    loaded = zp.load(path) if any_kind else load_speaker(path)
    if not loaded.diagnostics.trusted:
        tell(f"warning: {loaded.diagnostics}")
    return loaded


def fit(
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="FIT.nc", help="The netCDF file to write.")],
    speaker: ModelOptions,
    sampling: Sampling,
    reading: Reading,
    salience: Salience = "recency",
    cost_function: CostFunction = "global",
    listener: OneListener = None,
    scores: ScoresFile = None,
    no_text: NoText = False,
) -> None:
    """Infer one speaker's parameters with NUTS, check the result and save it."""
    read = reading.read(corpus)
    require_output(out, [*read.files, scores])
    model = zp.Model(salience=salience, cost_function=cost_function, **speaker.arguments())
    result = zp.fit(read, model, listener=listener, scores=scores_file(scores, reading.encoding), **asdict(sampling))
    result.save(out, text=not no_text)
    typer.echo(result)
    tell(f"wrote {out}")


def predict(
    fit: FitFile,
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="CHOICES.csv", help="The CSV file to write.")],
    reading: Reading,
    scores: ScoresFile = None,
    device: Device = "auto",
) -> None:
    """Give each choice of a corpus its L, C, P(zero) and log score."""
    read = reading.read(corpus)
    require_output(out, [fit, *read.files, scores])
    choices = _load(fit).predict(read, scores_file(scores, reading.encoding), device=device)
    write_table(choices, out)
    elpd = choices["elpd"]
    typer.echo(f"{counted(len(elpd), 'choice')}: elpd {elpd.sum():.1f}, log loss {-elpd.mean():.4f}")


def effects(
    fit: FitFile,
    of: Annotated[
        str, typer.Option(metavar="COLUMN", help="Yours, or role, person, previous_form, distance or score.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="EFFECTS.csv", help="The CSV file to write.")] = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Give the effect within each of its groups.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE", help="Hold a column at a value, or list values as in distance=1,2,5. Repeats."
        ),
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="What the other levels are set against.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="EFFECTS.pdf", help="A figure to write: .pdf, .svg or .png.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Say how much a column moves P(zero), with intervals."""
    for file in (out, plot):
        require_output(file, [fit])
    if plot and (plot.suffix[1:].lower() not in ("pdf", "svg", "png") or plot == out):
        raise InputError("a figure needs a file of its own, whose name ends in .pdf, .svg or .png", plot)
    values: dict[str, list[str]] = {}
    for column, given in map(split_assignment, at or ()):
        if not (column and given):
            raise InputError(f"--at {column}: write it as --at role=subject")
        values.setdefault(column, []).extend(given.replace("，", ",").split(","))
    from bayes_zp.report.effect_findings import as_text
    from bayes_zp.report.plots import effects_of
    from bayes_zp.report.style import rendered
    from bayes_zp.results.effects import applies_to
    from bayes_zp.results.fit import load_speaker
    from bayes_zp.results.record import fitted_design

    loaded = load_speaker(fit)
    table = loaded.effects(of, by, at=values, reference=reference, device=device)
    typer.echo(as_text(table))
    if first := (~applies_to(fitted_design(loaded), table["of"][0])).mean():
        tell(f"note: {first:.0%} of the choices are first mentions, which are left out")
    write_table(table, out)
    if plot:
        write_files({plot: rendered(effects_of(table, loaded.diagnostics.trusted), plot.suffix[1:].lower())})
        tell(f"wrote {plot}")


def choose(
    fit: FitFile,
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="FORMS.csv", help="The CSV file to write.")],
    reading: Reading,
    sample: Annotated[bool, typer.Option("--sample", help="Draw each form, in place of taking the likelier.")] = False,
    seed: Annotated[int, typer.Option(help="The same seed draws the same forms.")] = 0,
    again: Annotated[bool, typer.Option("--again", help="Choose the given forms too, and score the result.")] = False,
    scores: ScoresFile = None,
) -> None:
    """Choose the forms that a mention table leaves empty, from left to right."""
    read = reading.read(corpus, open_forms=True)
    require_output(out, [fit, *read.files, scores])
    loaded = _load(fit)
    forms = loaded.choose(read, scores_file(scores, reading.encoding), sample=sample, seed=seed, again=again)
    write_table(forms, out)
    typer.echo(f"{counted(len(forms), 'choice')}, {(forms['form'] == 'zero').sum():,} of them zero")
    names = {"accuracy": "the speaker", "rule_accuracy": "Yeh and Mellish's rule", "overt_accuracy": "always overt"}
    if found := [f"{name} {forms.attrs[key]:.1%}" for key, name in names.items() if key in forms.attrs]:
        typer.echo(f"Agreement with the given forms: {', '.join(found)}")
        _note_if_seen(read, loaded)


def _note_if_seen(corpus: "zp.Corpus", fit: "zp.Fit") -> None:
    if corpus.choices["document"].isin(fit.corpus.choices["document"]).any():
        tell("note: the fit has seen some of these documents, so this is no held-out score")


def resolve(
    fit: FitFile,
    corpus: CorpusArgument,
    reading: Reading,
    out: Annotated[Path | None, typer.Option(help="A CSV file for every zero's candidates.")] = None,
) -> None:
    """Resolve a corpus's zeros with the pragmatic listener of Eq. 1, and score it."""
    loaded, read = _load(fit), reading.read(corpus)
    require_output(out, [fit, *read.files])
    candidates = loaded.resolve(read)
    write_table(candidates, out)
    typer.echo(
        f"{counted(candidates['id'].nunique(), 'zero')}: the right referent for {candidates.attrs['accuracy']:.1%}; "
        f"by salience alone, {candidates.attrs['salience_accuracy']:.1%}"
    )
    _note_if_seen(read, loaded)


def listen(
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="SCORES.csv", help="The CSV file to write.")],
    reading: Reading,
    referents: Annotated[
        Path | None, typer.Option(metavar="REFERENTS.csv", help="Also write id, right and p_true for each true zero.")
    ] = None,
    listener: Annotated[str, typer.Option(help="cues is trained on zeros, and literal on all mentions.")] = "cues",
    folds: Annotated[int, typer.Option(help="Each fold of documents is scored after adapting to the others.")] = FOLDS,
    seed: Annotated[int, typer.Option(help="The same seed gives the same scores.")] = 0,
) -> None:
    """Score every choice with the cues listener, which needs no words, no torch and no download."""
    zp.listen(reading.read(corpus), out, referents=referents, listener=listener, folds=folds, seed=seed)
    tell(f"wrote {out}")


def export(fit: FitFile, out: Annotated[Path, typer.Option(metavar="DRAWS.csv", help="The file to write.")]) -> None:
    """Write the draws as CSV, with .chain, .iteration and .draw for R."""
    require_output(out, [fit])
    write_table(_load(fit, any_kind=True).to_frame(), out)


def simulate(
    choices: Annotated[int, typer.Option(help="How many choices to generate.")],
    out: Annotated[Path, typer.Option(metavar="MENTIONS.csv", help="The mention table to write.")],
    speaker: ModelOptions,
    salience: Salience = "recency",
    cost_function: CostFunction = "global",
    seed: Annotated[int, typer.Option(help="The same seed gives the same corpus.")] = 0,
    groups: Annotated[int, typer.Option(min=2, help="How many groups each --by has.")] = 6,
) -> None:
    """Generate discourses from the model. A parameter that is not fixed takes its prior's median."""
    require_output(out)
    model = zp.Model(salience=salience, cost_function=cost_function, **speaker.arguments())
    simulation = zp.simulate(choices, model, seed=seed, groups=groups)
    write_table(simulation.corpus.mentions, out)
    typer.echo(simulation.corpus)
    for name, value in simulation.parameters.items():
        typer.echo(f"{name} = {value:.6g}")
    typer.echo(f"To recover the cost exactly, fit with --mean-length {simulation.mean_length:.6g}")


COMMANDS = [fit, effects, predict, choose, resolve, listen, export, simulate]
