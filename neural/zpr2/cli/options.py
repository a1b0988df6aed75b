"""The options that the `zpr2` commands share."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bayes_zp.cli.reading import Reading
from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from zpr2.text.sources import holds_dialogue

LISTS = ("--marked", "--recovery", "--resolution")

ModelFolder = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A model that `zpr2 train` saved. By default the one for Chinese."),
]
Marked = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE...", help="Marked Chinese text: files, or folders such as train, development and test."),
]
Recovery = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE...", help="Text with restored pronouns, in GuoFeng's format: files or folders."),
]
Resolution = Annotated[
    list[str] | None, typer.Option(metavar="CORPUS...", help="Any corpus with words that bayes-zp reads, and dialogue.")
]
Split = Annotated[str, typer.Option(help="Which documents: train, development, test or all.")]
Zeros = Annotated[str, typer.Option(help="auto finds the zeros; gold is given their positions.")]
Device = Annotated[str, typer.Option(help="auto, cpu, gpu, or mps for Apple's GPU.")]
Precision = Annotated[str, typer.Option(help="float32, bfloat16, int8, or auto: the fastest that suits.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]


def read_resolution(sources: list[str] | None, reading: Reading) -> list[str | Corpus] | None:
    """The files of dialogue as they were named, and the rest read as one corpus."""
    if not sources:
        return None
    dialogues = [each for each in sources if holds_dialogue(each, reading.encoding)]
    if rest := [each for each in sources if each not in dialogues]:
        return [*dialogues, reading.read(rest)]
    if reading != Reading(encoding=reading.encoding):
        raise InputError("of the options for reading a corpus, dialogue takes only --encoding")
    return [*dialogues]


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


@dataclasses.dataclass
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
