"""One reader for each format, listed in `formats.py`. All of them end in the mention table."""
