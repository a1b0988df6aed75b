"""An encoder's linear layer, made cheap to train: a low-rank change on top of frozen weights that may be integers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

LARGEST = 127


def _to_integers(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row has its own scale, so no token's rounding depends on the others in its batch."""
    scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-20) / LARGEST
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


class IntegerProduct(torch.autograd.Function):
    """x Wᵀ + b and its gradient in x, with 8-bit factors. W is `integers` times `scales`, and is not trained."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, integers: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(integers, scales)
        rounded, row_scales = _to_integers(x)
        product = torch._int_mm(rounded, integers.T).float().mul_(row_scales)
        return torch.addcmul(bias, product, scales, out=product)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:  # type: ignore[override]
        integers, scales = ctx.saved_tensors
        rounded, row_scales = _to_integers(gradient * scales)
        return torch._int_mm(rounded, integers).float().mul_(row_scales), None, None, None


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
            result = IntegerProduct.apply(rows, self._rounded[0], self._rounded[1].T, self.bias)
        if self.up is not None and self.down is not None:
            result = result.addmm_(linear(rows, self.down).to(result.dtype), self.up.T.to(result.dtype))
        return result.reshape(*x.shape[:-1], -1)
