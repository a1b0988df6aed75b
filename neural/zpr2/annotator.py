"""Finding, restoring and resolving the zeros of plain text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bayes_zp.corpus.readers.marks import DIVIDER, DRAFT, has_marks, with_marks
from bayes_zp.errors import InputError
from bayes_zp.outputs import require_output, write_files
from zpr2.display import ShownMark, Zero, as_page, line_starts, restored
from zpr2.either_model import EitherModel
from zpr2.joint.model import JointModel, Proposal, require_chinese
from zpr2.paper.model import ZPR2Model
from zpr2.text.documents import AnnotatedDocument


class Annotator:
    """A trained model, ready to read plain text. `zpr2.load` and `zpr2.train` return one."""

    def __init__(self, model: EitherModel) -> None:
        model.network.encoder.for_inference()
        self._model = model

    def zeros(self, text: str) -> list[Zero]:
        """Find the zero pronouns of a text.

        Args:
            text: Plain text of any length. It need not be segmented into words. A line `[doc]` starts a new story.

        Returns:
            The zeros in order. Each is a named tuple with its `offset`, `line` and `p_zero`; its `pronoun` and
            `p_pronoun` if the model does recovery; and its `antecedent`, `antecedent_text` and `p_antecedent` if the
            model does resolution and finds one. The joint network adds its `confidence` that all of these are right.

        Example:
            >>> [(zero.offset, zero.pronoun) for zero in zpr2.load("model").zeros("你去哪儿了？去了一趟超市。")]
        """
        return [each.zero for each in self._marks(text) if each.zero]

    def marked(self, text: str) -> str:
        """Draft the marks of a text: every mention and zero, with its role and its referent.

        Args:
            text: Plain Chinese text of any length. A line `[doc]` starts a new story.

        Returns:
            Marked text, whose first line says that it is a draft. Saved as a file, it is a corpus.

        Example:
            >>> zpr2.load().marked("老王推开门，就走了。")
        """
        if not isinstance(self._model, JointModel):
            raise InputError("this model finds no overt mentions; `zpr2 train --marked` makes one that does")
        _require_text(text)
        text = re.sub("\r*\n|\r", "\n", text)
        stories = (with_marks(story, [each.mark for each in found]) for _, story, found in _drafts(self._model, text))
        return f"{DRAFT}\n" + "[doc]".join(stories).removesuffix("\n") + "\n"

    def restore(self, text: str) -> str:
        """Write a text's dropped pronouns back in.

        Args:
            text: Plain text of any length.

        Returns:
            The text with a mark such as `<他>` at each zero, and nothing else changed. A model that does not do
            recovery writes `<∅>`.

        Example:
            >>> zpr2.load("model").restore("你去哪儿了？去了一趟超市。")
        """
        return restored(text, self.zeros(text))

    def write_page(self, text: str, path: str | Path) -> None:
        """Write one HTML page that shows the chains and zeros in the text, and which marks to check first.

        Args:
            text: Plain text of any length.
            path: The page's file.

        Example:
            >>> zpr2.load("model").write_page("你去哪儿了？去了一趟超市。", "zeros.html")
        """
        require_output(Path(path))
        write_files({Path(path): as_page(text, self._marks(text)).encode(errors="replace")})

    def _marks(self, text: str) -> list[ShownMark]:
        _require_text(text)
        model = self._model
        return list(_chained(model, text) if isinstance(model, JointModel) else _pointed(model, text))


def _require_text(text: str) -> None:
    if not text.strip():
        raise InputError("the text is empty")


def _drafts(model: JointModel, text: str) -> Iterator[tuple[int, str, list[Proposal]]]:
    """Each story's offset, text and marks. As in the guideline, an `x` is marked only if its referent recurs."""
    if has_marks(text):
        raise InputError("this text has marks already; give the plain text")
    require_chinese(text)
    edges = [0, *(edge for match in DIVIDER.finditer(text) for edge in match.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        found = model.draft(text[start:end])
        sizes = Counter(each.mark.referent for each in found)
        kept = [each for each in found if each.mark.role != "other" or sizes[each.mark.referent] > 1]
        numbers = {old: new for new, old in enumerate(dict.fromkeys(each.mark.referent for each in kept), 1)}
        renumbered = [each._replace(mark=each.mark._replace(referent=numbers[each.mark.referent])) for each in kept]
        yield start, text[start:end], renumbered


def _chained(model: JointModel, text: str) -> Iterator[ShownMark]:
    lines = line_starts(text)
    for shift, _, found in _drafts(model, text):
        for mark, p_zero, p_chain, p_pronoun, span, confidence in found:
            start, antecedent = mark.start + shift, span and (span[0] + shift, span[1] + shift)
            words, p_words = (text[slice(*antecedent)], p_chain) if antecedent else (None, None)
            line = bisect_right(lines, start)
            zero = Zero(start, line, p_zero, mark.pronoun, p_pronoun, antecedent, words, p_words, confidence)
            # A story has fewer referents than characters, so its offset keeps its chains apart from the others'.
            yield ShownMark(
                start, mark.end + shift, shift + mark.referent, confidence, antecedent, zero if mark.is_zero else None
            )


def _pointed(model: ZPR2Model, text: str) -> Iterator[ShownMark]:
    """The paper's network has no chains, so an antecedent and the zeros that point at it make one."""
    lines, document = line_starts(text), [AnnotatedDocument("text", text)]
    recovers, resolves = "recovery" in model.tasks, "resolution" in model.tasks
    apart = recovers and resolves and model.settings.by_sentence  # the two tasks then read different windows
    least = 0 if apart else model.thresholds.get("recovery", 0)
    spans = pronouns = model.predict(document, "resolution" if resolves else "recovery", least)
    if apart:
        pronouns = model.predict(document, "recovery")
    resolved = model.decide(spans, "resolution") & resolves
    found = model.decide(pronouns, "recovery") if recovers else resolved
    chains: dict[tuple[int, int], int] = {}
    for gap, span, has_span in zip(
        pronouns[found].itertuples(), spans[found].itertuples(), resolved[found], strict=True
    ):
        zero = Zero(
            offset=gap.offset,
            line=bisect_right(lines, gap.offset),
            p_zero=gap.p_zero,
            pronoun=gap.pronoun if recovers else None,
            p_pronoun=gap.p_pronoun if recovers else None,
            antecedent=(span.start, span.end) if has_span else None,
            antecedent_text=text[span.start : span.end] if has_span else None,
            p_antecedent=span.p_span if has_span else None,
        )
        chain = chains.setdefault(zero.antecedent, gap.offset) if zero.antecedent else gap.offset
        yield ShownMark(gap.offset, gap.offset, chain, None, zero.antecedent, zero)
    yield from (ShownMark(*span, chain) for span, chain in chains.items())
