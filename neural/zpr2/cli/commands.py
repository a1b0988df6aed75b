"""The `zpr2` commands. Each parses its arguments, calls the Python interface and prints."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import zpr2
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import command, new_app
from bayes_zp.cues.referents import describe_referents
from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import require_output
from zpr2 import shipped
from zpr2.annotation.zeros import restored
from zpr2.cli.display import show_scores, show_zeros
from zpr2.cli.options import (
    Device,
    Marked,
    ModelFolder,
    Precision,
    Recovery,
    Resolution,
    Seed,
    Split,
    TrainingOptions,
    WithLists,
    Zeros,
    read_resolution,
)
from zpr2.extra import require_neural
from zpr2.outputs import model_files
from zpr2.progress import tell

app = new_app("ZPR2: find the zero pronouns of a text, restore them and resolve them (Song et al. 2020).")


@app.command(cls=WithLists)
@command
def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. An interrupted run resumes from it.")],
    training: TrainingOptions,
    reading: Reading,
    marked: Marked = None,
    recovery: Recovery = None,
    resolution: Resolution = None,
    preset: Annotated[
        str, typer.Option(help="default; compact, for a folder of 9 MB; or paper, for the paper's protocol.")
    ] = "default",
    rank: Annotated[int | None, typer.Option(min=0, help="Train and save only a difference of this rank.")] = None,
    split: Split = "train",
    zeros: Zeros = "auto",
    detection_weight: Annotated[float | None, typer.Option(min=0, max=100, help="0.1 unless given.")] = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Train the joint network on marked text, or the paper's on data for recovery, resolution or both."""
    zpr2.train(
        out,
        marked=marked,
        recovery=recovery,
        resolution=read_resolution(resolution, reading),
        preset=preset,
        rank=rank,
        split=split,
        zeros=zeros,
        detection_weight=detection_weight,
        encoding=reading.encoding,
        device=device,
        precision=precision,
        **asdict(training),
    )


@app.command(cls=WithLists)
@command
def evaluate(
    reading: Reading,
    folder: ModelFolder = None,
    marked: Marked = None,
    recovery: Recovery = None,
    resolution: Resolution = None,
    split: Split = "test",
    candidates: Annotated[
        str, typer.Option(help="Antecedents may be any span (none), the corpus's phrases (gold), or a tree file's.")
    ] = "none",
    zeros: Zeros = "auto",
    out: Annotated[Path | None, typer.Option(help="The folder for the CSV files; [DIR/]evaluation by default.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Precision, recall and F1 with intervals, beside a baseline, and the predictions gap by gap."""
    tables = zpr2.evaluate(
        folder,
        out or (folder if folder and folder.is_dir() else Path()) / "evaluation",
        marked=marked,
        recovery=recovery,
        resolution=read_resolution(resolution, reading),
        split=split,
        candidates=candidates,
        zeros=zeros,
        seed=seed,
        encoding=reading.encoding,
        device=device,
        precision=precision,
    )
    show_scores(tables["scores"])
    if "referent_scores" in tables:
        typer.echo(describe_referents(tables["referent_scores"].to_dict("records")[0]))


@app.command()
@command
def annotate(
    folder: ModelFolder = None,
    text_file: Annotated[Path | None, typer.Argument(help="Plain text; standard input without it.")] = None,
    marked: Annotated[
        bool, typer.Option("--marked", help="Write a draft of marked text, which bayes-zp reads as a corpus.")
    ] = False,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Write a line of JSON for each zero, not the text.")] = False,
    table: Annotated[
        bool, typer.Option("--table", help="Show each zero with its pronoun, antecedent and probabilities.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a page with the chains, and what to check first.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="The text's encoding. The output is UTF-8.")] = "utf-8",
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Write a text out again with its dropped pronouns restored, each in angle brackets."""
    if marked + jsonl + table + (html is not None) > 1:
        raise InputError("give only one of --marked, --jsonl, --table and --html")
    if folder and not text_file and not folder.is_dir() and str(folder) != shipped.NAME:
        folder, text_file = None, folder
    require_output(html, [text_file, *model_files(shipped.model_folder(folder))])
    text = _standard_input(encoding) if text_file in (None, Path("-")) else read_text(Path(str(text_file)), encoding)
    if not text.strip():
        raise InputError("the text is empty", text_file or "standard input")
    annotator = zpr2.load(folder, device=device, precision=precision)
    if html is not None:
        annotator.write_page(text, html)
        tell(f"Wrote {html}.")
        return
    zeros = [] if marked else annotator.zeros(text)
    lines = (json.dumps(zero._asdict(), ensure_ascii=False) + "\n" for zero in zeros)
    written = annotator.marked(text) if marked else "".join(lines) if jsonl else restored(text, zeros)
    with _writing_to_standard_output():
        if table:
            show_zeros(text, zeros)
        else:
            typer.echo(written.encode(), nl=False)


@contextmanager
def _writing_to_standard_output() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # typer ends quietly when a reader such as `head` has had enough
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again to write its buffer at exit
        raise InputError(f"cannot be written: {error.strerror}", "standard output") from None


def _standard_input(encoding: str) -> str:
    try:
        return sys.stdin.buffer.read().decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(f"this is not {encoding} text; name its encoding with --encoding", "standard input") from None


@app.command(cls=WithLists)
@command
def listen(
    sources: CorpusArgument,
    out: Annotated[Path, typer.Option(help="The CSV file of scores.")],
    training: TrainingOptions,
    reading: Reading,
    init: Annotated[Path | None, typer.Option(metavar="DIR", help="Start each resolver from this model.")] = None,
    recovery: Recovery = None,
    folds: Annotated[int, typer.Option(min=2, help="Groups of documents, each scored by its own resolver.")] = 5,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Apply this model, and train nothing.")] = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Score every choice: how likely a listener would be to find its referent, were it a zero."""
    require_neural()  # before reading, which takes minutes for a large corpus
    zpr2.listen(
        reading.read(sources),
        out,
        init=init,
        model=model,
        recovery=recovery,
        folds=folds,
        encoding=reading.encoding,
        device=device,
        precision=precision,
        **asdict(training),
    )
