"""ZPR²: joint zero pronoun recovery and resolution (Song et al. 2020).

>>> annotator = zpr2.load("model")
>>> annotator.restore("他看了看表，就走了。")
"""

from pathlib import Path
from typing import TYPE_CHECKING

from zpr2.extra import require_neural

if TYPE_CHECKING:
    from zpr2.network.annotation import Annotator

__all__ = ["load"]


def load(folder: str | Path, *, device: str = "auto") -> "Annotator":
    """A model that `zpr2 train` saved, with the methods `zeros(text)` and `restore(text)`."""
    require_neural()
    from zpr2.network.annotation import Annotator
    from zpr2.network.devices import choose_device
    from zpr2.network.model import ZPR2Model

    return Annotator(ZPR2Model.load(Path(folder), choose_device(device)))
