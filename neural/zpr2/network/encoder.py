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
MOST_TOKENS = 512
CACHE_BYTES = 4 << 30
# These architectures are a plain stack of layers, so training can start from the cached output of a frozen layer.
PLAIN_STACKS = ("bert", "camembert", "electra", "ernie", "roberta", "xlm-roberta")


class Encoder(nn.Module):
    def __init__(self, transformer: "transformers.PreTrainedModel", padding: int) -> None:
        super().__init__()
        self.transformer: Any = transformer
        self.padding = padding
        self.width: int = transformer.config.hidden_size
        self.limit = _length_limit(transformer)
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
        self._round_frozen_weights()

    def for_inference(self) -> None:
        """Freeze everything and cache nothing."""
        self.transformer.requires_grad_(False)
        self._cached_layers, self._cache, self._cache_bytes = 0, {}, 0
        self._round_frozen_weights()

    def choose_precision(self, precision: str) -> None:
        """`auto` takes bfloat16 if the hardware is faster in it and this encoder can run in it."""
        self._bfloat16 = precision == "bfloat16" or (
            precision == "auto" and gains_from_bfloat16(self.transformer.device)
        )
        if self._bfloat16 and not self._passes_trial():
            self._bfloat16 = False
            if precision == "bfloat16":
                raise InputError("this encoder cannot run in bfloat16 on this device; use --precision float32")

    def _passes_trial(self) -> bool:
        """Run a tiny padded batch. DeBERTa, for one, masks padding with a number that overflows bfloat16."""
        self.eval()
        try:
            with torch.no_grad():
                return bool(self._run([(0, 1, 2, 3) * 2, (0, 1, 2, 3)]).isfinite().all())
        except RuntimeError:
            return False

    def _round_frozen_weights(self) -> None:
        """Store frozen weight matrices in bfloat16, so that autocast need not convert them on every call.

        Other architectures keep float32, since they may use these weights in operations that autocast leaves alone.
        """
        rounds = self._bfloat16 and self.transformer.config.model_type in PLAIN_STACKS
        for layer in self.transformer.modules():
            if isinstance(layer, nn.Linear):
                layer.to(torch.bfloat16 if rounds and not layer.weight.requires_grad else torch.float32)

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


def _length_limit(transformer: "transformers.PreTrainedModel") -> int:
    """The most tokens to give the encoder at once."""
    positions = getattr(transformer.config, "max_position_embeddings", None)
    if positions is None or positions <= 0:  # relative positions have no limit, which XLNet reports as -1
        return MOST_TOKENS
    # RoBERTa and its relatives number their positions from just after the padding token's id.
    table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    first = 0 if padding is None else padding + 1
    # A table of unusual size may reserve two positions without saying so.
    return min(positions - max(first, 0 if positions == MOST_TOKENS else 2), MOST_TOKENS)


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
