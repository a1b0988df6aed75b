"""A joint network for the toy language. It is stored, so that no test depends on how a machine rounds in training.

That also pins format 4 of the model folder. `PYTHONPATH=tests python -m neural.toy_joint` made it.
"""

import random
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import zpr2
from neural.toy_chinese import ALPHABET, marked_story
from tiny_encoder import make_tiny_encoder
from zpr2.settings import JOINT_NETWORK

TOY_MODEL = Path(__file__).resolve().parent / "joint/toy_model"


def write_marked_stories(folder):
    seeds = iter(range(100))
    for split, count in (("train", 24), ("development", 3), ("test", 3)):
        (folder / split).mkdir(parents=True)
        stories = (marked_story(random.Random(next(seeds)), 12) for _ in range(count))
        (folder / split / "toy.marked").write_text("\n[doc]\n".join(stories), encoding="utf-8")
    return folder


def train_toy(out, marked, encoder, epochs):
    # A tiny encoder would need far longer to learn to read the word after a slot.
    with patch("zpr2.api.JOINT_NETWORK", replace(JOINT_NETWORK, patience=20, slots=False)):
        settings = {"epochs": epochs, "learning_rate": 0.002, "batch_tokens": 200, "rank": 0, "precision": "float32"}
        zpr2.train(out, marked=marked, encoder=encoder, **settings)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        train_toy(TOY_MODEL, write_marked_stories(Path("marked")), make_tiny_encoder("tiny", ALPHABET), 10)
