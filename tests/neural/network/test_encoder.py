"""Encoders other than BERT, in either precision."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import zpr2
from bayes_zp import InputError
from neural.toy_chinese import ALPHABET
from tiny_encoder import make_tiny_encoder
from zpr2.network import pretrained
from zpr2.network.pretrained import load_pretrained

RELATIVE = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}
XLNET = {"max_position_embeddings": None, "d_model": 32, "n_head": 2, "d_head": 16, "d_inner": 64}
ARCHITECTURES = {
    "bert": {},
    "deberta": RELATIVE,
    "deberta-v2": RELATIVE,
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "modernbert": {},
    "mpnet": {},
    "roberta": {},
    "xlnet": XLNET,
}


@pytest.fixture
def bfloat16_hardware(monkeypatch):
    monkeypatch.setattr("zpr2.network.encoder.gains_from_bfloat16", lambda device: True)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_any_encoder_trains_saves_and_reads_on_bfloat16_hardware(bfloat16_hardware, architecture, tmp_path):
    encoder = make_tiny_encoder(tmp_path / "encoder", ALPHABET, architecture, **ARCHITECTURES[architecture])
    (tmp_path / "a.zh").write_text("[doc]\n好了，<他>_S走了。\n[doc]\n<他>_S走了，天气很好。\n" * 3, encoding="utf-8")
    settings = {"layers": 1, "epochs": 15, "learning_rate": 0.02}
    zpr2.train(tmp_path / "model", recovery=tmp_path / "a.zh", encoder=encoder, **settings)
    assert zpr2.load(tmp_path / "model").restore("好了，走了。") == "好了，<他>走了。"


@pytest.mark.parametrize(
    ("architecture", "settings", "limit"),
    [
        ("bert", {"max_position_embeddings": 512}, 512),
        ("bert", {"max_position_embeddings": 130}, 128),
        ("roberta", {"max_position_embeddings": 514, "pad_token_id": 1}, 512),
        ("roberta", {"max_position_embeddings": 512, "pad_token_id": 1}, 510),
        ("roberta", {"max_position_embeddings": 130, "pad_token_id": 3}, 126),
        ("mpnet", {"max_position_embeddings": 512}, 510),
        ("modernbert", {"max_position_embeddings": 8192}, 512),
        ("xlnet", XLNET, 512),
    ],
)
def test_an_encoder_reads_as_many_tokens_as_its_limit(architecture, settings, limit, tmp_path):
    encoder, _ = load_pretrained(str(make_tiny_encoder(tmp_path, ALPHABET, architecture, **settings)))
    assert encoder.limit == limit
    assert encoder([(7,) * limit]).shape == (1, limit, 32)


@pytest.mark.parametrize("fast", [False, True])
def test_auto_follows_the_hardware_and_a_named_precision_does_not(zpr2_command, paper_model, monkeypatch, fast):
    monkeypatch.setattr("zpr2.network.encoder.gains_from_bfloat16", lambda device: fast)
    auto, single, half = (
        zpr2_command("annotate", paper_model, "--jsonl", "--precision", precision, stdin="好了，走了。").stdout
        for precision in ("auto", "float32", "bfloat16")
    )
    assert auto == (half if fast else single) and half != single


@pytest.mark.parametrize("fault", [lambda states: states * torch.nan, lambda states: states.view(-7)])
def test_an_encoder_that_fails_in_bfloat16_runs_in_float32_unless_told_otherwise(bfloat16_hardware, encoder, fault):
    encoder, _ = load_pretrained(str(encoder))
    exact = encoder([(2, 7, 3)])
    layer = encoder.transformer.encoder.layer[0].output.dense
    layer.register_forward_hook(lambda _, __, states: fault(states) if states.dtype == torch.bfloat16 else states)
    encoder.choose_precision("auto")
    encoder.for_inference()
    assert torch.allclose(encoder([(2, 7, 3)]), exact, atol=1e-6)
    with pytest.raises(InputError, match="use --precision float32"):
        encoder.choose_precision("bfloat16")


def test_inputs_that_are_read_in_batches_do_not_affect_each_other(encoder):
    encoder, random = load_pretrained(str(encoder))[0], np.random.default_rng(0)
    encoder.train_top(0)
    inputs = [tuple(random.integers(5, 30, random.integers(3, 40)).tolist()) for _ in range(150)]

    def states(company):
        encoder.forget()
        encoder.remember_apart(company, 512)
        return torch.cat([encoder([ids])[0] for ids in inputs[:20]])

    assert torch.equal(states(inputs), states(inputs[19::-1]))
    assert torch.allclose(states(inputs), states([]), atol=5e-3)


def test_an_encoder_whose_weights_have_other_names_is_refused(encoder, tmp_path):
    file = shutil.copytree(encoder, tmp_path / "encoder") / "model.safetensors"
    save_file({f"student.{name}": each for name, each in load_file(file).items()}, file, {"format": "pt"})
    with pytest.raises(InputError, match="would be left at random"):
        load_pretrained(str(file.parent))


def test_a_default_encoder_is_sought_in_the_cache_first_and_must_have_its_pinned_weights(encoder, monkeypatch):
    load, asked, name = pretrained._load, [], str(encoder)
    checksum = load_pretrained(name)[0].checksum()
    monkeypatch.setattr(pretrained, "_load", lambda *given, **source: asked.append(source) or load(*given))
    monkeypatch.setitem(pretrained.PINNED, name, ("abc", checksum))
    load_pretrained(name)
    assert asked == [{"revision": "abc", "local_files_only": True}]
    monkeypatch.setitem(pretrained.PINNED, name, ("abc", "another checksum"))
    with pytest.raises(InputError, match="not those of revision abc"):
        load_pretrained(name)
