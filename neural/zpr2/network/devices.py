"""Where the network runs, and in what precision."""

import torch

from bayes_zp.errors import InputError, require_known


def choose_device(name: str) -> torch.device:
    require_known("device", name, ("auto", "cpu", "gpu"))
    if name == "gpu" and not torch.cuda.is_available():
        raise InputError("--device gpu was asked for, but torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def gains_from_bfloat16(device: torch.device) -> bool:
    """Hardware without bfloat16 instructions emulates them, far more slowly than it runs float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
