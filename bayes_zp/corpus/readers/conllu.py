"""CoNLL-U files with CorefUD's `Entity=` brackets, read into sentences of nodes and mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bayes_zp.corpus.readers.common import MAX_DEPTH, MAX_WORDS
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain, unquoted

COMMENT = re.compile(r"#\s*(newdoc|global\.Entity|speaker|sent)(?:[ _]id)?\s*(?:=(.*))?")
BRACKET = re.compile(r"(\(?)([^()]+)(\)?)")
PART = re.compile(r"(.+)\[(\d{1,4})/(\d{1,4})\]")
MORE_COLUMNS = re.compile(
    r"# *global\.columns *=(?! *ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\s*$)", re.MULTILINE
)
CROSSES_SENTENCES = "a mention that does not end in its sentence"
CONLLU_PLUS = (
    "this is CoNLL-U Plus, which has columns of its own; save it as .conllu with the ten standard columns, and "
    "with the coreference as CorefUD's Entity= in the last"
)
RELATIVES = {
    MORE_COLUMNS: CONLLU_PLUS,
    re.compile(r"[\t|]\"?ClusterId(\[\d+\])?="): "ClusterId= is the format of CorefUD 0.1 and 0.2; download "
    "CorefUD 1.0 or later, or convert the file to Entity= with Udapi's reader read.OldCorefUD",
    re.compile(r"[\t|]\"?coref_chains="): "coref_chains= is Stanza's coreference, not CorefUD's Entity=; write its "
    "mentions, zeros included, as a table with the columns document, sentence, referent and form",
}


class Node:
    """A word, or an empty node. Nodes sort in the order of their lines."""

    parent: "Node"
    index: int
    words_before: int

    def __init__(self, cells: list[str], line: int) -> None:
        self.id, self.form, self.lemma, self.upos, _, self.feats, head, self.relation, deps, misc = cells
        self.line, self.empty = line, "." in self.id
        self.entity = f"|{misc}".partition("|Entity=")[2].partition("|")[0]
        self.links = [link.partition(":")[::2] for link in deps.split("|")] if self.empty else [(head, self.relation)]
        """Governor id and relation: HEAD and DEPREL for a word, DEPS for an empty node."""
        self.children: list[Node] = []

    def __lt__(self, other: "Node") -> bool:
        return self.line < other.line

    @property
    def function(self) -> str:
        return self.relation.partition(":")[0]

    def feature(self, name: str) -> str:
        return f"|{self.feats}".partition(f"|{name}=")[2].partition("|")[0]

    def governs(self, function: str) -> bool:
        return any(child.function == function for child in self.children)

    def subtree(self) -> set["Node"]:
        found = [self]
        for node in found:
            found += [child for child in node.children if child is not self]
        return set(found)


ROOT = Node([""] * 10, 0)
"""The parent of a node that has no governor, and the predicate of a mention that has none. It has no features."""
ROOT.parent = ROOT


@dataclass(slots=True)
class ConlluMention:
    """One pair of `Entity=` brackets."""

    entity: str
    fields: dict[str, str]
    nodes: list[Node]
    line: int
    head: Node = ROOT


@dataclass(slots=True, eq=False)
class ConlluSentence:
    nodes: list[Node] = field(default_factory=list)
    mentions: list[ConlluMention] = field(default_factory=list)
    speaker: str | None = None
    id: str | None = None


class ConlluDocument(NamedTuple):
    name: str | None
    path: Path
    line: int
    sentences: list[ConlluSentence]


def read_documents(path: Path, encoding: str, left_out: Counter[str]) -> list[ConlluDocument]:
    documents, sentence, brackets = [ConlluDocument(None, path, 1, [])], ConlluSentence(), Brackets(path, left_out)
    content = read_plain(path, encoding)
    _refuse_relatives(content, path)
    for line, text in enumerate([*content.split("\n"), ""], 1):
        cells = text.strip(" \t").split("\t")
        if '"' in text and (cells[0].startswith('"') or not cells[0].startswith("#")):
            cells = [unquoted(cell) or cell for cell in cells]
        if cells[0] and not cells[0].startswith("#"):
            if "-" not in (node := _node(cells, path, line)).id:  # a row such as 4-5 only joins two words
                sentence.nodes.append(node)
            if len(sentence.nodes) > MAX_WORDS:
                raise InputError(f"a sentence has more than the limit of {MAX_WORDS:,} words", path, line)
            continue
        if sentence.nodes:
            _link(sentence.nodes, path)
            sentence.mentions = brackets.read(sentence.nodes)
            documents[-1].sentences.append(sentence)
            sentence = ConlluSentence()
        if comment := COMMENT.fullmatch(cells[0]):
            key, value = comment[1], (comment[2] or "").strip()
            if key == "global.Entity":
                brackets.fields = ["eid" if name == "GRP" else name for name in value.split("-")]
            elif key == "speaker":
                sentence.speaker = value
            elif key == "sent":
                sentence.id = value
            else:
                brackets.finish()
                documents.append(ConlluDocument(value or None, path, line, []))
    brackets.finish()
    return [document for document in documents if document.sentences]


def _refuse_relatives(content: str, path: Path) -> None:
    """Name the formats that look like CorefUD but keep their coreference elsewhere."""
    if re.search(r'[\t|]"?Entity=', content) and not MORE_COLUMNS.search(content):
        return
    for sign, cause in RELATIVES.items():
        if found := sign.search(content):
            raise InputError(cause, path, content.count("\n", 0, found.start()) + 1)


def _node(cells: list[str], path: Path, line: int) -> Node:
    if len(cells) != 10:
        raise InputError(f"{len(cells)} tab-separated columns where CoNLL-U has 10", path, line)
    node = Node([cell.strip(" ") for cell in cells], line)
    if not re.fullmatch(r"[0-9]{1,9}([.-][0-9]{1,9})?", node.id):
        raise InputError(f"the id {node.id[:40]!r} is not like 4, 4.1 or 4-5", path, line)
    return node


def _link(nodes: list[Node], path: Path) -> None:
    """Number the nodes, and give each its parent and children. An empty node takes the nearest of its governors."""
    by_id, words = {"0": ROOT, "_": ROOT} | {node.id: node for node in nodes}, 0
    for index, node in enumerate(nodes):
        node.index, node.words_before = index, words
        words += not node.empty
        if not node.empty and node.id != str(words):
            raise InputError(f"the id is {node.id} where {words} should follow", path, node.line)
    for node in nodes:
        if unknown := [governor for governor, _ in node.links if governor not in by_id]:
            raise InputError(f"the head {unknown[0][:40]!r} is not in this sentence", path, node.line)
        # Nearness is counted in ids, so that other empty nodes between make no difference.
        governor, node.relation = min(
            node.links, key=lambda link: MAX_WORDS if by_id[link[0]] is ROOT else abs(float(link[0]) - float(node.id))
        )
        node.parent = by_id[governor]
    for node in nodes:
        above, depth = node, 0
        while above.parent is not ROOT and depth <= MAX_DEPTH:
            above, depth = above.parent, depth + 1
            if above is node and node.empty:  # enhanced dependencies may form circles
                node.parent = ROOT
        if depth > MAX_DEPTH and not node.empty:
            raise InputError(f"the heads run in a circle, or deeper than the limit of {MAX_DEPTH}", path, node.line)
        if node.parent is not ROOT:
            node.parent.children.append(node)


class Brackets:
    """Pairs the brackets of `Entity=`, sentence after sentence."""

    def __init__(self, path: Path, left_out: Counter[str]) -> None:
        self.path, self.left_out = path, left_out
        self.fields: list[str] = []
        self.open: dict[str, list[ConlluMention]] = defaultdict(list)
        self.depth = 0

    def read(self, nodes: list[Node]) -> list[ConlluMention]:
        mentions, unfinished = [], defaultdict[str, list[ConlluMention]](list)
        endings = ((node, mention) for node in nodes if node.entity for mention in self._closed_at(node))
        for node, mention in endings:
            if mention.line < nodes[0].line:
                self.left_out[CROSSES_SENTENCES] += 1
                continue
            mention.nodes = nodes[mention.nodes[0].index : node.index + 1]
            if part := PART.fullmatch(mention.entity):
                mention.entity, earlier = part[1], unfinished[part[1]]
                if int(part[2]) > 1:
                    if not earlier:
                        continue  # counted with its first part
                    earlier[-1].nodes = sorted({*earlier[-1].nodes, *mention.nodes})
                    mention = earlier.pop()
                if int(part[2]) < int(part[3]):
                    earlier.append(mention)
                    continue
            mention.head = self._head(mention)
            mentions.append(mention)
            if len(mentions) > MAX_WORDS:
                raise InputError(f"a sentence has more than the limit of {MAX_WORDS:,} mentions", self.path, node.line)
        self.left_out[CROSSES_SENTENCES] += sum(map(len, unfinished.values()))
        return mentions

    def finish(self) -> None:
        for key, stack in self.open.items():
            if stack:
                raise InputError(f"a mention of {key} opens here and never closes", self.path, stack[0].line)
        self.open.clear()

    def _closed_at(self, node: Node) -> Iterator[ConlluMention]:
        """The mentions that end at this node. So far, each has only its first node."""
        origin = self.path, node.line
        if "eid" not in self.fields:
            raise InputError("Entity= needs an earlier line like `# global.Entity = eid-etype-head-other`", *origin)
        brackets = BRACKET.findall(node.entity)
        if "".join(map("".join, brackets)) != node.entity or not all(opens or closes for opens, _, closes in brackets):
            raise InputError(f"Entity={node.entity[:60]} is not a run of brackets", *origin)
        for opens, content, closes in brackets:
            key = content
            if opens:
                fields = dict(zip(self.fields, content.split("-", len(self.fields) - 1), strict=False))
                if not (key := fields.get("eid", "").strip()):
                    raise InputError(f"the mention ({content[:60]} has no entity id", *origin)
                self.open[key].append(ConlluMention(key, fields, [node], node.line))
                self.depth += 1
                if self.depth > MAX_DEPTH:
                    raise InputError(f"more mentions are open than the limit of {MAX_DEPTH}", *origin)
            if closes:
                key = key if self.open[key] else key.partition("-")[0]
                if not self.open[key]:
                    raise InputError(f"a mention of {key[:60]} closes here but is not open", *origin)
                self.depth -= 1
                yield self.open[key].pop()

    def _head(self, mention: ConlluMention) -> Node:
        """The node that the `head` field counts to, else the first word that depends on none of the others."""
        nodes, inside = mention.nodes, set(mention.nodes)
        if not (given := mention.fields.get("head")):
            return min(nodes, key=lambda node: (node.parent in inside, node.upos == "PUNCT", node.empty))
        if not (re.fullmatch(r"[0-9]{1,9}", given) and 1 <= int(given) <= len(nodes)):
            cause = f"the head of {mention.entity} is {given[:40]!r}, but the mention has {len(nodes)} words"
            raise InputError(cause, self.path, mention.line)
        return nodes[int(given) - 1]
