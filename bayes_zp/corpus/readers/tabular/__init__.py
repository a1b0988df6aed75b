"""Mention tables from spreadsheets, R and pandas."""
