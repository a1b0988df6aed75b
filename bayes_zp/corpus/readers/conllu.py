"""CoNLL-U files with CorefUD's `Entity=` brackets, read into sentences of nodes and mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bayes_zp.corpus.readers.common import MAX_DEPTH, MAX_WORDS
from bayes_zp.errors import InputError
from bayes_zp.files import read_plain, unquoted

COMMENT = re.compile(r"#\s*(newdoc|global\.Entity|speaker|sent)(?:[ _]id)?\s*(?:=(.*))?")
BRACKET = re.compile(r"(\(?)([^()]+)(\)?)")
PART = re.compile(r"(.+)\[(\d{1,4})/(\d{1,4})\]")
MORE_COLUMNS = re.compile(
    r"# *global\.columns *=(?! *ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\s*$)", re.MULTILINE
)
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


@dataclass(slots=True)
class Node:
    """A word, or an empty node."""

    line: int
    id: str
    form: str
    lemma: str
    upos: str
    feats: str
    entity: str
    links: list[tuple[str, str]]
    """Governor id and relation: HEAD and DEPREL for a word, DEPS for an empty node."""
    parent: int = -1
    relation: str = "_"

    @property
    def empty(self) -> bool:
        return "." in self.id

    @property
    def function(self) -> str:
        return self.relation.partition(":")[0]

    def feature(self, name: str) -> str:
        return f"|{self.feats}".partition(f"|{name}=")[2].partition("|")[0]


@dataclass(slots=True)
class ConlluMention:
    """One pair of `Entity=` brackets. `nodes` and `head` are indices of its sentence's nodes."""

    entity: str
    fields: dict[str, str]
    nodes: list[int]
    line: int
    head: int = -1


@dataclass(slots=True)
class ConlluSentence:
    nodes: list[Node] = field(default_factory=list)
    mentions: list[ConlluMention] = field(default_factory=list)
    speaker: str | None = None
    id: str | None = None


@dataclass
class ConlluDocument:
    name: str | None
    line: int
    sentences: list[ConlluSentence] = field(default_factory=list)


def read_documents(path: Path, encoding: str, left_out: Counter[str]) -> Iterator[ConlluDocument]:
    document, sentence, brackets = ConlluDocument(None, 1), ConlluSentence(), Brackets(path, left_out)
    content = read_plain(path, encoding)
    _refuse_relatives(content, path)
    for line, text in enumerate([*content.split("\n"), ""], 1):
        cells = text.strip(" \t").split("\t")
        if '"' in text and (cells[0].startswith('"') or not cells[0].startswith("#")):
            cells = [unquoted(cell) or cell for cell in cells]
        if cells[0] and not cells[0].startswith("#"):
            if node := _node(cells, path, line):
                sentence.nodes.append(node)
            if len(sentence.nodes) > MAX_WORDS:
                raise InputError(f"a sentence has more than the limit of {MAX_WORDS:,} words", path, line)
            continue
        if sentence.nodes:
            _link(sentence.nodes, path)
            sentence.mentions = brackets.read(sentence.nodes)
            document.sentences.append(sentence)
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
                yield from [document] if document.sentences else []
                document = ConlluDocument(value or None, line)
    brackets.finish()
    yield from [document] if document.sentences else []


def _refuse_relatives(content: str, path: Path) -> None:
    """Name the formats that look like CorefUD but keep their coreference elsewhere."""
    if re.search(r'[\t|]"?Entity=', content) and not MORE_COLUMNS.search(content):
        return
    for sign, cause in RELATIVES.items():
        if found := sign.search(content):
            raise InputError(cause, path, content.count("\n", 0, found.start()) + 1)


def _node(cells: list[str], path: Path, line: int) -> Node | None:
    if len(cells) != 10:
        raise InputError(f"{len(cells)} tab-separated columns where CoNLL-U has 10", path, line)
    id, form, lemma, upos, _, feats, head, relation, deps, misc = (cell.strip(" ") for cell in cells)
    if not re.fullmatch(r"[0-9]{1,9}([.-][0-9]{1,9})?", id):
        raise InputError(f"the id {id[:40]!r} is not like 4, 4.1 or 4-5", path, line)
    if "-" in id:
        return None
    entity = f"|{misc}".partition("|Entity=")[2].partition("|")[0]
    links = [link.partition(":")[::2] for link in deps.split("|")] if "." in id else [(head, relation)]
    return Node(line, id, form, lemma, upos, feats, entity, links)


def _link(nodes: list[Node], path: Path) -> None:
    """Give each node its parent. An empty node with several governors takes the nearest."""
    index_of = {"0": -1, "_": -1} | {node.id: index for index, node in enumerate(nodes)}
    for count, word in enumerate((node for node in nodes if not node.empty), 1):
        if word.id != str(count):
            raise InputError(f"the id is {word.id} where {count} should follow", path, word.line)
    for node in nodes:
        if unknown := [governor for governor, _ in node.links if governor not in index_of]:
            raise InputError(f"the head {unknown[0][:40]!r} is not in this sentence", path, node.line)
        # Nearness is counted in ids, so that other empty nodes between make no difference.
        governor, node.relation = min(
            node.links, key=lambda link: abs(float(link[0]) - float(node.id)) if index_of[link[0]] >= 0 else MAX_WORDS
        )
        node.parent = index_of[governor]
    for node in nodes:
        above, depth = node, 0
        while above.parent >= 0 and depth <= MAX_DEPTH:
            above, depth = nodes[above.parent], depth + 1
            if above is node and node.empty:  # enhanced dependencies may form circles
                node.parent = -1
        if depth > MAX_DEPTH and not node.empty:
            raise InputError(f"the heads run in a circle, or deeper than the limit of {MAX_DEPTH}", path, node.line)


class Brackets:
    """Pairs the brackets of `Entity=`, sentence after sentence."""

    def __init__(self, path: Path, left_out: Counter[str]) -> None:
        self.path, self.left_out = path, left_out
        self.fields: list[str] = []
        self.sentence = 0
        self.open: dict[str, list[tuple[int, int, ConlluMention]]] = defaultdict(list)
        self.depth = 0

    def read(self, nodes: list[Node]) -> list[ConlluMention]:
        self.sentence += 1
        mentions, unfinished = [], defaultdict[str, list[ConlluMention]](list)
        for index, node in enumerate(nodes):
            for key, mention in self._closed_at(index, node) if node.entity else ():
                if part := PART.fullmatch(key):
                    mention.entity, earlier = part[1], unfinished[part[1]]
                    if int(part[2]) > 1:
                        if not earlier:
                            continue  # counted with its first part
                        earlier[-1].nodes += mention.nodes
                        mention = earlier.pop()
                    if int(part[2]) < int(part[3]):
                        earlier.append(mention)
                        continue
                mention.nodes = sorted(set(mention.nodes))
                mention.head = self._head(mention, nodes)
                mentions.append(mention)
                if len(mentions) > MAX_WORDS:
                    raise InputError(
                        f"a sentence has more than the limit of {MAX_WORDS:,} mentions", self.path, node.line
                    )
        self.left_out["a mention that does not end in its sentence"] += sum(map(len, unfinished.values()))
        return mentions

    def finish(self) -> None:
        for key, stack in self.open.items():
            if stack:
                raise InputError(f"a mention of {key} opens here and never closes", self.path, stack[0][2].line)
        self.open.clear()

    def _closed_at(self, index: int, node: Node) -> Iterator[tuple[str, ConlluMention]]:
        if "eid" not in self.fields:
            raise InputError(
                "Entity= needs an earlier line like `# global.Entity = eid-etype-head-other`", self.path, node.line
            )
        brackets = BRACKET.findall(node.entity)
        if "".join(map("".join, brackets)) != node.entity or not all(opens or closes for opens, _, closes in brackets):
            raise InputError(f"Entity={node.entity[:60]} is not a run of brackets", self.path, node.line)
        for opens, content, closes in brackets:
            key = content
            if opens:
                fields = dict(zip(self.fields, content.split("-", len(self.fields) - 1), strict=False))
                if not (key := fields.get("eid", "").strip()):
                    raise InputError(f"the mention ({content[:60]} has no entity id", self.path, node.line)
                self.open[key].append((self.sentence, index, ConlluMention(key, fields, [], node.line)))
                self.depth += 1
                if self.depth > MAX_DEPTH:
                    raise InputError(f"more mentions are open than the limit of {MAX_DEPTH}", self.path, node.line)
            if closes:
                key = key if self.open[key] else key.partition("-")[0]
                if not self.open[key]:
                    raise InputError(f"a mention of {key[:60]} closes here but is not open", self.path, node.line)
                sentence, start, mention = self.open[key].pop()
                self.depth -= 1
                if sentence == self.sentence:
                    mention.nodes = list(range(start, index + 1))
                    yield key, mention
                else:
                    self.left_out["a mention that does not end in its sentence"] += 1

    def _head(self, mention: ConlluMention, nodes: list[Node]) -> int:
        """The node that the `head` field counts to, else the first word that depends on none of the others."""
        if given := mention.fields.get("head"):
            if not (re.fullmatch(r"[0-9]{1,9}", given) and 1 <= int(given) <= len(mention.nodes)):
                cause = (
                    f"the head of {mention.entity} is {given[:40]!r}, but the mention has {len(mention.nodes)} words"
                )
                raise InputError(cause, self.path, mention.line)
            return mention.nodes[int(given) - 1]
        inside = set(mention.nodes)
        return min(inside, key=lambda i: (nodes[i].parent in inside, nodes[i].upos == "PUNCT", nodes[i].empty, i))
