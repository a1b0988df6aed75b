"""CorefUD: dependency treebanks with coreference, whose zeros are empty nodes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.common import Collector, ReadOptions, overt_length, positions
from bayes_zp.corpus.readers.conllu import ConlluDocument, ConlluMention, ConlluSentence, Node, read_documents
from bayes_zp.errors import InputError, counted

ROLE_OF_RELATION = {"nsubj": "subject", "obj": "object"}
AUXILIARIES = ("cop", "aux")
NOT_FINITE = ("Inf", "Ger", "Conv", "Sup", "Vnoun")


@dataclass(eq=False)
class Argument:
    """A mention with its place in the tree. Numbers are indices of the sentence's nodes."""

    mention: ConlluMention
    form: str
    role: str
    cut: set[int]
    predicate: int = -1
    anchor: int = -1
    """The finite verb of its predicate, or the predicate itself if it has none."""
    no_choice: str | None = None
    anchored: bool = False
    """Whether it takes its position from its anchor. That holds for every role in which a zero can stand."""
    key: tuple[int, ...] = field(default=(), init=False)
    """Sorts the sentence's mentions into the order of their histories."""


class Tree:
    def __init__(self, sentence: ConlluSentence) -> None:
        self.nodes = sentence.nodes
        self.word_at = list(accumulate((not node.empty for node in self.nodes), initial=0))
        self.children = defaultdict(list)
        for index, node in enumerate(self.nodes):
            self.children[node.parent].append(index)

    def argument(self, mention: ConlluMention) -> Argument:
        head = self.nodes[mention.head]
        role = ROLE_OF_RELATION.get(head.function, "other") if head.parent >= 0 else "other"
        found = Argument(mention, _form(head, role), role, self._subtree(mention.head).union(mention.nodes))
        if role != "other":
            found.predicate = self._predicate(head.parent)
            finite = (index for index in self._group(found.predicate) if self.nodes[index].feature("VerbForm") == "Fin")
            found.anchor = next(finite, found.predicate)
        found.no_choice = self._why_no_choice(found)
        return found

    def arrange(self, arguments: list[Argument], droppable: Collection[str]) -> None:
        """Keep one choice a predicate and role, and give each mention its `key`.

        `droppable` are the roles in which the corpus marks zeros.
        """
        slots = defaultdict(list)
        for each in arguments:
            if each.role != "other" and each.role not in droppable:
                each.no_choice = f"the corpus marks no zero {each.role}s"
            each.anchored = each.role == "subject" or each.role in droppable
            if each.anchored:
                slots[each.predicate, each.role].append(each)
        holders = []
        for rivals in slots.values():
            holder = min(rivals, key=lambda a: (bool(a.no_choice), -len(self.words(a.mention.nodes)), a.mention.entity))
            holders += [] if holder.predicate in holder.cut else [holder]
            # If two separate phrases have this role, keeping the wider would always keep the overt one and never
            # the zero. So neither is a choice.
            separate = any(not rival.no_choice and rival.mention.head not in holder.cut for rival in rivals)
            for rival in rivals:
                if separate:
                    rival.no_choice = rival.no_choice or "its predicate has two phrases in this role"
                elif rival is not holder:
                    rival.no_choice = rival.no_choice or "its predicate has a wider mention in this role"

        # A mention inside an argument would vanish if that argument were dropped. It must not be in the
        # argument's history, so it sorts just after the argument.
        holders.sort(key=lambda holder: -len(holder.cut))
        placed: list[Argument] = []
        for each in [*holders, *(each for each in arguments if each not in holders)]:
            site = each.predicate if each in holders else each.mention.head
            outer = next((holder.key for holder in reversed(placed) if site in holder.cut), ())
            at_verb = each in holders or (each.anchored and not outer)
            each.key = outer + ((each.anchor, each.role == "object") if at_verb else (each.mention.head, 2))
            placed += [each] if each in holders else []

    def words(self, nodes: Collection[int]) -> list[int]:
        return sorted(self.word_at[index] for index in nodes if not self.nodes[index].empty)

    def place(self, argument: Argument, offset: int) -> dict[str, object]:
        """The mention's row of `Text.spans`."""
        head, word_at = argument.mention.head, self.word_at
        own = self.words(argument.mention.nodes) if argument.form != "zero" else []
        has_predicate = argument.predicate >= 0 and not self.nodes[argument.predicate].empty
        return {
            "start": offset + (own[0] if own else word_at[head]),
            "end": offset + (own[-1] + 1 if own else word_at[head]),
            "cut": tuple(offset + word for word in self.words(argument.cut)) if own else (),
            "gap": offset + word_at[self._gap(argument) if argument.anchored else min(argument.cut)],
            "predicate": offset + word_at[argument.predicate] if has_predicate else -1,
        }

    def verb_agreement(self, argument: Argument) -> dict[str, str | None]:
        """The person, number and gender that its verb shows, or None. A listener hears these even for a zero."""
        group = (argument.anchor, *self._group(argument.predicate)) if argument.anchored else ()
        verbs = [
            node for index in group if (node := self.nodes[index]).upos in ("VERB", "AUX") or node.feature("Tense")
        ]
        return _agreement_of(verbs, "[obj]" if argument.role == "object" else "")

    def agreement(self, argument: Argument) -> dict[str, str | None]:
        """Person, number and gender, or None where unknown. For a choice, they come from its verb alone."""
        head = self.nodes[argument.mention.head]
        if not argument.anchored:
            values, person = _agreement_of([head] if head.upos != "VERB" else []), "3"
        else:
            values = self.verb_agreement(argument)
            person = "3" if argument.role == "subject" and self.is_finite(argument) else ""
        # A mention that is no choice has no outcome to give away, so its own head may tell its person.
        own = head.feature("Person") if argument.anchored and argument.no_choice else ""
        return values | {"person": values["person"] or own or person or None}

    def person_shown(self, argument: Argument) -> str | None:
        """The person that this mention shows its referent to have, if it shows one.

        This reads the mention's own words, so it may serve later mentions but never the mention itself.
        """
        index, head = argument.mention.head, self.nodes[argument.mention.head]
        from_verb = self.agreement(argument)["person"] if argument.anchored else None
        # In "I am a doctor" and "you, John", the noun does not make its referent third person. Nor is a verb's
        # person that of the clause that it heads.
        is_predicate = any(self.nodes[child].function == "cop" for child in self.children[index])
        if is_predicate or head.upos in ("VERB", "AUX") or head.function in ("appos", "vocative", "xcomp"):
            return from_verb
        return from_verb or head.feature("Person") or ("3" if head.upos in ("NOUN", "PROPN") else None)

    def is_finite(self, argument: Argument) -> bool:
        """Whether the mention is the argument of a clause that is not infinitive or the like."""
        if argument.predicate < 0:
            return False
        verbs = [form for index in self._group(argument.predicate) if (form := self.nodes[index].feature("VerbForm"))]
        return "Fin" in verbs or not any(form in NOT_FINITE for form in verbs)

    def about_predicate(self, argument: Argument) -> dict[str, str]:
        """Its lemma, and the tense and mood of its finite verb."""
        if argument.predicate < 0:
            return dict.fromkeys(("lemma", "tense", "mood"), "")
        features = {name.lower(): self.nodes[argument.anchor].feature(name).lower() for name in ("Tense", "Mood")}
        return {"lemma": self.nodes[argument.predicate].lemma.strip("_")} | features

    def clauses(self, arguments: list[Argument]) -> dict[int, set[str]]:
        """In order, each finite clause's verb with the referents of its subject. A conjunct may share the first's."""
        subjects, verbs = (
            defaultdict(set),
            {i for i, node in enumerate(self.nodes) if node.feature("VerbForm") == "Fin"},
        )
        for each in (each for each in arguments if each.role == "subject"):
            subjects[each.predicate].add(each.mention.entity)
            verbs |= {each.anchor} if self.is_finite(each) else set()

        def subject_of(verb: int) -> set[str]:
            node = self.nodes[predicate := self._predicate(verb)]
            has_own = predicate in subjects or any(self.nodes[i].function == "nsubj" for i in self.children[predicate])
            return subjects.get(node.parent if node.function == "conj" and not has_own else predicate, set())

        return {verb: subject_of(verb) for verb in sorted(verbs)}

    def switches(self, argument: Argument, clauses: dict[int, set[str]], before: set[str] | None) -> str:
        """Whether a subject differs from the previous clause's. `before` is that of the earlier sentences' last.

        A clause inside the subject does not count, since it would go if the subject were dropped.
        """
        own = {*argument.cut, *self._group(argument.predicate)}
        earlier = (clauses[verb] for verb in reversed(clauses) if verb < argument.anchor and verb not in own)
        previous = next(earlier, before) if argument.role == "subject" else None
        return "" if previous is None else str(argument.mention.entity not in previous)

    def _predicate(self, governor: int) -> int:
        node = self.nodes[governor]
        return node.parent if node.function in AUXILIARIES and node.parent >= 0 else governor

    def _subtree(self, top: int) -> set[int]:
        found, waiting = set(), [top]
        while waiting:
            found.add(index := waiting.pop())
            waiting += self.children[index]
        return found

    def _group(self, predicate: int) -> list[int]:
        """The predicate with its copula and auxiliaries."""
        return sorted([predicate, *(i for i in self.children[predicate] if self.nodes[i].function in AUXILIARIES)])

    def _gap(self, argument: Argument) -> int:
        """The node before which a zero would stand: the anchor, or the first of the clitics and negations before it.

        The argument's own words are skipped, so that the gap is the same for a zero and an overt form.
        """
        gap, group = argument.anchor, self._group(argument.predicate)
        for index in reversed(range(argument.anchor)):
            node = self.nodes[index]
            if index in argument.cut or node.empty:
                continue
            clitic = node.feature("PronType") == "Prs" and node.function in ("obj", "iobj", "obl", "expl")
            negation = node.function == "advmod" and node.feature("Polarity") == "Neg"
            governed = node.parent in group or (node.parent >= 0 and self.nodes[node.parent].parent in group)
            if not (governed and (clitic or negation)) or any(
                self.nodes[i].function == "case" for i in self.children[index]
            ):
                break
            gap = index
        return gap

    def _why_no_choice(self, argument: Argument) -> str | None:
        mention, head = argument.mention, self.nodes[argument.mention.head]
        children = {index: self.nodes[index] for index in self.children[mention.head]}
        if argument.role == "other":
            return "neither subject nor object"
        if any(map(_is_relative, [head, *(node for node in children.values() if node.function == "det")])):
            return "a relative pronoun"
        if mention.fields.get("link") == "pred" or "CorefType:pred" in mention.fields.get("other", ""):
            return "a predicative mention"
        if head.empty:
            # Prague's corpora write #PersPron for a dropped pronoun, and #Cor, #Gen and so on for other gaps.
            if head.relation.endswith("xsubj") or (head.lemma.startswith("#") and head.lemma != "#PersPron"):
                return "a zero that its construction forces"
            if head.upos in ("NOUN", "PROPN", "VERB") or self.words(argument.cut):
                return "an elided head"
        if argument.role == "object" and head.feature("Reflex"):
            return "a reflexive"
        if argument.predicate in argument.cut or argument.anchor in argument.cut:
            return "its span holds its own predicate"
        if any(node.function == "conj" and index not in mention.nodes for index, node in children.items()):
            return "one part of a coordination"
        return None


def _form(head: Node, role: str) -> str:
    """Only a personal pronoun alternates with a zero. "This", "someone" and "mine" count as descriptions."""
    if head.empty:
        return "zero"
    kinds = head.feature("PronType") or "Prs" * (head.upos == "PRON")
    is_article = role == "subject" and head.feature("Case") == "Acc"  # as in Spanish "lo que"
    is_possession = role != "other" and head.feature("Poss")
    if head.upos in ("PRON", "DET") and "Prs" in kinds and not (is_article or is_possession):
        return "pronoun"
    return "name" if head.upos == "PROPN" else "description"


def _agreement_of(nodes: list[Node], layer: str = "") -> dict[str, str | None]:
    return {
        name.lower(): next((value.lower() for node in nodes if (value := node.feature(name + layer))), None)
        for name in ("Person", "Number", "Gender")
    }


def _is_relative(node: Node) -> bool:
    return "Rel" in node.feature("PronType")


FILE_NAME = re.compile(r"(?P<dataset>(?P<language>[a-z]{2,3})_\w+)-.*?(?P<split>train|dev|test)?")
SPLIT_OF_NAME = {"train": "train", "dev": "development", "test": "test"}
NO_RELATIONS = ("null", "dep", "_", "")
NOTE = (
    "Most CorefUD corpora leave out referents that are mentioned only once, so first mentions are a selected "
    "sample; --where first_mention=false leaves them out."
)


def read_corefud(paths: list[Path], options: ReadOptions) -> Corpus:
    """Files whose names start alike, such as `es_ancora-`, are one dataset and share their conventions."""
    names = {path: FILE_NAME.fullmatch(path.stem) for path in paths}
    datasets = defaultdict(list)
    for path, name in names.items():
        datasets[name["dataset"] if name else "unknown"].append(path)
    splits = {path: SPLIT_OF_NAME.get(name["split"]) if name else None for path, name in names.items()}

    found, homes = Collector(), dict[str, Path]()
    for dataset, files in datasets.items():
        documents = [(path, each) for path in files for each in read_documents(path, options.encoding, found.left_out)]
        trees = [[_arguments(sentence, found) for sentence in document.sentences] for _, document in documents]
        arguments = (each for sentences in trees for _, mentions in sentences for each in mentions)
        droppable = {each.role for each in arguments if each.form == "zero" and not each.no_choice}
        linked = {path for path, document in documents if any(each.mentions for each in document.sentences)}
        found.notes += [
            f"{path} has no Entity= annotation, so it gives no mentions." for path in files if path not in linked
        ]
        heads = (tree.nodes[each.mention.head] for sentences in trees for tree, own in sentences for each in own)
        relations = Counter(head.function for head in heads if head.empty and head.function not in ROLE_OF_RELATION)
        unread = {name: count for name, count in relations.items() if name in NO_RELATIONS or not droppable}
        if unread:
            counts = (f"{counted(count, 'zero')} with the relation `{name or '_'}`" for name, count in unread.items())
            found.notes.append(
                f"{files[0].name} has {' and '.join(counts)}. A zero is a choice only as a subject or object: "
                "in its ninth column, DEPS, write nsubj or obj after its governor, as in 2:nsubj."
            )
        elif not droppable:
            found.notes.append(f"{files[0].name} marks no zero subjects or objects, so it holds no choices.")
        for count, ((path, document), sentences) in enumerate(zip(documents, trees, strict=True), 1):
            label = (f"{dataset}/" if len(datasets) > 1 else "") + (document.name or f"{path.stem}-{count}")
            if label in homes:
                raise InputError(f"{homes[label]} already has a document {label}", path, document.line)
            homes[label] = path
            shared = {"document": label, "language": dataset.partition("_")[0]}
            shared |= {"split": splits[path] or ""} if len(set(splits.values())) > 1 else {}
            _add_document(found, shared, document, sentences, droppable, path)
    if not found.mentions:
        raise InputError("no word has Entity= in its last column, so this file has no coreference", paths[0])
    found.notes.append(NOTE)
    return found.corpus(paths[0])


def _arguments(sentence: ConlluSentence, found: Collector) -> tuple[Tree, list[Argument]]:
    tree = Tree(sentence)
    named = [mention for mention in sentence.mentions if not mention.entity.startswith("NOCOREF")]
    found.left_out["a mention that names no entity"] += len(sentence.mentions) - len(named)
    heads = {mention.head for mention in sentence.mentions}
    found.left_out["a zero linked to no referent"] += sum(
        node.empty and node.function in ROLE_OF_RELATION and index not in heads
        for index, node in enumerate(sentence.nodes)
    )
    return tree, [tree.argument(mention) for mention in named]


def _add_document(
    found: Collector,
    shared: dict[str, str],
    document: ConlluDocument,
    trees: list[tuple[Tree, list[Argument]]],
    droppable: set[str],
    path: Path,
) -> None:
    position, last_subject = 0, None
    persons: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, (sentence, (tree, arguments)) in enumerate(zip(document.sentences, trees, strict=True), 1):
        tree.arrange(arguments, droppable)
        position_of = positions((each.key for each in arguments), position)
        choices, clauses = [each for each in arguments if not each.no_choice], tree.clauses(arguments)
        for each in sorted(arguments, key=lambda each: (each.key, bool(each.no_choice))):
            entity, position, agreement = each.mention.entity, position_of[each.key], tree.agreement(each)
            # Where the verb shows no person, as for an object, the referent's earlier mentions tell it.
            earlier = (shown for since, shown in reversed(persons[entity]) if since < position)
            person = agreement["person"] or next(earlier, "3")
            if shown := tree.person_shown(each):
                persons[entity].append((position, shown))
            inside = (tree.words(c.cut) for c in choices if c.mention.entity == entity and c.key > each.key)
            mention = {
                "sentence": number,
                "position": position,
                "referent": entity,
                "form": each.form,
                "role": each.role,
                "participant": person in ("1", "2"),
                "length": 0 if each.form == "zero" else overt_length(tree.words(each.mention.nodes), inside),
                "speaker": sentence.speaker,
                **agreement,
                "person": person,
                "finite": tree.is_finite(each),
                **{f"verb_{name}": value for name, value in tree.verb_agreement(each).items()},
                **tree.about_predicate(each),
                "switch_reference": tree.switches(each, clauses, last_subject),
                "word": "" if each.form == "zero" else sentence.nodes[each.mention.head].form,
                "sentence_id": sentence.id,
                "token_id": sentence.nodes[each.mention.head].id,
            }
            found.add(shared | mention, each.no_choice, tree.place(each, len(found.words)), (path, each.mention.line))
        last_subject = next(reversed(clauses.values()), last_subject)
        found.words += [(shared["document"], number, node.form) for node in sentence.nodes if not node.empty]
