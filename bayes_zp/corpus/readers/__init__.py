"""One reader for each format, listed in `sources.READERS`. All of them end in the mention table."""
