"""The cues listener: a small network that ranks a choice's earlier mentions. It needs neither JAX nor torch."""
