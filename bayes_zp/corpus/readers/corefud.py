"""CorefUD: dependency treebanks with coreference, whose zeros are empty nodes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.common import NO_ARGUMENT, Collector, Place, ReadOptions, overt_length
from bayes_zp.corpus.readers.conllu import ROOT, ConlluDocument, ConlluMention, ConlluSentence, Node, read_documents
from bayes_zp.corpus.table import AGREEMENT
from bayes_zp.errors import InputError, counted

ROLE_OF_RELATION = {"nsubj": "subject", "obj": "object"}
AUXILIARIES = ("cop", "aux")
NOT_FINITE = ("Inf", "Ger", "Conv", "Sup", "Vnoun")
FILE_NAME = re.compile(r"(?P<dataset>[a-z]{2,3}_\w+)-.*?(?P<split>train|dev|test)?")
SPLIT_OF_NAME = {"train": "train", "dev": "development", "test": "test"}
NO_RELATIONS = ("null", "dep", "_", "")
NOTE = (
    "Most CorefUD corpora leave out referents that are mentioned only once, so first mentions are a selected "
    "sample; --where first_mention=false leaves them out."
)


class Argument:
    """What the tree says about a mention. It says that in the same way for a zero and an overt form."""

    def __init__(self, mention: ConlluMention) -> None:
        self.mention, self.entity, self.head = mention, mention.entity, mention.head
        self.role = "other" if self.head.parent is ROOT else ROLE_OF_RELATION.get(self.head.function, "other")
        self.form = _form(self.head, self.role)
        self.cut = self.head.subtree().union(mention.nodes)
        self.predicate = ROOT if self.role == "other" else _predicate(self.head.parent)
        self.verbs = sorted([self.predicate, *(x for x in self.predicate.children if x.function in AUXILIARIES)])
        self.anchor = next(filter(_is_finite, self.verbs), self.predicate)
        """The finite verb of its predicate, or the predicate itself if it has none."""
        is_infinitive = any(verb.feature("VerbForm") in NOT_FINITE for verb in self.verbs)
        self.finite = self.role != "other" and (_is_finite(self.anchor) or not is_infinitive)
        """Whether it is the argument of a clause that is not infinitive or the like."""
        self.no_choice = self._why_no_choice()
        self.anchored = False
        """Whether it takes its position from its anchor. That holds for every role in which a zero can stand."""
        self.key: tuple[int, ...] = ()
        """Sorts the sentence's mentions into the order of their histories."""

    def place(self, nodes: list[Node]) -> Place:
        own, at_head = _words(self.mention.nodes) if self.form != "zero" else [], self.head.words_before
        return {
            "start": own[0] if own else at_head,
            "end": own[-1] + 1 if own else at_head,
            "cut": tuple(_words(self.cut)) if own else (),
            "gap": (self._gap(nodes) if self.anchored else min(self.cut)).words_before,
            "predicate": -1 if self.predicate is ROOT or self.predicate.empty else self.predicate.words_before,
        }

    def verb_agreement(self) -> dict[str, str | None]:
        """The person, number and gender that its verb shows, or None. A listener hears these even for a zero."""
        group = (self.anchor, *self.verbs) if self.anchored else ()
        verbs = [node for node in group if node.upos in ("VERB", "AUX") or node.feature("Tense")]
        return _agreement_of(verbs, "[obj]" if self.role == "object" else "")

    def agreement(self) -> dict[str, str | None]:
        """Person, number and gender, or None where unknown. For a choice, they come from its verb alone."""
        if not self.anchored:
            values = _agreement_of([self.head] if self.head.upos != "VERB" else [])
            return values | {"person": values["person"] or "3"}
        # A mention that is no choice has no outcome to give away, so its own head may tell its person.
        values, own = self.verb_agreement(), self.head.feature("Person") if self.no_choice else ""
        return values | {"person": values["person"] or own or ("3" if self.role == "subject" and self.finite else None)}

    def person_shown(self) -> str | None:
        """The person that this mention shows its referent to have, if it shows one.

        This reads the mention's own words, so it may serve later mentions but never the mention itself.
        """
        head, from_verb = self.head, self.agreement()["person"] if self.anchored else None
        # In "I am a doctor" and "you, John", the noun does not make its referent third person. Nor is a verb's
        # person that of the clause that it heads.
        if head.governs("cop") or head.upos in ("VERB", "AUX") or head.function in ("appos", "vocative", "xcomp"):
            return from_verb
        return from_verb or head.feature("Person") or ("3" if head.upos in ("NOUN", "PROPN") else None)

    def switches(self, clauses: dict[Node, set[str]], before: set[str] | None) -> str:
        """Whether a subject differs from the previous clause's. `before` is that of the earlier sentences' last.

        A clause inside the subject does not count, since it would go if the subject were dropped.
        """
        own = self.cut.union(self.verbs)
        earlier = (clauses[verb] for verb in reversed(clauses) if verb < self.anchor and verb not in own)
        previous = next(earlier, before) if self.role == "subject" else None
        return "" if previous is None else str(self.entity not in previous)

    def _gap(self, nodes: list[Node]) -> Node:
        """The node before which a zero would stand: the anchor, or the first of the clitics and negations before it.

        The argument's own words are skipped, so that the gap is the same for a zero and an overt form.
        """

        def leans_on_verb(node: Node) -> bool:
            clitic = node.feature("PronType") == "Prs" and node.function in ("obj", "iobj", "obl", "expl")
            negation = node.function == "advmod" and node.feature("Polarity") == "Neg"
            governed = node.parent in self.verbs or node.parent.parent in self.verbs
            return governed and (clitic or negation) and not node.governs("case")

        before = (node for node in reversed(nodes[: self.anchor.index]) if not (node.empty or node in self.cut))
        return min(takewhile(leans_on_verb, before), default=self.anchor)

    def _why_no_choice(self) -> str | None:
        head, fields = self.head, self.mention.fields
        if self.role == "other":
            return NO_ARGUMENT
        if any(
            "Rel" in node.feature("PronType") for node in [head, *(x for x in head.children if x.function == "det")]
        ):
            return "a relative pronoun"
        if fields.get("link") == "pred" or "CorefType:pred" in fields.get("other", ""):
            return "a predicative mention"
        if head.empty:
            # Prague's corpora write #PersPron for a dropped pronoun, and #Cor, #Gen and so on for other gaps.
            if head.relation.endswith("xsubj") or (head.lemma.startswith("#") and head.lemma != "#PersPron"):
                return "a zero that its construction forces"
            if head.upos in ("NOUN", "PROPN", "VERB") or _words(self.cut):
                return "an elided head"
        if self.role == "object" and head.feature("Reflex"):
            return "a reflexive"
        if self.predicate in self.cut or self.anchor in self.cut:
            return "its span holds its own predicate"
        if any(node.function == "conj" and node not in self.mention.nodes for node in head.children):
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
        name: next((value.lower() for node in nodes if (value := node.feature(name.title() + layer))), None)
        for name in AGREEMENT
    }


def _predicate(governor: Node) -> Node:
    return governor.parent if governor.function in AUXILIARIES and governor.parent is not ROOT else governor


def _is_finite(node: Node) -> bool:
    return node.feature("VerbForm") == "Fin"


def _words(nodes: Iterable[Node]) -> list[int]:
    return sorted(node.words_before for node in nodes if not node.empty)


def _arrange(arguments: list[Argument], droppable: set[str]) -> None:
    """Keep one choice a predicate and role, and give each of a sentence's mentions its `key`.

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
        holder = min(rivals, key=lambda each: (bool(each.no_choice), -len(_words(each.mention.nodes)), each.entity))
        holders += [] if holder.predicate in holder.cut else [holder]
        # If two separate phrases have this role, keeping the wider would always keep the overt one and never
        # the zero. So neither is a choice.
        separate = any(not rival.no_choice and rival.head not in holder.cut for rival in rivals)
        for rival in rivals:
            if separate:
                rival.no_choice = rival.no_choice or "its predicate has two phrases in this role"
            elif rival is not holder:
                rival.no_choice = rival.no_choice or "its predicate has a wider mention in this role"

    # A mention inside an argument would vanish if that argument were dropped. It must not be in the
    # argument's history, so it sorts just after the argument.
    holders.sort(key=lambda holder: -len(holder.cut))
    for each in [*holders, *(each for each in arguments if each not in holders)]:
        site = each.predicate if each in holders else each.head
        outer = next((holder.key for holder in reversed(holders) if holder.key and site in holder.cut), ())
        at_verb = each in holders or (each.anchored and not outer)
        each.key = outer + ((each.anchor.index, each.role == "object") if at_verb else (each.head.index, 2))


def _clauses(nodes: list[Node], arguments: list[Argument]) -> dict[Node, set[str]]:
    """In order, each finite clause's verb with the referents of its subject. A conjunct may share the first's."""
    subjects, verbs = defaultdict(set), set(filter(_is_finite, nodes))
    for each in (each for each in arguments if each.role == "subject"):
        subjects[each.predicate].add(each.entity)
        verbs |= {each.anchor} if each.finite else set()

    def subject_of(predicate: Node) -> set[str]:
        shares = predicate.function == "conj" and predicate not in subjects and not predicate.governs("nsubj")
        return subjects.get(predicate.parent if shares else predicate, set())

    return {verb: subject_of(_predicate(verb)) for verb in sorted(verbs)}


def read_corefud(paths: list[Path], options: ReadOptions) -> Corpus:
    """Files whose names start alike, such as `es_ancora-`, are one dataset and share their conventions."""
    datasets, splits = defaultdict(list), {}
    for path in paths:
        name = FILE_NAME.fullmatch(path.stem)
        datasets[name["dataset"] if name else "unknown"].append(path)
        splits[path] = SPLIT_OF_NAME.get(name["split"], "") if name else ""

    found, homes = Collector(), dict[str, Path]()
    for dataset, files in datasets.items():
        documents = [each for path in files for each in read_documents(path, options.encoding, found.left_out)]
        arguments = {each: _arguments(each, found.left_out) for document in documents for each in document.sentences}
        zeros = [each for own in arguments.values() for each in own if each.form == "zero"]
        droppable = {each.role for each in zeros if not each.no_choice}
        found.notes += _doubts(files, documents, zeros, droppable)
        for own in arguments.values():
            _arrange(own, droppable)
        for count, document in enumerate(documents, 1):
            label = (f"{dataset}/" if len(datasets) > 1 else "") + (document.name or f"{document.path.stem}-{count}")
            if label in homes:
                raise InputError(f"{homes[label]} already has a document {label}", document.path, document.line)
            homes[label] = document.path
            shared = {"document": label, "language": dataset.partition("_")[0]}
            shared |= {"split": splits[document.path]} if len(set(splits.values())) > 1 else {}
            _add_document(found, shared, document, arguments)
    if not found.mentions:
        raise InputError("no word has Entity= in its last column, so this file has no coreference", paths[0])
    found.notes.append(NOTE)
    return found.corpus(paths[0])


def _arguments(sentence: ConlluSentence, left_out: Counter[str]) -> list[Argument]:
    named = [mention for mention in sentence.mentions if not mention.entity.startswith("NOCOREF")]
    left_out["a mention that names no entity"] += len(sentence.mentions) - len(named)
    zeros = {node for node in sentence.nodes if node.empty and node.function in ROLE_OF_RELATION}
    left_out["a zero linked to no referent"] += len(zeros - {mention.head for mention in sentence.mentions})
    return list(map(Argument, named))


def _doubts(
    files: list[Path], documents: list[ConlluDocument], zeros: list[Argument], droppable: set[str]
) -> Iterator[str]:
    """Notes on a dataset's files that give no mentions, and on its zeros that give no choices."""
    linked = {document.path for document in documents if any(each.mentions for each in document.sentences)}
    yield from (f"{path} has no Entity= annotation, so it gives no mentions." for path in files if path not in linked)
    relations = Counter(zero.head.function for zero in zeros if zero.head.function not in ROLE_OF_RELATION)
    if unread := [name for name in relations if name in NO_RELATIONS or not droppable]:
        counts = (f"{counted(relations[name], 'zero')} with the relation `{name or '_'}`" for name in unread)
        yield (
            f"{files[0].name} has {' and '.join(counts)}. A zero is a choice only as a subject or object: "
            "in its ninth column, DEPS, write nsubj or obj after its governor, as in 2:nsubj."
        )
    elif not droppable:
        yield f"{files[0].name} marks no zero subjects or objects, so it holds no choices."


def _add_document(
    found: Collector, shared: dict[str, str], document: ConlluDocument, arguments: dict[ConlluSentence, list[Argument]]
) -> None:
    last_subject = None
    persons: dict[str, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
    for number, sentence in enumerate(document.sentences, 1):
        own = arguments[sentence]
        choices, clauses = [each for each in own if not each.no_choice], _clauses(sentence.nodes, own)
        for each in sorted(own, key=lambda each: (each.key, bool(each.no_choice))):
            position, agreement = (number, *each.key), each.agreement()
            # Where the verb shows no person, as for an object, the referent's earlier mentions tell it.
            earlier = (shown for since, shown in reversed(persons[each.entity]) if since < position)
            person = agreement["person"] or next(earlier, "3")
            if shown := each.person_shown():
                persons[each.entity].append((position, shown))
            inside = (_words(other.cut) for other in choices if other.entity == each.entity and other.key > each.key)
            mention = {
                "sentence": number,
                "position": position,
                "referent": each.entity,
                "form": each.form,
                "role": each.role,
                "participant": person in ("1", "2"),
                "length": 0 if each.form == "zero" else overt_length(_words(each.mention.nodes), inside),
                "speaker": sentence.speaker,
                **agreement,
                "person": person,
                "finite": each.finite,
                **{f"verb_{name}": value for name, value in each.verb_agreement().items()},
                "lemma": each.predicate.lemma.strip("_"),
                "tense": each.anchor.feature("Tense").lower(),
                "mood": each.anchor.feature("Mood").lower(),
                "switch_reference": each.switches(clauses, last_subject),
                "word": "" if each.form == "zero" else each.head.form,
                "sentence_id": sentence.id,
                "token_id": each.head.id,
            }
            found.add(shared | mention, each.no_choice, each.place(sentence.nodes), (document.path, each.mention.line))
        last_subject = next(reversed(clauses.values()), last_subject)
        found.words += [(shared["document"], number, node.form) for node in sentence.nodes if not node.empty]
