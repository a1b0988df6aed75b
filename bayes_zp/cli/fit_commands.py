"""Commands that make a fit or use one."""

from pathlib import Path
from typing import Annotated

import typer

import bayes_zp as zp
from bayes_zp.cli.options import (
    CostFunction,
    FitFile,
    ModelOptions,
    NoText,
    OneListener,
    Salience,
    Sampling,
    ScoresFile,
    scores_file,
)
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import write_table
from bayes_zp.cues.cross_fitting import FOLDS
from bayes_zp.errors import tell
from bayes_zp.outputs import require_output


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
    result = zp.fit(
        read, model, listener=listener, scores=scores_file(scores, reading.encoding), **sampling.arguments()
    )
    result.save(out, text=not no_text)
    typer.echo(result)
    tell(f"wrote {out}")


def predict(
    fit: FitFile,
    corpus: CorpusArgument,
    out: Annotated[Path, typer.Option(metavar="CHOICES.csv", help="The CSV file to write.")],
    reading: Reading,
    scores: ScoresFile = None,
) -> None:
    """Give each choice of a corpus its L, C, P(zero) and log score."""
    read = reading.read(corpus)
    require_output(out, [fit, *read.files, scores])
    choices = _load(fit).predict(read, scores_file(scores, reading.encoding))
    write_table(choices, out)
    typer.echo(f"{len(choices):,} choices: elpd {choices['elpd'].sum():.1f}, log loss {-choices['elpd'].mean():.4f}")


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
        f"{candidates['id'].nunique():,} zeros: the right referent for {candidates.attrs['accuracy']:.1%}; "
        f"by salience alone, {candidates.attrs['salience_accuracy']:.1%}"
    )
    if read.choices["document"].isin(loaded.corpus.choices["document"]).any():
        tell("note: the fit has seen some of these documents, so this is no held-out score")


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


COMMANDS = [fit, predict, resolve, listen, export, simulate]
