"""The Python interface: all that the `zpr2` commands do. Each function imports torch only when it is called."""

from dataclasses import replace
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayes_zp.corpus import CorpusLike
from bayes_zp.cues.listening import describe_referents, referent_scores
from bayes_zp.errors import InputError, require_known
from bayes_zp.outputs import require_output, write_csv, write_files
from zpr2.folders import encoder_files, installed_folder, model_files, model_folder
from zpr2.progress import note, showing_progress, tell
from zpr2.settings import CHINESE_ENCODER, JOINT_NETWORK, LISTENER, LISTENER_WITH_RECOVERY, PRESETS, checked
from zpr2.text.documents import from_corpus
from zpr2.text.sources import Files, ResolutionData, Sources, read_corpus

if TYPE_CHECKING:
    from zpr2.annotator import Annotator

EVALUATION_TABLES = ("scores", "marked_gaps", "recovery_gaps", "resolution_gaps", "referents", "referent_scores")


def load(folder: str | Path | None = None, *, device: str = "auto", precision: str = "auto") -> "Annotator":
    """Open a trained model.

    Args:
        folder: Where `train` saved the model. By default the model for Chinese, from the package zpr2-zh.
        device: `auto`, `cpu`, `gpu`, or `mps` for Apple's GPU.
        precision: The encoder's: `float32`, `bfloat16`, `int8`, or `auto` for the fastest that suits the model.

    Returns:
        An annotator, with the methods `zeros(text)`, `restore(text)`, `marked(text)` and `write_page(text, path)`.

    Example:
        >>> zpr2.load().restore("你去哪儿了？去了一趟超市。")
    """
    require_neural()
    folder = model_folder(folder)
    from zpr2.annotator import Annotator
    from zpr2.either_model import load_model
    from zpr2.network.encoder import choose_hardware

    return Annotator(load_model(folder, choose_hardware(device, precision)))


def train(
    out: str | Path,
    *,
    marked: Files | None = None,
    recovery: Files | None = None,
    resolution: ResolutionData | None = None,
    encoder: str | Path | None = None,
    preset: str = "default",
    split: str = "train",
    zeros: str = "auto",
    layers: int | None = None,
    rank: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    detection_weight: float | None = None,
    batch_tokens: int | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    device: str = "auto",
    precision: str = "auto",
    progress: bool = True,
) -> "Annotator":
    """Train a model and save it. A number left at None is the preset's.

    Marked text trains the joint network. Other data, or another preset, trains the paper's.

    Args:
        out: The model's folder. After an interruption, the same call resumes from it.
        marked: Files or folders of marked Chinese text. Folders named train, development and test are its splits.
        recovery: Files or folders of text with restored pronouns, in GuoFeng's format.
        resolution: A corpus with words or anything that `bayes_zp.read` takes, files of dialogue, or a list of both.
        encoder: A Hugging Face name or a folder. By default, Chinese BERT for Chinese and else multilingual BERT.
        preset: `default`; `compact`, for a folder of 9 MB; or `paper`, for the protocol of Song et al.
        split: The documents to train on: `train`, `development`, `test` or `all`.
        zeros: `auto`, or `gold` to train resolution at the true zeros only.
        layers: How many of the encoder's top layers to train.
        rank: Above 0, train and save only a difference of this rank from the encoder.
        epochs: The most passes over the training data.
        learning_rate: The encoder's learning rate at its peak.
        detection_weight: The weight of detection in the loss.
        batch_tokens: The most tokens in a batch, padding included.
        seed: The same seed gives the same model.
        encoding: The encoding of the files.
        device: `auto`, `cpu`, `gpu`, or `mps` for Apple's GPU.
        precision: The encoder's: `float32`, `bfloat16`, `int8`, or `auto` for the fastest that suits the model.
        progress: Whether to print progress on standard error.

    Returns:
        The trained model, as `load(out)` would give it.

    Example:
        >>> annotator = zpr2.train("model", marked="stories", epochs=3)
    """
    require_known("preset", preset, PRESETS)
    is_joint = bool(marked) and preset == "default"
    if is_joint and (detection_weight is not None or zeros != "auto"):
        raise InputError("--zeros and --detection-weight are for the paper's network, which --preset paper trains")
    settings = (JOINT_NETWORK if is_joint else PRESETS[preset]).changed(
        gold_zeros=_is_gold(zeros),
        layers=layers,
        rank=rank,
        epochs=epochs,
        learning_rate=learning_rate,
        detection_weight=detection_weight,
        batch_tokens=batch_tokens,
        seed=seed,
    )
    sources = Sources.read(recovery, resolution, encoding, marked=marked)
    if settings.rank and settings.layers == 0:
        raise InputError("--rank changes the layers that are trained, so it needs --layers of 1 or more")
    for file in model_files(Path(out)):
        require_output(file, sources.files)
    training, development = sources.for_training(split, hold_out=settings.hold_out_training)
    require_neural()
    from zpr2.joint.model import JointModel
    from zpr2.joint.training import train_joint
    from zpr2.network.encoder import choose_hardware
    from zpr2.paper.model import ZPR2Model
    from zpr2.paper.training import Dataset, train_paper

    with showing_progress(progress):
        hardware, folder = choose_hardware(device, precision), Path(out)
        model: JointModel | ZPR2Model
        if is_joint:
            model = JointModel.pretrained(encoder or CHINESE_ENCODER, [], settings, hardware)
            train_joint(model, sources.stories_of(training), sources.stories_of(development), folder)
        else:
            model = ZPR2Model.pretrained(encoder, [*chain(*training.values())], settings, hardware)
            train_paper(model, Dataset(training), Dataset(development), sources.corpus, folder)
        model.save(folder)
        tell(f"Saved the model in {out}.")
    return load(out, device=device, precision=precision)


def evaluate(
    model: str | Path | None = None,
    out: str | Path | None = None,
    *,
    marked: Files | None = None,
    recovery: Files | None = None,
    resolution: ResolutionData | None = None,
    split: str = "test",
    candidates: str | Path = "none",
    zeros: str = "auto",
    seed: int = 0,
    encoding: str = "utf-8",
    device: str = "auto",
    precision: str = "auto",
    progress: bool = True,
) -> dict[str, pd.DataFrame]:
    """Score a model on annotated documents, beside a baseline.

    Args:
        model: The folder where `train` saved the model. By default the model for Chinese.
        out: A folder in which to write each table as `<name>.csv`. Without it, nothing is written.
        marked: Files or folders of marked Chinese text. Folders named train, development and test are its splits.
        recovery: Files or folders of text with restored pronouns, in GuoFeng's format.
        resolution: A corpus with words or anything that `bayes_zp.read` takes, files of dialogue, or a list of both.
        split: The documents to score: `test`, `development`, `train` or `all`.
        candidates: The spans that may be antecedents. `none` allows any, `gold` takes the corpus's noun phrases or
            else its mentions, and a path names a parser's bracketed trees.
        zeros: `auto` finds the zeros, and `gold` is given their positions.
        seed: The seed of the bootstrap.
        encoding: The encoding of the files.
        device: `auto`, `cpu`, `gpu`, or `mps` for Apple's GPU.
        precision: The encoder's: `float32`, `bfloat16`, `int8`, or `auto` for the fastest that suits the model.
        progress: Whether to print progress on standard error.

    Returns:
        Tables by name. `scores` has precision, recall and F1 in percent, with 95% intervals, for each task, subset
        and system. `recovery_gaps` and `resolution_gaps` have the prediction at every gap; for the joint network
        they, and `marked_gaps`, have each zero that it proposed. With `resolution`,
        `referents` has a row for each true zero, and `referent_scores` has their accuracy and calibration.

    Example:
        >>> zpr2.evaluate("model", recovery="guofeng")["scores"].query("subset == 'all'")
    """
    gold_zeros, seed, folder = _is_gold(zeros), checked("seed", seed), model_folder(model)
    sources = Sources.read(recovery, resolution, encoding, candidates, marked)
    paths = {} if out is None else {name: Path(out, f"{name}.csv") for name in EVALUATION_TABLES}
    for path in paths.values():
        require_output(path, [*sources.files, *model_files(folder)])
    documents = sources.documents(split)
    require_neural()
    from zpr2.either_model import listen_with, load_model, score_tables
    from zpr2.joint.model import JointModel
    from zpr2.network.encoder import choose_hardware

    trained = load_model(folder, choose_hardware(device, precision))
    trained.network.encoder.for_inference()
    kinds = {"marked": documents["recovery"]} if marked else {str(task): each for task, each in documents.items()}
    for each in kinds.values():
        if seen := trained.has_seen(each):
            note(f"the model has seen {len(seen)} of these {len(each)} documents; on those, this is no test.")
    if not isinstance(trained, JointModel):
        for task in documents:
            trained.require(task, folder)
    elif candidates != "none":
        raise InputError("this model finds its own mentions; leave out --candidates", folder)
    with showing_progress(progress):
        scored = kinds if isinstance(trained, JointModel) else documents
        tables = score_tables(trained, scored, gold_zeros=gold_zeros, seed=seed)
        corpus = sources.corpus_split(split)
        if corpus is not None and len(referents := listen_with(trained, corpus, zeros_only=True)):
            tables |= {"referents": referents, "referent_scores": pd.DataFrame([referent_scores(referents, seed)])}
        if out is not None:
            write_files({paths[name]: table for name, table in tables.items()})
            tell(f"Wrote {', '.join(paths[name].name for name in tables)} in {out}.")
            if older := [path.name for name, path in paths.items() if name not in tables and path.exists()]:
                note(f"{out} also holds {', '.join(older)}, which this evaluation did not write.")
    return tables


def listen(
    corpus: CorpusLike,
    out: str | Path | None = None,
    *,
    encoder: str | Path | None = None,
    init: str | Path | None = None,
    model: str | Path | None = None,
    recovery: Files | None = None,
    folds: int = 5,
    layers: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_tokens: int | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    device: str = "auto",
    precision: str = "auto",
    progress: bool = True,
) -> pd.DataFrame:
    """Score every choice: how likely a listener would be to find its referent, were it a zero.

    The documents are divided into folds, and each fold is scored by a resolver that was fitted on the others. For
    Chinese it pools the joint network with the cues listener. Otherwise, or with `encoder`, `recovery`, `layers`,
    `epochs` or `learning_rate`, the paper's network is trained to rank the mentions.

    Args:
        corpus: A corpus with words, or anything that `bayes_zp.read` takes.
        out: A CSV file in which to write the result. Without it, nothing is written.
        encoder: A Hugging Face name or a folder. By default, Chinese BERT for Chinese and else multilingual BERT.
        init: The folder of a trained model from which each resolver starts. For Chinese it is by default the package
            zpr2-zh, unless `encoder` is given or that model has seen the documents.
        model: The folder of a trained model that scores every choice. Nothing is trained.
        recovery: Files or folders in GuoFeng's format, on which each resolver is trained as well.
        folds: The number of folds.
        layers: How many of the encoder's top layers to train: none by default, and two with `recovery`.
        epochs: The most passes over the training data.
        learning_rate: The learning rate at its peak.
        batch_tokens: The most tokens in a batch, padding included.
        seed: The same seed gives the same scores.
        encoding: The encoding of the files.
        device: `auto`, `cpu`, `gpu`, or `mps` for Apple's GPU.
        precision: The encoder's: `float32`, `bfloat16`, `int8`, or `auto` for the fastest that suits the model.
        progress: Whether to print progress, and how often the referent was right, on standard error.

    Returns:
        A row for each choice: its `id`; its `score`, which is the probability of the true referent and is missing
        when there is no candidate; the number of `candidates`; and, unless `model` is given, its `fold`.

    Example:
        >>> scores = zpr2.listen("multicast/mandarin", "scores.csv")
    """
    has_training_options = bool(recovery or encoder) or (layers, epochs, learning_rate) != (None, None, None)
    if model and (init or has_training_options):
        raise InputError("--model trains nothing, so it takes no training options; --init trains further")
    if init and encoder:
        raise InputError("--init brings its own encoder; leave out --encoder")
    defaults, folds = LISTENER_WITH_RECOVERY if recovery else LISTENER, checked("folds", folds)
    settings = defaults.changed(
        layers=layers, epochs=epochs, learning_rate=learning_rate, batch_tokens=batch_tokens, seed=seed
    )
    require_neural()
    from zpr2.either_model import assign_folds, default_start, listen_with, load_unless_seen
    from zpr2.joint.listener import pooled_table
    from zpr2.joint.model import JointModel
    from zpr2.network.encoder import choose_hardware
    from zpr2.paper.listener import cross_fit
    from zpr2.paper.model import ZPR2Model

    hardware, corpus = choose_hardware(device, precision), read_corpus(corpus, encoding)
    documents, extra = from_corpus(corpus), Sources.read(recovery, None, encoding) if recovery else Sources()
    init, model = (each and model_folder(each) for each in (init, model))
    if out is not None:
        own = model_files(model or init or installed_folder())
        require_output(Path(out), [*corpus.files, *extra.files, *own, *encoder_files(encoder)])
    with showing_progress(progress):
        if model:
            trained = load_unless_seen(Path(model), documents, hardware)
            if isinstance(trained, ZPR2Model):
                trained.require("resolution", Path(model))
                if "ranking" not in trained.tasks:
                    note("this model was not trained to rank mentions, so its scores are not calibrated.")
            table = listen_with(trained, corpus)
        else:
            start = load_unless_seen(Path(init), documents, hardware) if init else None
            start = start or (None if has_training_options else default_start(documents, hardware))
            if isinstance(start, JointModel):
                if has_training_options:
                    raise InputError("the joint network is not trained further, so it takes no training options", init)
                fold_of = assign_folds(corpus.choices, folds) if corpus.choices["document"].nunique() > 1 else None
                table = pooled_table(start, corpus, settings, fold_of)
            else:
                fold_of, passages = assign_folds(corpus.choices, folds), extra.for_training("train")
                resolver = start or ZPR2Model.pretrained(encoder, documents, settings, hardware)
                table = cross_fit(replace(resolver, settings=settings), corpus, fold_of, passages)

        scores = corpus.choices[["id"]].merge(table, how="left", on="id").filter(["id", "score", "candidates", "fold"])
        if out is not None:
            write_csv(scores, out)
        if len(true_zeros := table[table["id"].isin(corpus.choices.query("form == 'zero'")["id"])]):
            tell(describe_referents(referent_scores(true_zeros, settings.seed)))
    return scores


def _is_gold(zeros: str) -> bool:
    require_known("--zeros", zeros, ("auto", "gold"))
    return zeros == "gold"


def require_neural() -> None:
    if missing := [
        name for name in ("torch", "transformers", "safetensors", "opencc", "sklearn") if not find_spec(name)
    ]:
        raise InputError(f"ZPR² needs {', '.join(missing)}: pip install 'bayes-zp[neural]'")
