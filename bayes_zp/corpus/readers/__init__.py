"""One reader for each format. All of them end in the mention table."""
