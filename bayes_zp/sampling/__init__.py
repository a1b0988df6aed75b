"""NUTS, its start and its devices. Nothing here knows about pronouns; start reading at sampler.py."""
