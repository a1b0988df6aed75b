"""From the files and corpora that a user names to the documents of each split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus, read
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.corpus.readers.guofeng import Passage, read_guofeng
from bayes_zp.corpus.readers.marked import unmarked
from bayes_zp.corpus.readers.marks import Story, read_stories
from bayes_zp.corpus.readers.trees import noun_phrases
from bayes_zp.corpus.sources import locate
from bayes_zp.errors import InputError, require_known
from zpr2.progress import note
from zpr2.text.dialogue import dialogue_reader, holds_dialogue
from zpr2.text.documents import (
    AnnotatedDocument,
    Documents,
    counts_for,
    from_corpus,
    from_passages,
    from_story,
    placed_mentions,
    text_of,
)
from zpr2.text.tokens import is_chinese

SPLITS = ("train", "development", "test", "all")
MOST_NAMED = 20
Files = str | Path | Sequence[str | Path]
ResolutionData = CorpusLike | Sequence[str | Path | Corpus]


def read_corpus(given: CorpusLike, encoding: str) -> Corpus:
    """A corpus that is read here has its notes printed, since the caller never sees it."""
    corpus = read(given, encoding=encoding) if isinstance(given, str | Path | Sequence) else as_corpus(given)
    require_chains(corpus, "ZPR²")
    if corpus is not given:
        for each in corpus.notes:
            note(each)
    return corpus


def _each_once(paths: list[Path]) -> list[Path]:
    """In the order of their names."""
    files: dict[str, Path] = {}
    for path in paths:
        if not (first := files.setdefault(path.stem, path)).samefile(path):
            raise InputError(f"this has the same name as {first}, and documents are named after their file", path)
    return [path for _, path in sorted(files.items())]


def read_recovery(names: Files, encoding: str = "utf-8") -> list[Passage]:
    return [passage for path in _each_once(_files(names, ".zh")) for passage in read_guofeng(path, encoding)]


def read_marked(names: Files, encoding: str) -> list[Story]:
    stories = read_stories(dict.fromkeys(_files(names, ".marked")), encoding)
    for story in stories:
        if story.is_draft:
            raise InputError(
                "this is a draft, so its marks are a model's own; check them and delete its first line", story.file
            )
        if not is_chinese(story.text):
            raise InputError(f"{story.name} is not Chinese, and ZPR² learns only from marked text that is", story.file)
    if bare := {story.file for story in stories} - {story.file for story in stories if story.marks}:
        raise unmarked(min(bare))
    return stories


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")


def _files(names: Files, suffix: str = "") -> list[Path]:
    paths = []
    for place in map(locate, [names] if isinstance(names, str | Path) else names):
        paths += _inside(place, suffix) if place.is_dir() else [place]
    return paths


def _inside(folder: Path, suffix: str) -> list[Path]:
    """A folder's files with this suffix. A note names the others, and counts those that are hidden."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    others = [path.as_posix() for path in visible if not path.name.lower().endswith(suffix)]
    named = _listed(others)
    if len(others) == len(visible):
        hint = f"; to read another file, give its own path: {named}" if others else ""
        raise InputError(f"no *{suffix} files in this folder{hint}", folder)
    if others:
        note(f"{folder}: only *{suffix} files are read from a folder. Not read: {named}.")
    if hidden := len(files) - len(visible):
        note(f"{folder}: hidden files not read: {hidden:,}.")
    return [folder / path for path in visible if path.name.lower().endswith(suffix)]


@dataclass
class Sources:
    passages: Sequence[Passage] = ()
    corpus: Corpus | None = None
    phrases: pd.DataFrame | None = None
    """The corpus's spans that may be antecedents. None allows any."""
    files: list[Path] = field(default_factory=list)
    """Every file that was read. No result may be written over one of these."""
    dialogues: Sequence[AnnotatedDocument] = ()
    stories: Sequence[Story] = ()

    @classmethod
    def read(
        cls,
        recovery: Files | None,
        resolution: ResolutionData | None,
        encoding: str,
        candidates: str | Path = "none",
        marked: Files | None = None,
    ) -> "Sources":
        if bool(marked) == bool(recovery or resolution is not None):
            raise InputError("give --marked alone, or else --recovery, --resolution or both")
        if resolution is None and candidates != "none":
            raise InputError("--candidates is for --resolution")
        if marked:
            stories = read_marked(marked, encoding)
            return cls(files=list(dict.fromkeys(story.file for story in stories)), stories=stories)
        files = _each_once(_files(recovery or (), ".zh"))
        sources = cls(read_recovery(files, encoding), files=files)
        if resolution is not None:
            sources._read_resolution(resolution, encoding, candidates)
        return sources

    def _read_resolution(self, resolution: ResolutionData, encoding: str, candidates: str | Path) -> None:
        given: list[Any] = list(resolution) if isinstance(resolution, list | tuple) else [resolution]
        is_dialogue = [holds_dialogue(each, encoding) for each in given]
        if any(is_dialogue) and candidates != "none":
            raise InputError("dialogue has no noun phrases to choose among; leave out --candidates")
        readers = {path: dialogue_reader(path, encoding) for path in _files(list(compress(given, is_dialogue)))}
        if others := [path.name for path, reader in readers.items() if reader is None]:
            note(f"Not read, as they hold no dialogue: {_listed(others)}. Give a corpus by its own path.")
        files = _each_once([path for path, reader in readers.items() if reader])
        self.dialogues = [each for path in files if (reader := readers[path]) for each in reader(path, encoding)]
        self.files += files
        rest = [each for each, dialogue in zip(given, is_dialogue, strict=True) if not dialogue]
        if files and not rest:
            return

        self.corpus = corpus = read_corpus(rest[0] if len(rest) == 1 else rest, encoding)
        self.files += corpus.files
        if candidates == "gold":
            phrases = text_of(corpus).phrases
            self.phrases = placed_mentions(corpus)[["start", "end"]] if phrases is None else phrases
        elif candidates != "none":
            self.files += (trees := _files(candidates))
            self.phrases = noun_phrases(trees, corpus, encoding)

    def corpus_split(self, split: str) -> Corpus | None:
        return self.corpus if self.corpus is None or split == "all" else self.corpus.split(split)

    @cached_property
    def _whole_corpus(self) -> list[AnnotatedDocument]:
        return [] if self.corpus is None else from_corpus(self.corpus, self.phrases)

    def stories_of(self, documents: Documents) -> list[Story]:
        """The marked stories that these documents came from."""
        named = {story.name: story for story in self.stories}
        return [named[document.name] for document in documents["recovery"]]

    def documents(self, split: str, *, may_be_empty: bool = False) -> Documents:
        require_known("split", split, SPLITS)
        documents: Documents = {}
        if self.stories:
            # A story outside the folders train, development and test serves to train or to test, whichever is asked.
            wanted = (split,) if split == "development" else (split, "")
            stories = [from_story(each) for each in self.stories if split == "all" or each.split in wanted]
            documents = {"recovery": stories, "resolution": [*stories]}
        if self.passages:
            documents["recovery"] = from_passages(each for each in self.passages if split in (each.split, "all"))
        if (corpus := self.corpus_split(split)) is not None:
            names = set(corpus.mentions["document"])
            documents["resolution"] = [document for document in self._whole_corpus if document.name in names]
        if self.dialogues:
            dialogues = [each for each in self.dialogues if split in (each.split, "all")]
            documents["resolution"] = documents.get("resolution", []) + dialogues
        for task, found in documents.items():
            if not (found or may_be_empty):
                kind = "marked" if self.stories else task
                raise InputError(f"the {kind} data has no {split} documents; --split all takes every document")
        return documents

    def for_training(self, split: str, *, hold_out: bool = False) -> tuple[Documents, Documents]:
        """Training and development documents.

        The `train` split stops on the development split. Otherwise, or with `hold_out`, every fifth of the
        split's own documents serves for that.
        """
        training = self.documents(split)
        development = self.documents("development", may_be_empty=True) if split == "train" and not hold_out else {}
        for task, documents in training.items():
            if not development.get(task):
                if len(documents) < 2:
                    raise InputError(f"{task} needs two documents: one to train on, and one to know when to stop")
                development[task] = documents[1::5]
                training[task] = [document for n, document in enumerate(documents) if n % 5 != 1]
        for purpose, each in (("training", training), ("development", development)):
            for task, documents in each.items():
                if not any(counts_for(task, zero) for document in documents for zero in document.zeros):
                    kind = "restored pronouns such as <他>" if task == "recovery" else "zeros with an antecedent"
                    raise InputError(f"the {purpose} documents for {task} have no {kind}")
        return training, development
