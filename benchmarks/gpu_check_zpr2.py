"""ZPR²'s part of gpu_check.py, which runs it apart from JAX. It trains on the sample, and prints its figures as JSON.

The encoder has random weights. On a GPU it has the shape of BERT base, so that the times are those of a real one.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

import bayes_zp as zp
import zpr2

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from tiny_encoder import make_tiny_encoder

BERT_BASE = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "max_position_embeddings": 512,
}
folder, device, corpus = Path(sys.argv[1]), sys.argv[2], zp.read("sample")
text = "".join(corpus.text.words["word"])
encoder = make_tiny_encoder(folder / "encoder", text, **BERT_BASE if device == "gpu" else {})
recovery = folder / "toy.zh"
recovery.write_text("[doc]\n他来了，<他>走了。\n" * 20, "utf-8")


def seconds_of(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def train(name, where):
    data = {"resolution": corpus, "recovery": recovery, "encoder": encoder}
    zpr2.train(folder / name, **data, epochs=2, device=where, progress=False)


def annotating(where):
    annotator = zpr2.load(folder / "first", device=where)
    annotator.zeros(text[:300])
    return seconds_of(annotator.zeros, text * 3)


def probabilities(name, where, precision):
    tables = zpr2.evaluate(folder / name, resolution=corpus, device=where, precision=precision, progress=False)
    return pd.concat([tables["resolution_gaps"]["p_zero"], tables["referents"]["score"]], ignore_index=True)


def joint_gap():
    """The joint network is trained on the device, and then listens there and on the CPU."""
    stories = Path(__file__).parents[1] / "stories/development/novels.marked"
    zpr2.train(folder / "joint", marked=stories, split="all", encoder=encoder, epochs=1, device=device, progress=False)
    settings = {"model": folder / "joint", "precision": "float32", "progress": False}
    one, other = (zpr2.listen(corpus.split("test"), device=where, **settings)["score"] for where in ("cpu", device))
    return (one - other).abs().max()


train("first", device)  # this one also waits for the libraries to start
training_gain = seconds_of(train, "on_the_cpu", "cpu") / seconds_of(train, "second", device)
loss = pd.read_csv(folder / "first/log.csv")["resolution_loss"]
reference, here = (probabilities("first", where, "float32") for where in ("cpu", device))
figures = {
    "loss_ratio": loss.iloc[-1] / loss.iloc[0],
    "float32_gap": (here - reference).abs().max(),
    "joint_gap": joint_gap(),
    "auto_gap": (probabilities("first", device, "auto") - reference).abs().max(),
    "seed_gap": (probabilities("second", device, "float32") - here).abs().max(),
    "training_gain": training_gain,
    "annotating_gain": annotating("cpu") / annotating(device),
}
print(json.dumps(figures))
