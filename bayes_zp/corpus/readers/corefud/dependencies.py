"""What a dependency tree says about its mentions, in the same way for a zero and an overt form."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate

from bayes_zp.corpus.readers.corefud.conllu import ConlluMention, ConlluSentence, Node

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
