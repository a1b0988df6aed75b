"""The `zpr2` command. Each command imports torch only once it runs, so that help works without it."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_zp.cli.support import CorpusArgument, Reading, command, new_app, tell
from bayes_zp.errors import InputError
from bayes_zp.files import write_csv
from zpr2.settings import LISTENER, Settings

app = new_app("ZPR²: find the zero pronouns of a text, restore them and resolve them (Song et al. 2020).")

Device = Annotated[str, typer.Option(help="auto, cpu or gpu.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]


@app.callback()
def main() -> None:
    pass


def require_neural() -> None:
    if missing := [name for name in ("torch", "transformers", "safetensors") if not importlib.util.find_spec(name)]:
        raise InputError(f"ZPR² needs {', '.join(missing)}: pip install 'bayes-zp[neural]'")


@dataclasses.dataclass
class Training:
    """What may be set for any training."""

    encoder: Annotated[
        str | None,
        typer.Option(help="A Hugging Face name or a folder. By default BERT: Chinese for Chinese, else multilingual."),
    ] = None
    layers: Annotated[int | None, typer.Option(min=0, help="How many of the encoder's top layers to train.")] = None
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the training data.")] = None
    seed: Seed = 0

    def settings(self, base: Settings, **more: Any) -> Settings:
        given = {"layers": self.layers, "epochs": self.epochs, "seed": self.seed} | more
        return dataclasses.replace(base, **{name: value for name, value in given.items() if value is not None})


@app.command()
@command
def listen(
    sources: CorpusArgument,
    out: Annotated[Path, typer.Option(help="The CSV file of scores.")],
    training: Training,
    reading: Reading,
    folds: Annotated[int, typer.Option(min=2, help="Groups of documents, each scored by its own resolver.")] = 5,
    device: Device = "auto",
) -> None:
    """Score every choice: how likely a hearer would be to find its referent, were it a zero."""
    require_neural()
    from zpr2.devices import choose_device
    from zpr2.documents import from_corpus
    from zpr2.listener import assign_folds, cross_fit
    from zpr2.model import Model
    from zpr2.referents import referent_scores
    from zpr2.training import Data

    where = choose_device(device)
    corpus = reading.read(sources)
    documents = from_corpus(corpus)
    fold_of = assign_folds(corpus.choices, folds)
    model = Model.pretrained(training.encoder, documents, training.settings(LISTENER), where)
    table = cross_fit(model, corpus, fold_of, (Data(), Data()), tell)
    write_csv(corpus.choices[["id"]].merge(table[["id", "score", "candidates", "fold"]], how="left"), out)
    zeros = table[table["id"].isin(corpus.choices.loc[corpus.choices["form"] == "zero", "id"])]
    tell(str(referent_scores(zeros, training.seed)))
