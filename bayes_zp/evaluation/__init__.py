"""Diagnostics, held-out scores, comparison, baselines and the paper's table."""
