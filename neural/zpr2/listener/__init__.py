"""The neural listener of `bayes-zp`: a score for every choice of a corpus."""
