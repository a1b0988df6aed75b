"""CorefUD: dependency treebanks with coreference, whose zeros are empty nodes."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from bayes_zp.corpus.corpus import Corpus
from bayes_zp.corpus.readers.collect import Collector, overt_length, positions
from bayes_zp.corpus.readers.corefud.conllu import ConlluDocument, ConlluSentence, read_documents
from bayes_zp.corpus.readers.corefud.dependencies import ROLE_OF_RELATION, Argument, Tree
from bayes_zp.corpus.readers.options import ReadOptions
from bayes_zp.errors import InputError, counted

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
