"""Fitting with its checks, and comparing the fits."""
