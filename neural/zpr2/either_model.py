"""Opening, evaluating and listening with a model, whichever network it holds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import GroupKFold

from bayes_zp.corpus import Corpus
from bayes_zp.errors import InputError
from zpr2 import folders
from zpr2.folders import HOW_TO_INSTALL, SHIPPED_NAME
from zpr2.joint.evaluation import evaluate_drafts
from zpr2.joint.listener import pooled_table
from zpr2.joint.model import JointModel, require_chinese
from zpr2.network.encoder import Hardware
from zpr2.network.model import reading_folder
from zpr2.paper.evaluation import evaluate_task
from zpr2.paper.listener import ranked_table
from zpr2.paper.model import ZPR2Model
from zpr2.progress import note
from zpr2.settings import LISTENER
from zpr2.text.documents import AnnotatedDocument, openings
from zpr2.text.tokens import is_chinese

EitherModel = JointModel | ZPR2Model


def load_model(folder: Path, hardware: Hardware) -> EitherModel:
    with reading_folder(folder) as (manifest, tokeniser, weights):
        kind = JointModel if manifest["network"] == JointModel.KIND else ZPR2Model
        return kind.of(manifest, tokeniser, weights, hardware)


def score_tables(
    model: EitherModel, documents: Mapping[Any, list[AnnotatedDocument]], *, gold_zeros: bool, seed: int
) -> dict[str, pd.DataFrame]:
    """The table of gaps for each kind of data, and one table of all the scores."""
    evaluate: Any = evaluate_drafts if isinstance(model, JointModel) else evaluate_task
    results = {data: evaluate(model, each, data, gold_zeros=gold_zeros, seed=seed) for data, each in documents.items()}
    scores = pd.concat([scores for scores, _ in results.values()], ignore_index=True)
    return {f"{data}_gaps": gaps for data, (_, gaps) in results.items()} | {"scores": scores}


def listen_with(model: EitherModel, corpus: Corpus, *, zeros_only: bool = False) -> pd.DataFrame:
    """The `referent_table` of a trained model."""
    if isinstance(model, JointModel):
        return pooled_table(model, corpus, LISTENER, zeros_only=zeros_only)
    return ranked_table(model, corpus, zeros_only=zeros_only)


def load_unless_seen(folder: Path, documents: Sequence[AnnotatedDocument], hardware: Hardware) -> EitherModel:
    """Load a model, and refuse it if it was trained on any of these documents, recognised by name or by text."""
    model = load_model(folder, hardware)
    if seen := model.has_seen(documents):
        more = f" and {len(seen) - 1} more" if len(seen) > 1 else ""
        raise InputError(f"this model was trained on {seen[0]}{more}, so its scores would know the answers", folder)
    if isinstance(model, JointModel):
        require_chinese(openings(documents))
    return model


def default_start(documents: Sequence[AnnotatedDocument], hardware: Hardware) -> EitherModel | None:
    """The model for Chinese, if it may serve for these documents."""
    if not is_chinese(openings(documents)):
        return None
    if not (folder := folders.installed_folder()):
        note(f"the resolver starts from plain BERT. To start from the model for Chinese, {HOW_TO_INSTALL}")
        return None
    if (model := load_model(folder, hardware)).has_seen(documents):
        note(f"the resolver starts from plain BERT, since {SHIPPED_NAME} was trained on some of these documents.")
        return None
    return model


def assign_folds(choices: pd.DataFrame, folds: int) -> pd.Series:
    """Each document's fold. It depends on the number of choices alone, never on their forms."""
    documents = choices["document"]
    if documents.nunique() < 2:
        raise InputError(
            "the neural listener needs choices in at least two documents, since it scores each with a resolver "
            "trained on the others; `zpr2 listen --model` scores one with a model trained elsewhere"
        )
    splits = GroupKFold(min(folds, documents.nunique())).split(documents, groups=documents)
    return pd.Series({name: fold for fold, (_, rows) in enumerate(splits) for name in documents.iloc[rows].unique()})
