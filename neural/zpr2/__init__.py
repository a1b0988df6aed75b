"""ZPR²: joint zero pronoun recovery and resolution (Song et al. 2020)."""
