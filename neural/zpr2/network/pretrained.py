"""Fetching a pretrained encoder, and making sure that it is the one that was asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import torch
import transformers

from bayes_zp.errors import InputError, UnavailableError
from zpr2.network.encoder import Encoder, is_unused
from zpr2.settings import CHINESE_ENCODER, MULTILINGUAL_ENCODER
from zpr2.text.tokens import Tokeniser

PINNED = {
    CHINESE_ENCODER: (
        "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
        "8f9eca2fbab2b39893f32e837ab521215eb24e9b60d444f7f7074d69cf9b8008",
    ),
    MULTILINGUAL_ENCODER: (
        "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
        "52b7026198b17b47794f223bee2273e5c5865846b593aeafaba93329781f4445",
    ),
}
"""Each default encoder's revision, and the checksum of its weights. A cache or mirror may have those as `main`."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence transformers, which would warn that the language-modelling head is unused. That is intended."""
    log = transformers.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()


def load_pretrained(name: str, *, slots: bool = False) -> tuple[Encoder, Tokeniser]:
    """An encoder by its Hugging Face name, or from a folder. With `slots`, its mask token serves as the slot."""
    revision, checksum = PINNED.get(name, ("main", None))
    # The cache comes first, since without a network the hub's client retries each file for many seconds.
    for cached, version in product((True, False), dict.fromkeys((revision, "main"))):
        try:
            encoder, tokeniser = _load(name, slots, revision=version, local_files_only=cached)
            if checksum in (None, encoder.pretrained_checksum):
                return encoder, tokeniser
            cause = f"its weights are not those of revision {revision}"
        except UnavailableError as error:
            cause = str(error)
    raise UnavailableError(f"the encoder {name} cannot be downloaded or loaded: {cause}")


def _load(name: str, slots: bool, **source: Any) -> tuple[Encoder, Tokeniser]:
    try:
        with _quietly():
            config = transformers.AutoConfig.from_pretrained(name, **source)
            if hasattr(config, "attention_probs_dropout_prob"):
                config.attention_probs_dropout_prob = 0.0  # attention dropout rules out the CPU's fast attention
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, **source)
            transformer, report = transformers.AutoModel.from_pretrained(
                name, config=config, dtype=torch.float32, output_loading_info=True, **source
            )
    except Exception as error:  # the hub, its HTTP client and each weight format have errors of their own
        raise UnavailableError(str(error).strip().partition("\n")[0]) from None
    if missing := sorted(key for key in report["missing_keys"] if not is_unused(key)):
        lacks = f"{len(missing)} of its weights, such as {missing[0]}"
        raise InputError(f"the files of the encoder {name} lack {lacks}, which would be left at random")
    special = {
        "start": tokenizer.cls_token_id,
        "separator": tokenizer.sep_token_id,
        "padding": tokenizer.pad_token_id,
        "unknown": tokenizer.unk_token_id,
    } | ({"slot": tokenizer.mask_token_id} if slots else {})
    if None in special.values() or not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"the encoder {name} has no BERT-like tokenizer, with a vocabulary, [CLS], [SEP] and [MASK]")
    return Encoder(transformer, special["padding"]), Tokeniser(tokenizer.backend_tokenizer, special)


def blank_encoder(config: dict[str, Any], padding: int) -> Encoder:
    """An encoder of this shape, whose weights are yet to be loaded."""
    from transformers.initialization import no_init_weights

    with no_init_weights():
        transformer = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config))
    return Encoder(transformer, padding)
