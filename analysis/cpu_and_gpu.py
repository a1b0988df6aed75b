"""Fit one model on the CPU and on the GPU, and fail unless the means agree within four Monte Carlo errors.

python analysis/cpu_and_gpu.py [CORPUS]
"""

import sys

import numpy as np

import bayes_zp as zp

corpus = zp.read(sys.argv[1:] or "sample")
fits = [zp.fit(corpus, device=device, loo=False) for device in ("gpu", "cpu")]
gpu, cpu = (fit.summary() for fit in fits)
gaps = (gpu["mean"] - cpu["mean"]).abs() / np.hypot(gpu["mcse_mean"], cpu["mcse_mean"])
print(fits[0].about["device"], cpu[["mean"]].assign(gpu=gpu["mean"], gap_in_mcse=gaps).round(4), sep="\n")
sys.exit(0 if (gaps < 4).all() and all(fit.diagnostics.trusted for fit in fits) else 1)
