"""Opening a model's folder, whichever network it holds."""

from pathlib import Path

from zpr2.joint.model import JointModel
from zpr2.network.encoder import Hardware
from zpr2.network.model import reading_folder
from zpr2.paper.model import ZPR2Model

EitherModel = JointModel | ZPR2Model


def load_model(folder: Path, hardware: Hardware) -> EitherModel:
    with reading_folder(folder) as stored:
        return (JointModel if stored.manifest["network"] == "joint" else ZPR2Model).of(stored, hardware)
