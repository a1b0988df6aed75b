"""Marked text: `[老王|1s]推开[门|2o]，[∅他|1s]走了。` docs/marking.md defines it."""
