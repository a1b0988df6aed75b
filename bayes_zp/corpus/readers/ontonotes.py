"""OntoNotes 5.0 Chinese, from the folders of the licensed release."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.corpus import SPLITS, Corpus
from bayes_zp.corpus.downloads import data_folder
from bayes_zp.corpus.readers.common import MAX_DEPTH, NO_ARGUMENT, Collector, Place, ReadOptions, overt_length
from bayes_zp.corpus.readers.pronouns import person_of
from bayes_zp.corpus.readers.trees import Constituent, Parse, read_trees
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain

ONTONOTES_SUFFIXES = (".coref", ".parse", ".speaker")
GENRES = ("bc", "bn", "mz", "nw", "tc", "wb")
NOMINAL = ("NP", "QP", "DP")
PARTICIPANT = re.compile("[我你妳您咱俺][们們俩倆]?(自己)?")
PUBLISHED = {"documents": 1729, "referring expressions": 143_620, "anaphoric zeros": 14_675, "deictic zeros": 2454}
PUBLISHED_BY_SPLIT = {
    "train documents": 1391,
    "development documents": 172,
    "test documents": 166,
    "train sentences": 36_487,
    "development sentences": 6083,
    "train anaphoric zeros": 12_111,
    "development anaphoric zeros": 1713,
}
CITATION = "OntoNotes Release 5.0, LDC2013T19. Linguistic Data Consortium."
DOCUMENT_NUMBER = re.compile(r'DOC(?:NO|ID)="([^"]*)"')
"""Such as `bn/cbs/00/cbs_0001@0001@cbs@bn@ch@on`."""
TAG = re.compile(r'(<COREF[ \t](?:"[^"]*"|[^"<>])*>|</COREF>)')
FRAME = re.compile(r"</?(?:DOC|TEXT)(?:[ \t][^<>]*)?>")
ATTRIBUTE = re.compile(r'\b(\w+)="([^"]*)"')


class Link(NamedTuple):
    """A COREF tag around the leaves from `start` to `end`, which is excluded."""

    start: int
    end: int
    attributes: dict[str, str]


@dataclass
class AlignedSentence:
    line: int
    part: str
    links: list[Link]
    parse: Parse
    speaker: str | None = None
    past_speaker_file: bool = False
    """Whether the .speaker file ends before this sentence."""


def _read_sentences(content: str, path: Path, encoding: str) -> list[AlignedSentence]:
    """From a .coref file and those beside it. Their spellings differ, so they are aligned by position alone."""
    lines, tree_path = list(_lines(content)), path.with_suffix(".parse")
    parses = list(read_trees(tree_path, encoding))
    sentences = []
    for (line, part, text), parse in zip(lines, parses, strict=False):
        tokens, links = _links(text, path, line)
        if tokens != len(parse.leaves):
            tree = f"the tree at line {parse.line} of {tree_path.name}"
            raise InputError(f"{tokens} tokens, but {tree} has {len(parse.leaves)} leaves", path, line)
        sentences.append(AlignedSentence(line, part, links, parse))
    if len(lines) != len(parses):
        last = lines[min(len(parses), len(lines) - 1)][0] if lines else 1
        raise InputError(f"{len(lines)} sentences, but {tree_path.name} has {len(parses)} trees", path, last)

    if (speaker_path := path.with_suffix(".speaker")).exists():
        turns = [text.split() for text in read_plain(speaker_path, encoding).split("\n") if text.strip()]
        if len(turns) > len(parses):
            cause = f"{len(turns)} lines, but {tree_path.name} has {len(parses)} trees"
            raise InputError(cause, speaker_path, len(parses) + 1)
        for sentence, fields in zip(sentences, turns, strict=False):
            name = " ".join(fields[2:-2] or fields[2:3])
            sentence.speaker = name if name.strip("-") else None
        for sentence in sentences[len(turns) :]:
            sentence.past_speaker_file = True
    return sentences


def _lines(content: str) -> Iterator[tuple[int, str, str]]:
    """The line number, part and text of each sentence."""
    part = "000"
    for line, text in enumerate(content.split("\n"), 1):
        text = text.strip(" \t")
        if FRAME.fullmatch(text):
            part = dict(ATTRIBUTE.findall(text)).get("PARTNO", part)
        elif text:
            yield line, part, text


def _links(text: str, path: Path, line: int) -> tuple[int, list[Link]]:
    """The number of tokens in a line, and its tags."""
    plain, stack, closed = "", [], []
    for index, piece in enumerate(TAG.split(text)):
        if index % 2 == 0:
            if re.search("</?COREF", piece):
                raise InputError("a COREF tag is broken", path, line)
            plain += piece
        elif piece != "</COREF>":
            stack.append((len(plain), dict(ATTRIBUTE.findall(piece))))
            if not stack[-1][1].get("ID", "").strip():
                raise InputError("a COREF tag has no ID", path, line)
            if len(stack) > MAX_DEPTH:
                raise InputError(f"COREF tags nest deeper than the limit of {MAX_DEPTH}", path, line)
        elif stack:
            closed.append((*stack.pop(), len(plain)))
        else:
            raise InputError("</COREF> closes no tag", path, line)
    if stack:
        raise InputError("a COREF tag is not closed on its line", path, line)

    tokens = [token.span() for token in re.finditer(r"[^ \t]+", plain)]
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    links = [Link(bisect_right(ends, start), bisect_left(starts, end), attributes) for start, attributes, end in closed]
    if any(link.start >= link.end for link in links):
        raise InputError("a COREF tag holds no token", path, line)
    return len(tokens), links


class ChainMention:
    """What the tree says about a link. `nodes` are the noun phrases with just its words, from the highest down."""

    participant: bool
    anaphoric: bool

    def __init__(self, link: Link, parse: Parse, nodes: list[Constituent]) -> None:
        self.chain, self.by_speaker = link.attributes["ID"].strip(), bool(link.attributes.get("SPEAKER"))
        self.trimmed = tuple(link.attributes.get(name, "").lstrip("0") for name in ("S_OFF", "E_OFF"))
        """How many characters are cut from its start and its end; empty where none are."""
        nodes = [] if any(self.trimmed) else nodes
        self.leaves = range(nodes[0].start, nodes[0].end) if nodes else range(link.start, link.end)
        self.key = self.leaves.start, -self.leaves.stop
        """Reading order, with a phrase before the mentions inside it."""
        self.words = range(*parse.extent(link.start, link.end))
        said = [leaf for leaf in parse.leaves[link.start : link.end] if leaf.is_word]
        self.form = _form(said, nodes)
        self.is_participant_pronoun = bool(PARTICIPANT.fullmatch("".join(leaf.token for leaf in said)))
        argument = next((node for node in nodes if {"SBJ", "OBJ"} & set(node.tags)), None)
        self.role = "other" if argument is None else "subject" if "SBJ" in argument.tags else "object"
        self.predicate = _predicate(argument, parse) if argument else -1

    def place(self) -> Place:
        start, end = self.words.start, self.words.stop
        return {"start": start, "end": end, "cut": tuple(self.words), "gap": end, "predicate": self.predicate}

    def why_no_choice(self, holds_span: bool) -> str | None:
        if self.role == "other":
            return NO_ARGUMENT
        if not (self.participant or self.anaphoric):
            return "no participant, and no overt mention before it"
        return None if holds_span else "its span is a choice in another chain"


def read_ontonotes(paths: list[Path], options: ReadOptions) -> Corpus:
    """Chains never cross the parts of a file, so each part is a document."""
    found, counts, homes = Collector(), Counter[str](), dict[str, Path]()
    lists = _split_lists(options.split_ids)
    listed = ((line, split) for path, split in lists.items() for line in read_plain(path, None).split())
    splits = {"/".join(line.split("/")[-4:]): split for line, split in listed}
    found.files += lists
    for path in dict.fromkeys(path.with_suffix(".coref") for path in paths):
        if not path.exists():
            found.left_out["a file with trees but no .coref"] += 1
            continue
        found.files += [file for suffix in ONTONOTES_SUFFIXES if (file := path.with_suffix(suffix)).exists()]
        try:
            content = read_plain(path, options.encoding)
            number = next(iter(DOCUMENT_NUMBER.findall(content[:1000])), "")
            if number.endswith(("@en@on", "@ar@on")):
                found.left_out["a file that is not Chinese"] += 1
                continue
            sentences = _read_sentences(content, path, options.encoding)
        except InputError as error:
            if not options.skip_damaged:
                raise InputError(f"{error}; --skip-damaged leaves such documents out") from None
            found.notes.append(f"Left out as damaged: {error}")
            found.left_out["a damaged file"] += 1
            continue
        name = _name(path, number)
        if homes.setdefault(name, path) != path:
            raise InputError(f"{homes[name]} is the document {name} too", path)
        genre, split = name.partition("/")[0], splits.get(name)
        shared = {"language": "zh", "genre": genre if genre in GENRES else None, "split": split}
        counted = Counter(documents=1, sentences=len(sentences))
        for part, group in groupby(sorted(sentences, key=lambda s: s.part), key=lambda s: s.part):
            _add_part(found, {"document": f"{name}:{part}"} | shared, list(group), path, counted)
        counts += counted + Counter({f"{split} {what}": count for what, count in counted.items()})
    if not found.mentions and not found.notes:
        raise InputError("no Chinese .coref file with a mention is here", paths[0])

    published = PUBLISHED | PUBLISHED_BY_SPLIT
    if not splits.keys() & homes.keys():
        published = PUBLISHED
        found.notes.append("No list of the standard splits names these documents; give their folder with --split-ids.")
        for mention in found.mentions:
            del mention["split"]
    compared = "; ".join(f"{what} {counts[what]:,} ({count:,})" for what, count in published.items())
    found.notes.append(f"This reader has not met the real release. Its counts, and the published ones: {compared}.")
    found.citations.append(CITATION)
    return found.corpus(paths[0])


def _name(path: Path, number: str) -> str:
    """`genre/source/NN/name`, since file names repeat across genres."""
    folders = path.resolve().with_suffix("").parts[-4:]
    return "/".join(folders) if folders[0] in GENRES else number.partition("@")[0] or path.stem


def _split_lists(folder: Path | None) -> dict[Path, str]:
    """The files that list the standard splits, each with its split's name."""
    given, folder = folder is not None, folder or data_folder() / "ontonotes_splits"
    lists = {path: split for split in SPLITS for path in folder.glob(f"{split.removesuffix('elopment')}*.id*")}
    if given and not lists:
        raise InputError("no train.ids, development.ids or test.ids in this folder", folder)
    return lists


def _add_part(
    found: Collector, shared: dict[str, str | None], sentences: list[AlignedSentence], path: Path, counts: Counter[str]
) -> None:
    by_sentence = [_mentions(sentence, found.left_out) for sentence in sentences]
    everyone = [mention for mentions in by_sentence for mention in mentions]
    speakers = {mention.chain for mention in everyone if mention.by_speaker}
    pronouns = Counter(mention.chain for mention in everyone if mention.is_participant_pronoun)
    first_overt: dict[str, tuple[int, ...]] = {}
    for number, (sentence, mentions) in enumerate(zip(sentences, by_sentence, strict=True), 1):
        for each in mentions:
            position = (number, *each.key)
            each.participant = each.chain in speakers or pronouns[each.chain] > each.is_participant_pronoun
            each.anaphoric = first_overt.get(each.chain, position) < position
            if each.form != "zero":
                first_overt.setdefault(each.chain, position)
        # A span that stands in two chains is one expression, and at most one choice. The likelier choice holds it.
        mentions.sort(key=lambda each: (each.key, each.role == "other", not (each.participant or each.anaphoric)))
        holders = set({(each.key, each.trimmed): each for each in reversed(mentions)}.values())
        choices = [each for each in holders if not each.why_no_choice(holds_span=True)]
        for each in mentions:
            inside = (other.words for other in choices if other.chain == each.chain and other.key > each.key)
            in_paper = each in holders and (each.form != "zero" or each.participant or each.anaphoric)
            counts["referring expressions"] += in_paper
            counts["anaphoric zeros" if each.anaphoric else "deictic zeros"] += in_paper and each.form == "zero"
            mention = {
                "sentence": number,
                "position": (number, *each.key),
                "referent": each.chain,
                "form": each.form,
                "role": each.role,
                "length": overt_length(each.words, inside) if each.words else 0,
                "speaker": sentence.speaker,
                "participant": each.participant,
                "anaphoric": each.anaphoric,
                "in_paper": in_paper,
            }
            found.add(shared | mention, each.why_no_choice(each in holders), each.place(), (path, sentence.line))
        before = len(found.words)
        found.phrases += [(before + start, before + end) for start, end in sentence.parse.noun_phrases()]
        found.words += [(str(shared["document"]), number, word) for word in sentence.parse.words]


def _mentions(sentence: AlignedSentence, left_out: Counter[str]) -> list[ChainMention]:
    parse, mentions = sentence.parse, {}
    phrases = defaultdict(list)
    for node in parse.constituents:
        if node.category in NOMINAL:
            phrases[parse.extent(node.start, node.end)].append(node)
    zeros = {leaf.start for leaf in parse.leaves if leaf.label == "-NONE-" and leaf.token == "*pro*"}
    left_out["a CODE leaf, which is no word"] += sum(leaf.label == "CODE" for leaf in parse.leaves)
    left_out["the speaker of a sentence past the end of its .speaker"] += sentence.past_speaker_file
    for link in sentence.links:
        extent = parse.extent(link.start, link.end)
        zero = None if extent[0] < extent[1] else next((i for i in range(link.start, link.end) if i in zeros), None)
        if link.attributes.get("TYPE", "IDENT") != "IDENT":
            left_out["an apposition, which is not identity"] += 1
        elif extent[0] == extent[1] and zero is None:
            left_out["an empty element other than *pro*"] += 1
        else:
            # Several empty phrases can share one gap. For a zero, keep only the phrases above its own leaf.
            nodes = [node for node in phrases[extent] if zero is None or (node.start, node.end) == (zero, zero + 1)]
            mention = ChainMention(link, parse, nodes)
            mentions[mention.key, mention.chain] = mention
    linked = {i for each in mentions.values() if each.form == "zero" for i in each.leaves}
    left_out["a zero linked to no referent"] += len(zeros - linked)
    return [mentions[key] for key in sorted(mentions)]


def _form(words: list[Constituent], nodes: list[Constituent]) -> str:
    if not words:
        return "zero"
    if all(leaf.label == "PN" and person_of(leaf.token) for leaf in words):  # 这 and 那 are tagged PN too
        return "pronoun"
    return "name" if words[-1].category == "NR" or any("PN" in node.tags for node in nodes) else "description"


def _predicate(argument: Constituent, parse: Parse) -> int:
    """The word number of the argument's verb, found by going down the verb phrases beside it; -1 if there is none."""
    node = argument.parent
    while node and not node.token:
        node = next((child for child in node.children if child.category.startswith("V")), None)
    return parse.word_at[node.start] if node else -1
