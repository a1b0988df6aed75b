"""Finding, restoring and resolving the zeros of plain text."""

import re
from pathlib import Path

import numpy as np

from bayes_zp.errors import InputError
from bayes_zp.outputs import require_output, write_files
from zpr2.network.model import ZPR2Model
from zpr2.network.prediction import decide
from zpr2.text.documents import AnnotatedDocument
from zpr2.text.predictions import Zero, as_page, restored


class Annotator:
    """A trained model, ready to read plain text. `zpr2.load` and `zpr2.train` return one."""

    def __init__(self, model: ZPR2Model) -> None:
        model.network.encoder.for_inference()
        self._model = model

    def zeros(self, text: str) -> list[Zero]:
        """Find the zero pronouns of a text.

        Args:
            text: Plain text of any length. It need not be segmented into words.

        Returns:
            The zeros in order. Each is a named tuple with its `offset`, `line` and `p_zero`; its `pronoun` and
            `p_pronoun` if the model does recovery; and its `antecedent`, `antecedent_text` and `p_antecedent` if the
            model does resolution and finds one.

        Example:
            >>> [(zero.offset, zero.pronoun) for zero in zpr2.load("model").zeros("你去哪儿了？去了一趟超市。")]
        """
        if not text.strip():
            raise InputError("the text is empty")
        model, document = self._model, [AnnotatedDocument("text", text)]
        recovers, resolves = "recovery" in model.tasks, "resolution" in model.tasks
        apart = recovers and resolves and model.settings.by_sentence  # the two tasks then read different windows
        least = 0 if apart else model.thresholds.get("recovery", 0)
        spans = pronouns = model.predict(document, "resolution" if resolves else "recovery", least)
        if apart:
            pronouns = model.predict(document, "recovery")
        resolved = decide(spans, "resolution", model.thresholds) & resolves
        found = decide(pronouns, "recovery", model.thresholds) if recovers else resolved
        line_ends = [match.end() for match in re.finditer("\r\n|\r|\n", text)]
        return [
            Zero(
                offset=gap.offset,
                line=int(np.searchsorted(line_ends, gap.offset, "right")) + 1,
                p_zero=gap.p_zero,
                pronoun=gap.pronoun if recovers else None,
                p_pronoun=gap.p_pronoun if recovers else None,
                antecedent=(span.start, span.end) if has_span else None,
                antecedent_text=text[span.start : span.end] if has_span else None,
                p_antecedent=span.p_span if has_span else None,
            )
            for gap, span, has_span in zip(
                pronouns[found].itertuples(), spans[found].itertuples(), resolved[found], strict=True
            )
        ]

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
        """Write one HTML page that shows each zero in the text, with its pronoun, antecedent and probabilities.

        Args:
            text: Plain text of any length.
            path: The page's file.

        Example:
            >>> zpr2.load("model").write_page("你去哪儿了？去了一趟超市。", "zeros.html")
        """
        require_output(Path(path))
        write_files({Path(path): as_page(text, self.zeros(text)).encode(errors="replace")})
