"""The `zpr2` commands. Each parses its arguments, calls the Python interface and prints."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer.core import TyperCommand

import zpr2
from bayes_zp.bootstrap import format_estimate
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import command, new_app
from bayes_zp.cues.listening import describe_referents
from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.outputs import require_output
from zpr2.api import require_neural
from zpr2.display import Zero, context, mark, restored
from zpr2.folders import SHIPPED_NAME, model_files, model_folder
from zpr2.progress import tell
from zpr2.text.dialogue import holds_dialogue

LISTS = ("--marked", "--recovery", "--resolution")

ModelFolder = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A model that `zpr2 train` saved. By default the one for Chinese."),
]
Recovery = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE...", help="Text with restored pronouns, in GuoFeng's format: files or folders."),
]
Split = Annotated[str, typer.Option(help="Which documents: train, development, test or all.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


@dataclass
class HardwareOptions:
    device: Annotated[str, typer.Option(help="auto, cpu, gpu, or mps for Apple's GPU.")] = "auto"
    precision: Annotated[str, typer.Option(help="float32, bfloat16, int8, or auto: the fastest that suits.")] = "auto"


@dataclass
class DataOptions:
    """What a model is trained or scored on."""

    marked: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="Marked Chinese text: files, or folders such as train and test."),
    ] = None
    recovery: Recovery = None
    resolution: Annotated[
        list[str] | None,
        typer.Option(metavar="CORPUS...", help="Any corpus with words that bayes-zp reads, and dialogue."),
    ] = None
    zeros: Annotated[str, typer.Option(help="auto finds the zeros; gold is given their positions.")] = "auto"

    def keywords(self, reading: Reading) -> dict[str, Any]:
        """Of `resolution`, the files of dialogue stay as they were named, and the rest are read as one corpus."""
        resolution: list[Any] = [each for each in self.resolution or () if holds_dialogue(each, reading.encoding)]
        if rest := [each for each in self.resolution or () if each not in resolution]:
            resolution.append(reading.read(rest))
        elif resolution and reading != Reading(encoding=reading.encoding):
            raise InputError("of the options for reading a corpus, dialogue takes only --encoding")
        return asdict(self) | {"resolution": resolution or None, "encoding": reading.encoding}


@dataclass
class TrainingOptions:
    """What may be set for any training."""

    encoder: Annotated[
        str | None,
        typer.Option(help="A Hugging Face name or a folder. By default BERT: Chinese for Chinese, else multilingual."),
    ] = None
    layers: Annotated[int | None, typer.Option(min=0, help="How many of the encoder's top layers to train.")] = None
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the training data.")] = None
    learning_rate: Annotated[float | None, typer.Option(min=0, max=1, help="The learning rate at its peak.")] = None
    batch_tokens: Annotated[int | None, typer.Option(min=1, help="The most tokens in a batch.")] = None
    seed: Seed = 0


class WithLists(TyperCommand):
    """Lets an option take every value up to the next option, as `--recovery *.zh` needs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeated: list[str] = []
        option = None
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in LISTS and repeated[-1] != option:
                repeated.append(str(option))
            repeated.append(word)
        return super().parse_args(ctx, repeated)


app = new_app("ZPR2: find the zero pronouns of a text, restore them and resolve them (Song et al. 2020).")


@app.command(cls=WithLists)
@command
def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. An interrupted run resumes from it.")],
    data: DataOptions,
    training: TrainingOptions,
    reading: Reading,
    hardware: HardwareOptions,
    preset: Annotated[
        str, typer.Option(help="default; compact, for a folder of 9 MB; or paper, for the paper's protocol.")
    ] = "default",
    rank: Annotated[int | None, typer.Option(min=0, help="Train and save only a difference of this rank.")] = None,
    split: Split = "train",
    detection_weight: Annotated[float | None, typer.Option(min=0, max=100, help="0.1 unless given.")] = None,
) -> None:
    """Train the joint network on marked text, or the paper's on data for recovery, resolution or both."""
    shared = data.keywords(reading) | asdict(training) | asdict(hardware)
    zpr2.train(out, preset=preset, rank=rank, split=split, detection_weight=detection_weight, **shared)


@app.command(cls=WithLists)
@command
def evaluate(
    data: DataOptions,
    reading: Reading,
    hardware: HardwareOptions,
    folder: ModelFolder = None,
    split: Split = "test",
    candidates: Annotated[
        str, typer.Option(help="Antecedents may be any span (none), the corpus's phrases (gold), or a tree file's.")
    ] = "none",
    out: Annotated[Path | None, typer.Option(help="The folder for the CSV files; [DIR/]evaluation by default.")] = None,
    seed: Seed = 0,
) -> None:
    """Precision, recall and F1 with intervals, beside a baseline, and the predictions gap by gap."""
    out = out or (folder if folder and folder.is_dir() else Path()) / "evaluation"
    shared = data.keywords(reading) | asdict(hardware)
    tables = zpr2.evaluate(folder, out, split=split, candidates=candidates, seed=seed, **shared)
    _show_scores(tables["scores"])
    if "referent_scores" in tables:
        typer.echo(describe_referents(tables["referent_scores"].to_dict("records")[0]))


@app.command()
@command
def annotate(
    hardware: HardwareOptions,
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
) -> None:
    """Write a text out again with its dropped pronouns restored, each in angle brackets."""
    if marked + jsonl + table + (html is not None) > 1:
        raise InputError("give only one of --marked, --jsonl, --table and --html")
    if folder and not text_file and not folder.is_dir() and str(folder) != SHIPPED_NAME:
        folder, text_file = None, folder
    require_output(html, [text_file, *model_files(model_folder(folder))])
    text = _standard_input(encoding) if text_file in (None, Path("-")) else read_text(Path(str(text_file)), encoding)
    if not text.strip():
        raise InputError("the text is empty", text_file or "standard input")
    annotator = zpr2.load(folder, **asdict(hardware))
    if html is not None:
        annotator.write_page(text, html)
        tell(f"Wrote {html}.")
        return
    zeros = [] if marked else annotator.zeros(text)
    lines = (json.dumps(zero._asdict(), ensure_ascii=False) + "\n" for zero in zeros)
    written = annotator.marked(text) if marked else "".join(lines) if jsonl else restored(text, zeros)
    try:
        if table:
            _show_zeros(text, zeros)
        else:
            typer.echo(written.encode(), nl=False)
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
    hardware: HardwareOptions,
    init: Annotated[Path | None, typer.Option(metavar="DIR", help="Start each resolver from this model.")] = None,
    recovery: Recovery = None,
    folds: Annotated[int, typer.Option(min=2, help="Groups of documents, each scored by its own resolver.")] = 5,
    model: Annotated[Path | None, typer.Option(metavar="DIR", help="Apply this model, and train nothing.")] = None,
) -> None:
    """Score every choice: how likely a listener would be to find its referent, were it a zero."""
    require_neural()  # before reading, which takes minutes for a large corpus
    shared: dict[str, Any] = asdict(training) | asdict(hardware) | {"encoding": reading.encoding}
    zpr2.listen(reading.read(sources), out, init=init, model=model, recovery=recovery, folds=folds, **shared)


def _show_scores(scores: pd.DataFrame) -> None:
    for data, rows in scores.groupby("data", sort=False):
        table = Table(
            "task", "zeros", "P", "R", "F1 (95% interval)", "baseline", title=f"On the {data} data", box=box.SIMPLE
        )
        for column in table.columns[1:]:
            column.justify = "right"
        model, baseline = (rows[rows["system"] == system].to_dict("records") for system in ("model", "baseline"))
        for row, trivial in zip(model, baseline, strict=True):
            if row["zeros"] or row["predicted"]:
                name = row["task"] if row["subset"] == "all" else f"  {row['subset']}"
                figures = f"{row['zeros']:,}", f"{row['precision']:.1f}", f"{row['recall']:.1f}"
                table.add_row(name, *figures, format_estimate(row, "f1"), f"{trivial['f1']:.1f}")
        Console(markup=False, highlight=False).print(table)


def _show_zeros(text: str, zeros: Sequence[Zero]) -> None:
    def answer(words: str | None, p: float | None) -> Text:
        return Text() if p is None else Text.assemble(_printable(words or ""), (f" {p:.0%}", "dim"))

    table = Table("line", "in context", "P(zero)", "pronoun", "antecedent", box=box.SIMPLE)
    if is_rated := any(zero.confidence is not None for zero in zeros):
        table.add_column("sure")
    for column in table.columns:
        column.overflow = "fold"
    for zero in zeros:
        before, after = map(_printable, context(text, zero.offset, zero.offset))
        answers = answer(zero.pronoun, zero.p_pronoun), answer(zero.antecedent_text, zero.p_antecedent)
        shown = Text.assemble(before, (mark(zero), "bold"), after)
        rating = [f"{zero.confidence:.0%}"] if is_rated else []
        table.add_row(str(zero.line), shown, f"{zero.p_zero:.0%}", *answers, *rating)
    Console(highlight=False).print(table if zeros else "No zero pronoun was found.")


def _printable(words: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in words)
