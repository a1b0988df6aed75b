"""Any Hugging Face encoder, with its lower layers frozen and their output cached."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from bayes_zp.errors import InputError
from zpr2.network.devices import gains_from_bfloat16
from zpr2.text.tokens import Tokeniser

Ids = tuple[int, ...]
CACHE_BYTES = 4 << 30
# These architectures are a plain stack of layers, so training can start from the cached output of a frozen layer.
PLAIN_STACKS = ("bert", "camembert", "electra", "ernie", "roberta", "xlm-roberta")


class Encoder(nn.Module):
    def __init__(self, transformer: "transformers.PreTrainedModel", padding: int) -> None:
        super().__init__()
        self.transformer: Any = transformer
        self.padding = padding
        self.width: int = transformer.config.hidden_size
        # RoBERTa's positions start at 2, so its table of 514 holds 512.
        positions = getattr(transformer.config, "max_position_embeddings", 512)
        self.limit: int = 512 if positions == 512 else min(positions - 2, 512)
        self._bfloat16 = False
        self._cached_layers = 0
        self._cache: dict[Ids, Tensor] = {}
        self._cache_bytes = 0

    def train_top(self, layers: int | None) -> None:
        """Train only the top `layers` and freeze the rest. None trains the whole encoder."""
        depth = self.transformer.config.num_hidden_layers
        stacks = (m for m in self.transformer.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        stack = next(stacks, None)
        if layers and stack is None:
            raise InputError("this encoder's layers cannot be trained apart; use --layers 0 or --preset paper")
        frozen = 0 if layers is None else max(depth - layers, 0)
        self.transformer.requires_grad_(layers is None)
        if stack is not None:
            stack[frozen:].requires_grad_(True)
        cached = frozen if frozen == depth or self.transformer.config.model_type in PLAIN_STACKS else 0
        if cached != self._cached_layers:
            self._cached_layers, self._cache, self._cache_bytes = cached, {}, 0
        self._set_precision(gains_from_bfloat16(self.transformer.device))

    def for_inference(self, *, exact: bool = False) -> None:
        """Freeze everything and cache nothing. `exact` keeps float32 where bfloat16 would be faster."""
        self.transformer.requires_grad_(False)
        self._cached_layers, self._cache, self._cache_bytes = 0, {}, 0
        self._set_precision(not exact and gains_from_bfloat16(self.transformer.device))

    def _set_precision(self, bfloat16: bool) -> None:
        """Store frozen weight matrices in bfloat16, so that autocast need not convert them on every call."""
        self._bfloat16 = bfloat16
        for layer in self.transformer.modules():
            if isinstance(layer, nn.Linear):
                layer.to(torch.bfloat16 if bfloat16 and not layer.weight.requires_grad else torch.float32)

    def forward(self, batch: Sequence[Ids]) -> Float[Tensor, "window token width"]:
        if not self._cached_layers:
            return self._run(batch)
        states = self._frozen_states(batch)
        if self._cached_layers == self.transformer.config.num_hidden_layers:
            return states
        with self._only(slice(self._cached_layers, None)), self._starting_from(states):
            return self._run(batch)

    def _run(self, batch: Sequence[Ids]) -> Tensor:
        device = self.transformer.device
        ids = pad_sequence([torch.tensor(ids) for ids in batch], batch_first=True, padding_value=self.padding)
        mask = torch.arange(ids.shape[1])[None] < torch.tensor([len(ids) for ids in batch])[:, None]
        with torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            output = self.transformer(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        return output.last_hidden_state.float()

    def _frozen_states(self, batch: Sequence[Ids]) -> Tensor:
        states = {ids: self._cache[ids] for ids in batch if ids in self._cache}
        if missing := [ids for ids in dict.fromkeys(batch) if ids not in states]:
            self.transformer.eval()
            with torch.no_grad(), self._only(slice(self._cached_layers)):
                # Windows are encoded one at a time. Padding changes the rounding, so in a batch a window's states
                # would depend on the other windows.
                for ids in missing:
                    states[ids] = self._run([ids])[0].to("cpu", torch.float16)
                    if self._cache_bytes < CACHE_BYTES:
                        self._cache[ids] = states[ids]
                        self._cache_bytes += states[ids].nbytes
            self.transformer.train(self.training)
        return pad_sequence([states[ids] for ids in batch], batch_first=True).to(self.transformer.device).float()

    @contextmanager
    def _only(self, layers: slice) -> Iterator[None]:
        if layers == slice(self.transformer.config.num_hidden_layers):
            yield
            return
        stack = self.transformer.encoder.layer
        self.transformer.encoder.layer = stack[layers]
        try:
            yield
        finally:
            self.transformer.encoder.layer = stack

    def _starting_from(self, states: Tensor) -> Any:
        return self.transformer.encoder.layer[0].register_forward_pre_hook(lambda _, inputs: (states, *inputs[1:]))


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


def load_pretrained(name: str) -> tuple[Encoder, Tokeniser]:
    """An encoder by its Hugging Face name, or from a folder."""
    try:
        with _quietly():
            config = transformers.AutoConfig.from_pretrained(name)
            if hasattr(config, "attention_probs_dropout_prob"):
                config.attention_probs_dropout_prob = 0.0  # attention dropout rules out the CPU's fast attention
            tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            transformer = transformers.AutoModel.from_pretrained(name, config=config, dtype=torch.float32)
    except Exception as error:  # the hub, its HTTP client and each weight format have errors of their own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"the encoder {name} cannot be downloaded or loaded: {cause}") from None
    special = {
        "start": tokenizer.cls_token_id,
        "separator": tokenizer.sep_token_id,
        "padding": tokenizer.pad_token_id,
        "unknown": tokenizer.unk_token_id,
    }
    if None in special.values() or not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"the encoder {name} has no BERT-like tokenizer, with a vocabulary, [CLS] and [SEP]")
    return Encoder(transformer, special["padding"]), Tokeniser(tokenizer.backend_tokenizer, special)


def blank_encoder(config: dict[str, Any], padding: int) -> Encoder:
    """An encoder of this shape, whose weights are yet to be loaded."""
    from transformers.initialization import no_init_weights

    with no_init_weights():
        transformer = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config))
    return Encoder(transformer, padding)
