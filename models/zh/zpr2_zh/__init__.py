"""The files of a ZPR² model for Chinese. `zpr2.load()` opens them."""
