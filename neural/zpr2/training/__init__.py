"""Training a model, with checkpoints from which an interrupted run resumes."""
