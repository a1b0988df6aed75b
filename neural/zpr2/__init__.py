"""ZPR²: joint zero pronoun recovery and resolution (Song et al. 2020).

>>> import zpr2
>>> zpr2.load().restore("他看了看表，就走了。")
"""

from zpr2.api import evaluate, listen, load, train

__all__ = ["evaluate", "listen", "load", "train"]
