"""From a model and a corpus to draws, and from draws to predictions."""
