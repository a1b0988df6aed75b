"""Any Hugging Face encoder, made cheap to run and to train.

Its lower layers are frozen and their output is cached. Its upper layers may change by low-rank matrices alone.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import torch
import transformers
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.nn.utils.rnn import pad_sequence

from bayes_zp.errors import InputError, require_known

Ids = tuple[int, ...]
MOST_TOKENS = 512
CACHE_BYTES = 4 << 30
"""Once the cache is this full it takes no more. Epochs read their inputs in turn, so evicting would save nothing."""
LENGTH_STEP = 8
# These architectures are a plain stack of layers, so training can start from the cached output of a frozen layer.
PLAIN_STACKS = ("bert", "camembert", "electra", "ernie", "roberta", "xlm-roberta")
LARGEST_INTEGER = 127


class Hardware(NamedTuple):
    device: torch.device
    precision: str
    """Of the encoder: `auto`, `float32`, `bfloat16` or `int8`. The heads always run in float32."""


def choose_hardware(name: str, precision: str = "auto") -> Hardware:
    require_known("device", name, ("auto", "cpu", "gpu", "mps"))
    require_known("precision", precision, ("auto", "float32", "bfloat16", "int8"))
    if name == "gpu" and not torch.cuda.is_available():
        raise InputError("--device gpu was asked for, but torch finds no GPU")
    if name == "mps" and not torch.backends.mps.is_available():
        raise InputError("--device mps was asked for, but torch finds no Apple GPU")
    kind = name if name in ("cpu", "mps") else "cuda" if torch.cuda.is_available() else "cpu"
    return Hardware(torch.device(kind), precision)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Hardware without bfloat16 instructions emulates them, far more slowly than it runs float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def gains_from_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_vnni_supported()


def _to_integers(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row has its own scale, so no token's rounding depends on the others in its batch."""
    scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20) / LARGEST_INTEGER
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


class Projection(nn.Module):
    """Stands in for an `nn.Linear`, and keeps the names of its parameters."""

    down: nn.Parameter | None
    up: nn.Parameter | None

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.register_parameter("down", None)
        self.register_parameter("up", None)
        self._rounded: tuple[Tensor, Tensor] | None = None

    def add_low_rank(self, rank: int) -> None:
        """The change is `up @ down` (Hu et al. 2022), and starts at nothing."""
        outputs, inputs = self.weight.shape
        self.down = nn.Parameter((torch.randn(rank, inputs) / inputs**0.5).to(self.weight.device))
        self.up = nn.Parameter(torch.zeros(outputs, rank, device=self.weight.device))

    def merge(self) -> None:
        if self.up is not None and self.down is not None:
            self.weight.data = self.weight.data.float() + self.up.data @ self.down.data
            self.up = self.down = self._rounded = None

    def store_as(self, precision: str) -> None:
        """Round frozen weights once, so that no call has to. Weights that are trained stay in float32."""
        precision = "float32" if self.weight.requires_grad else precision
        self.weight.data = self.weight.data.to(torch.bfloat16 if precision == "bfloat16" else torch.float32)
        self._rounded = (self._rounded or _to_integers(self.weight.data)) if precision == "int8" else None

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        if self._rounded is None:
            result = linear(rows, self.weight, self.bias)
        else:
            (integers, scales), (rounded, row_scales) = self._rounded, _to_integers(rows)
            result = torch._int_mm(rounded, integers.T).float().mul_(row_scales)
            torch.addcmul(self.bias, result, scales.T, out=result)
        if self.up is not None and self.down is not None:
            result = result.addmm_(linear(rows, self.down).to(result.dtype), self.up.T.to(result.dtype))
        return result.reshape(*x.shape[:-1], -1)


class Encoder(nn.Module):
    def __init__(self, transformer: "transformers.PreTrainedModel", padding: int) -> None:
        super().__init__()
        self.transformer: Any = transformer
        self.padding = padding
        self.width: int = transformer.config.hidden_size
        self.limit = _length_limit(transformer)
        self.precision = "float32"
        self._is_plain = transformer.config.model_type in PLAIN_STACKS
        # Other architectures may use a layer's weights directly, or in operations that autocast leaves alone.
        for parent in list(self.transformer.get_submodule("encoder").modules()) if self._is_plain else ():
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, Projection(child))
        self._cached_layers = 0
        self._cache: dict[Ids, Tensor] = {}
        self._cache_bytes = 0

    def add_low_rank(self, layers: int | None, rank: int) -> None:
        """From now on, training changes the top `layers` by matrices of this rank, and leaves their own weights."""
        if not self._is_plain:
            raise InputError(f"--rank needs an encoder of one of these kinds: {', '.join(PLAIN_STACKS)}")
        stack = self.transformer.encoder.layer
        for projection in _projections(stack[0 if layers is None else max(len(stack) - layers, 0) :]):
            projection.add_low_rank(rank)

    @cached_property
    def pretrained_checksum(self) -> str:
        """Ask for it before any training."""
        return self.checksum()

    def checksum(self, first: int | None = None) -> str:
        """Of the pretrained parameters. Models of format 3 have one of the `first` values of each, in their order."""
        weights = {name: each for name, each in self.named_parameters() if not is_unused(name)}
        digest = hashlib.sha256()
        for name in weights if first else sorted(weights):
            digest.update(weights[name].data.flatten()[:first].numpy().data)
        return digest.hexdigest()

    def merge_low_rank(self) -> None:
        for projection in _projections(self):
            projection.merge()

    def train_top(self, layers: int | None, *, cache: bool = True) -> None:
        """Train only the top `layers` and freeze the rest. None trains the whole encoder.

        Without `cache` the frozen layers run each time, which suits inputs that never come again.
        """
        depth = self.transformer.config.num_hidden_layers
        stacks = (m for m in self.transformer.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        stack = next(stacks, None)
        if layers and stack is None:
            raise InputError("this encoder's layers cannot be trained apart; use --layers 0 or --preset paper")
        frozen = 0 if layers is None else max(depth - layers, 0)
        self.transformer.requires_grad_(layers is None)
        if stack is not None:
            stack[frozen:].requires_grad_(True)
        if any(is_low_rank(name) for name, _ in self.named_parameters()):
            for name, weight in self.named_parameters():
                weight.requires_grad &= is_low_rank(name)
        cached = frozen if cache and (frozen == depth or self._is_plain) else 0
        if cached != self._cached_layers:
            self._cached_layers = cached
            self.forget()
        self._round_frozen_weights()

    def for_inference(self) -> None:
        """Freeze everything and cache nothing."""
        self.merge_low_rank()
        self.transformer.requires_grad_(False)
        self._cached_layers = 0
        self.forget()
        self._round_frozen_weights()

    def choose_precision(self, precision: str, *, low_rank: bool = False) -> None:
        """`auto` takes bfloat16 if the hardware is faster in it and this encoder can run in it.

        Failing that it takes int8 for a `low_rank` model.
        """
        device, self.precision = self.transformer.device, precision
        if precision == "auto":
            integers = low_rank and gains_from_int8(device)
            self.precision = "bfloat16" if gains_from_bfloat16(device) else "int8" if integers else "float32"
        if precision == "int8" and not (self._is_plain and gains_from_int8(device)):
            raise InputError("int8 needs a BERT-like encoder and a CPU with AVX-512 VNNI; use --precision float32")
        if self.precision == "bfloat16" and not self._passes_trial():
            self.precision = "float32"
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
        """No gradient passes through a product of integers, so those serve only while nothing is trained."""
        is_trained = any(weight.requires_grad for weight in self.parameters())
        for projection in _projections(self):
            projection.store_as("float32" if is_trained and self.precision == "int8" else self.precision)

    def remember(self, batch: Sequence[Ids]) -> None:
        """Fill the cache a batch at a time, which is faster for short inputs than one at a time."""
        if self._cached_layers and self._cache_bytes < CACHE_BYTES and not self._cache.keys() >= set(batch):
            self._encode_frozen(batch)

    def remember_apart(self, inputs: Sequence[Ids], batch_tokens: int) -> None:
        """The same, in batches whose shape follows from each input's own length. So none affects another's rounding."""
        by_length = defaultdict(list)
        for ids in dict.fromkeys(inputs if self._cached_layers else ()):
            by_length[min((len(ids) // LENGTH_STEP + 1) * LENGTH_STEP, self.limit)].append(ids)
        for length, alike in by_length.items():
            rows = max(batch_tokens // length, 1)
            for start in range(0, len(alike), rows):
                if self._cache_bytes < CACHE_BYTES:
                    self._encode_frozen((alike[start : start + rows] * rows)[:rows], length)

    def forward(self, batch: Sequence[Ids]) -> Float[Tensor, "window token width"]:
        if not self._cached_layers:
            return self._run(batch)
        states = self._frozen_states(batch)
        if self._cached_layers == self.transformer.config.num_hidden_layers:
            return states
        first_trained = self.transformer.encoder.layer[self._cached_layers]
        start_from_cache = first_trained.register_forward_pre_hook(lambda _, inputs: (states, *inputs[1:]))
        with self._only(slice(self._cached_layers, None)), start_from_cache:
            return self._run(batch)

    def _run(self, batch: Sequence[Ids], length: int = 0) -> Tensor:
        device = self.transformer.device
        ids = pad_sequence([torch.tensor(ids) for ids in batch], batch_first=True, padding_value=self.padding)
        ids = nn.functional.pad(ids, (0, max(length - ids.shape[1], 0)), value=self.padding)
        mask = torch.arange(ids.shape[1])[None] < torch.tensor([len(ids) for ids in batch])[:, None]
        with torch.autocast(device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
            output = self.transformer(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        return output.last_hidden_state.float()

    def _frozen_states(self, batch: Sequence[Ids]) -> Tensor:
        # One at a time: padding changes the rounding, so in a batch an input's states would depend on the others.
        states = [self._cache[ids] if ids in self._cache else self._encode_frozen([ids])[0] for ids in batch]
        return pad_sequence(states, batch_first=True).to(self.transformer.device).float()

    def _encode_frozen(self, batch: Sequence[Ids], length: int = 0) -> list[Tensor]:
        self.transformer.eval()
        with torch.no_grad(), self._only(slice(self._cached_layers)):
            padded = self._run(batch, length)
        self.transformer.train(self.training)
        states = [each[: len(ids)].to("cpu", torch.float16) for ids, each in zip(batch, padded, strict=True)]
        for ids, each in zip(batch, states, strict=True):
            if self._cache_bytes < CACHE_BYTES and ids not in self._cache:
                self._cache[ids] = each
                self._cache_bytes += each.nbytes
        return states

    def forget(self) -> None:
        self._cache, self._cache_bytes = {}, 0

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


def _projections(module: nn.Module) -> list[Projection]:
    return [each for each in module.modules() if isinstance(each, Projection)]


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


def is_unused(name: str) -> bool:
    """Only the tokens' states are read, and many published encoders have no pooler."""
    return "pooler" in name


def is_low_rank(name: str) -> bool:
    return name.endswith((".down", ".up"))
