"""The Rational Speech Acts speaker of Chen et al. (2018). Start reading at speakers.py."""
