"""Everything that decides how a model is trained and how it reads. A saved model carries its settings."""

from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from typing import Any, Literal

from bayes_zp.errors import InputError

Task = Literal["recovery", "resolution"]
CHINESE_ENCODER = "google-bert/bert-base-chinese"
MULTILINGUAL_ENCODER = "google-bert/bert-base-multilingual-cased"
RANGES = {
    "layers": (int, 0, inf),
    "rank": (int, 0, 512),
    "epochs": (int, 1, inf),
    "learning_rate": (float, 0, 1),
    "detection_weight": (float, 0, 100),
    "batch_tokens": (int, 1, inf),
    "folds": (int, 2, inf),
    "seed": (int, 0, 2**32 - 1),
}


def checked(name: str, value: Any) -> Any:
    """A user's number as a plain int or float, if it lies in its range."""
    kind, least, most = RANGES[name]
    if not (isinstance(value, Integral if kind is int else Real) and least <= float(value) <= most):
        limits = f"of at least {least}" if most == inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a {'whole ' if kind is int else ''}number {limits}, not {value!r}")
    return kind(value)


@dataclass(frozen=True)
class Settings:
    layers: int | None = 6
    """How many of the encoder's top layers are trained. None is the whole encoder."""
    rank: int = 0
    """Above 0, those layers change only by matrices of this rank, and only these are saved."""
    slots: bool = False
    """Put the encoder's mask token wherever a clause's subject could stand. BERT was trained to fill such a place."""
    epochs: int = 5
    patience: int = 3
    """Training stops after this many epochs without a better development score."""
    learning_rate: float = 1e-4
    head_boost: float = 5
    """The heads are not pretrained, so their learning rate is this many times the encoder's."""
    feature_learning_rate: float = 3e-3
    """The features' weights are fitted before the first epoch, and then trained further at this rate."""
    warm_up: float = 0.1
    weight_decay: float = 0.01
    detection_weight: float = 0.1
    """γ of Eq. 5."""
    batch_tokens: int = 1024
    window: int = 192
    """The most tokens whose gaps one window decides."""
    context: int = 64
    """How many earlier tokens a window also reads, as context."""
    by_sentence: bool = False
    """Use the paper's windows instead: one sentence, and for resolution the two before it."""
    gold_zeros: bool = False
    """Train resolution at the true zeros only."""
    rank_mentions: bool = True
    """Also train resolution to rank the corpus's own mentions, which is what the listener needs."""
    tune_thresholds: bool = True
    """Predict a zero above the probability that is best on development documents, not where it beats "no zero"."""
    hold_out_training: bool = False
    """Stop early on a fifth of the training documents, which leaves the development split free for testing."""
    seed: int = 0

    def changed(self, **given: Any) -> "Settings":
        """A copy with those of a user's values that are not None."""
        numbers = {name: checked(name, value) for name, value in given.items() if name in RANGES and value is not None}
        return replace(self, **{name: value for name, value in given.items() if name not in RANGES}, **numbers)


PRESETS = {
    "default": Settings(),
    "compact": Settings(layers=8, rank=16, slots=True, epochs=2, learning_rate=7e-4, head_boost=1.5, window=256),
    "paper": Settings(
        layers=None,
        epochs=10,
        learning_rate=1e-5,
        head_boost=1,
        by_sentence=True,
        rank_mentions=False,
        tune_thresholds=False,
        hold_out_training=True,
    ),
}
JOINT_NETWORK = Settings(
    layers=8, rank=32, slots=True, epochs=4, learning_rate=5e-4, head_boost=2, window=320, context=48, batch_tokens=800
)
"""What the default preset is for marked text. The presets above are for the paper's network."""
# A few hundred zeros are too few to train the encoder on.
LISTENER = Settings(layers=0, epochs=4, head_boost=1, context=32)
LISTENER_WITH_RECOVERY = Settings(layers=2, epochs=3, head_boost=1)
