"""`bayes-zp continuation`."""

from pathlib import Path
from typing import Annotated

import typer

import bayes_zp as zp
from bayes_zp.cli.options import Device
from bayes_zp.cli.reading import OwnCodes, OwnColumns, TextEncoding, own_codes, own_columns
from bayes_zp.errors import tell


def continuation(
    trials: Annotated[
        str, typer.Argument(metavar="TRIALS.csv", help="A table with item, prompt, referent and form, or `sample`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report, tables and fit.")],
    condition: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="What the experiment varied. Repeats.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A group, such as the writer. Repeats.")
    ] = None,
    column: OwnColumns = None,
    value: OwnCodes = None,
    encoding: TextEncoding = "utf-8",
    chains: Annotated[int, typer.Option(help="Independent chains.")] = 4,
    draws: Annotated[int, typer.Option(help="Kept draws in each chain.")] = 1000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same draws.")] = 0,
    device: Device = "auto",
) -> None:
    """Compare the Bayesian, Expectancy, Mirror and RSA models on a passage-continuation experiment."""
    result = zp.continuation(
        trials,
        out,
        condition=condition or (),
        by=by or (),
        columns=own_columns(column or []),
        values=own_codes(value or []),
        encoding=encoding,
        chains=chains,
        draws=draws,
        seed=seed,
        device=device,
    )
    typer.echo(result)
    tell(f"wrote {out / 'report.html'}")
