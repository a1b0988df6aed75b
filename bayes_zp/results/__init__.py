"""`Fit`, its file, and what its draws predict."""
