"""Scores of a model's predictions against annotated documents."""
