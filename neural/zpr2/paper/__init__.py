"""The network of Song et al. (2020), which points at a span for each zero. It reads any language."""
