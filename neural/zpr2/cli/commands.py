"""The `zpr2` command. Each command imports torch only once it runs, so that help works without it."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

import zpr2
from bayes_zp.cli.reading import CorpusArgument, Reading
from bayes_zp.cli.support import command, new_app, tell
from bayes_zp.errors import InputError, require_known
from bayes_zp.files import read_text
from bayes_zp.outputs import require_writable, write_csv
from zpr2.cli.display import describe_referents, show_scores
from zpr2.cli.options import Device, ModelFolder, Recovery, Resolution, Seed, Split, TrainingOptions, WithLists, Zeros
from zpr2.extra import require_neural
from zpr2.settings import JOINT_LISTENER, LISTENER, PRESETS
from zpr2.text.documents import from_corpus
from zpr2.text.sources import Sources, candidate_phrases, read_recovery

app = new_app("ZPR²: find the zero pronouns of a text, restore them and resolve them (Song et al. 2020).")


def _sources(recovery: list[str] | None, resolution: list[str] | None, reading: Reading) -> Sources:
    if not (recovery or resolution):
        raise InputError("give --recovery, --resolution or both")
    return Sources(read_recovery(recovery or (), reading.encoding), reading.read(resolution) if resolution else None)


def _is_gold(zeros: str) -> bool:
    require_known("--zeros", zeros, ("auto", "gold"))
    return zeros == "gold"


@app.command(cls=WithLists)
@command
def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder. An interrupted run resumes from it.")],
    training: TrainingOptions,
    reading: Reading,
    recovery: Recovery = None,
    resolution: Resolution = None,
    preset: Annotated[str, typer.Option(help="default, or paper for the paper's settings and protocol.")] = "default",
    split: Split = "train",
    zeros: Zeros = "auto",
    detection_weight: Annotated[float | None, typer.Option(min=0, max=100, help="0.1 unless given.")] = None,
    pretraining_epochs: Annotated[
        int | None, typer.Option(min=0, help="First passes over the recovery data with its overt pronouns removed.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Train one model for recovery, resolution or both, with detection beside them."""
    require_known("preset", preset, PRESETS)
    settings = training.settings(
        PRESETS[preset],
        gold_zeros=_is_gold(zeros),
        detection_weight=detection_weight,
        pretraining_epochs=pretraining_epochs,
    )
    sources = _sources(recovery, resolution, reading)
    documents = sources.for_training(split, hold_out=settings.hold_out_training)
    require_neural()
    from zpr2.network.devices import choose_device
    from zpr2.training.stages import train_new

    train_new(training.encoder, settings, documents, sources.corpus, out, choose_device(device), tell)
    tell(f"Saved the model in {out}.")


@app.command(cls=WithLists)
@command
def evaluate(
    folder: ModelFolder,
    reading: Reading,
    recovery: Recovery = None,
    resolution: Resolution = None,
    split: Split = "test",
    candidates: Annotated[
        str, typer.Option(help="Antecedents are any span (none), the corpus's phrases (gold), or a file of trees'.")
    ] = "none",
    zeros: Zeros = "auto",
    out: Annotated[Path | None, typer.Option(help="The folder for the CSV files; DIR/evaluation by default.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Precision, recall and F1 with intervals, beside a baseline, and the predictions gap by gap."""
    gold_zeros, sources = _is_gold(zeros), _sources(recovery, resolution, reading)
    if sources.corpus is not None:
        sources.phrases = candidate_phrases(candidates, sources.corpus, reading.encoding)
    elif candidates != "none":
        raise InputError("--candidates is for --resolution")
    documents = sources.documents(split)
    require_neural()
    from zpr2.evaluation import tasks as evaluation
    from zpr2.evaluation.referents import referent_scores
    from zpr2.listener.cross_fitting import listen_with
    from zpr2.network.devices import choose_device
    from zpr2.network.model import ZPR2Model

    model = ZPR2Model.load(folder, choose_device(device))
    out = out or folder / "evaluation"
    require_writable(out / "scores.csv")
    for task, each in documents.items():
        model.require(task, folder)
        if seen := model.has_seen(each):
            tell(
                f"note: {len(seen)} of these {len(each)} documents served to train or tune the model: this is no test."
            )
    results = {
        task: evaluation.evaluate(model, each, task, gold_zeros=gold_zeros, seed=seed)
        for task, each in documents.items()
    }
    tables = {f"{task}_gaps": result.gaps for task, result in results.items()}
    tables["scores"] = pd.concat(result.scores for result in results.values())
    show_scores(tables["scores"])
    if (corpus := sources.corpus_split(split)) is not None and len(
        table := listen_with(model, corpus, zeros_only=True)
    ):
        scores = referent_scores(table, seed)
        tables |= {"referents": table, "referent_scores": pd.DataFrame([scores])}
        typer.echo(describe_referents(scores))
    for name, table in tables.items():
        write_csv(table, out / f"{name}.csv")
    tell(f"Wrote {', '.join(f'{name}.csv' for name in tables)} in {out}.")


@app.command()
@command
def annotate(
    folder: ModelFolder,
    text_file: Annotated[Path | None, typer.Argument(help="Plain text; standard input without it.")] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Write a line of JSON a zero, not the text.")] = False,
    encoding: Annotated[str, typer.Option(help="The text's encoding. The output is UTF-8.")] = "utf-8",
    device: Device = "auto",
) -> None:
    """Write a text out again with its dropped pronouns restored as <他>."""
    text = _standard_input(encoding) if text_file in (None, Path("-")) else read_text(Path(str(text_file)), encoding)
    if not text.strip():
        raise InputError("the text is empty", text_file or "standard input")
    annotator = zpr2.load(folder, device=device)
    if jsonl:
        output = "".join(json.dumps(zero._asdict(), ensure_ascii=False) + "\n" for zero in annotator.zeros(text))
    else:
        output = annotator.restore(text)
    typer.echo(output.encode(), nl=False)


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
) -> None:
    """Score every choice: how likely a hearer would be to find its referent, were it a zero."""
    if model and (init or recovery or dataclasses.replace(training, seed=0) != TrainingOptions()):
        raise InputError("--model trains nothing, so it takes no training options; --init trains further")
    if init and training.encoder:
        raise InputError("--init brings its own encoder; leave out --encoder")
    require_writable(out)
    require_neural()
    from zpr2.evaluation.referents import referent_scores
    from zpr2.listener import cross_fitting as listener
    from zpr2.network.devices import choose_device
    from zpr2.network.model import ZPR2Model

    where, corpus = choose_device(device), reading.read(sources)
    documents = from_corpus(corpus)
    if model:
        resolver = listener.load_unless_seen(model, documents, where)
        resolver.require("resolution", model)
        if "ranking" not in resolver.tasks:
            tell("note: this model was not trained to rank mentions, so its scores are not calibrated.")
        table = listener.listen_with(resolver, corpus)
    else:
        fold_of = listener.assign_folds(corpus.choices, folds)
        passages = Sources(read_recovery(recovery or (), reading.encoding)).for_training("train")
        settings = training.settings(JOINT_LISTENER if recovery else LISTENER)
        if init:
            resolver = dataclasses.replace(listener.load_unless_seen(init, documents, where), settings=settings)
        else:
            resolver = ZPR2Model.pretrained(training.encoder, documents, settings, where)
        table = listener.cross_fit(resolver, corpus, fold_of, passages, tell)
    choices = corpus.choices[["id", "form"]].merge(table, how="left", on="id")
    write_csv(choices.filter(["id", "score", "candidates", "fold"]), out)
    if len(true_zeros := table[table["id"].isin(choices.loc[choices["form"] == "zero", "id"])]):
        tell(describe_referents(referent_scores(true_zeros, training.seed)))
