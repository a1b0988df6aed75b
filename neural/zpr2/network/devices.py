"""Where the network runs, and in what precision."""

from typing import NamedTuple

import torch

from bayes_zp.errors import InputError, require_known


class Hardware(NamedTuple):
    device: torch.device
    precision: str
    """Of the encoder: `auto`, `float32`, `bfloat16` or `int8`. The heads always run in float32."""


def choose_hardware(name: str, precision: str = "auto") -> Hardware:
    require_known("device", name, ("auto", "cpu", "gpu", "mps"))
    require_known("precision", precision, ("auto", "float32", "bfloat16", "int8"))
    if name == "gpu" and not torch.cuda.is_available():
        raise InputError("--device gpu was asked for, but torch finds no GPU")
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise InputError("--device mps was asked for, but torch finds no Apple GPU")
        return Hardware(torch.device("mps"), precision)
    return Hardware(torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu"), precision)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Hardware without bfloat16 instructions emulates them, far more slowly than it runs float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def gains_from_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_vnni_supported()
