"""From corpora and plain text to what the network reads: tokens, windows and queries. Nothing here imports torch."""
