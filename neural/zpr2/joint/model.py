"""The joint network with all that it needs to draft a text, and how it is saved and loaded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayes_zp.errors import InputError
from zpr2.joint.drafting import Proposal, draft
from zpr2.joint.network import JointNetwork
from zpr2.joint.script import Script
from zpr2.network.devices import Hardware
from zpr2.network.folder import Stored, own_weights, write_folder
from zpr2.settings import Settings
from zpr2.text.documents import AnnotatedDocument, sharing_clauses
from zpr2.text.tokens import Tokeniser
from zpr2.text.writing import is_chinese

PLAIN_FIELDS = ("encoder_name", "base", "threshold", "calibration", "commonest_pronoun", "seen")


def log_odds(p: float | np.ndarray) -> np.ndarray:
    return logit(np.clip(p, 1e-5, 1 - 1e-5))


def require_chinese(text: str) -> None:
    if not is_chinese(text):
        raise InputError(
            "this text is not Chinese, which is all that this model reads. Other languages are marked by hand"
        )


@dataclass
class JointModel:
    network: JointNetwork
    tokeniser: Tokeniser
    settings: Settings
    encoder_name: str
    base: str | None
    """The checksum of the pretrained encoder, if the model is saved as a low-rank difference from it."""
    threshold: float = 0.5
    """For a zero, on the network's own probability."""
    calibration: dict[str, Sequence[float]] = field(default_factory=dict)
    """A slope and an intercept in log odds, for fields of a `Proposal`: `zero.p_chain`, `overt.confidence`."""
    commonest_pronoun: str | None = None
    seen: list[str] = field(default_factory=list)
    """The fingerprints of the clauses that it was trained, stopped or calibrated on."""

    def draft(self, text: str, given: Iterable[int] | None = None) -> list[Proposal]:
        """With calibrated probabilities. `given` has the offsets of the zeros, if they are not to be sought."""
        script = Script(text, self.tokeniser)
        tokens = None if given is None else Counter(min(script.tokens.at(each), len(script) - 1) for each in given)
        return [self._calibrated(each) for each in draft(self.network, script, self.settings, self.threshold, tokens)]

    def _calibrated(self, proposal: Proposal) -> Proposal:
        for key, (slope, intercept) in self.calibration.items():
            kind, name = key.split(".")
            if proposal.mark.is_zero == (kind == "zero"):
                p = float(expit(slope * log_odds(getattr(proposal, name)) + intercept))
                proposal = proposal._replace(**{name: p})  # type: ignore[arg-type]
        parts = (proposal.p_mention, proposal.p_chain, proposal.p_pronoun) if proposal.mark.is_zero else ()
        return proposal._replace(confidence=min([proposal.confidence, *parts]))

    def has_seen(self, documents: Iterable[AnnotatedDocument]) -> list[str]:
        return sharing_clauses(documents, self.seen)

    def save(self, folder: Path, log: pd.DataFrame | None = None) -> None:
        weights = own_weights(self.network, self.network.encoder, self.base)
        manifest = {"network": "joint"} | {name: getattr(self, name) for name in PLAIN_FIELDS}
        stored = Stored(manifest, self.settings, self.tokeniser, {name: each.half() for name, each in weights.items()})
        write_folder(folder, stored, self.network.encoder, log)

    @classmethod
    def of(cls, stored: Stored, hardware: Hardware) -> "JointModel":
        network = JointNetwork(stored.encoder())
        stored.fill(network, network.encoder)
        network.to(hardware.device).encoder.choose_precision(hardware.precision, low_rank=stored.settings.rank > 0)
        network.encoder.for_inference()
        plain = {name: stored.manifest[name] for name in PLAIN_FIELDS}
        return cls(network.eval(), stored.tokeniser, stored.settings, **plain)
