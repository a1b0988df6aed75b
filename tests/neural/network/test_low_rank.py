"""Models that are a small difference from their encoder, integer arithmetic, and slots."""

import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import zpr2
from bayes_zp import InputError
from neural.toy_chinese import ALPHABET
from tiny_encoder import make_tiny_encoder
from zpr2.network.encoder import Projection, gains_from_int8
from zpr2.network.pretrained import load_pretrained
from zpr2.paper.model import allowed_spans
from zpr2.settings import Settings
from zpr2.text.documents import AnnotatedDocument, TrueZero
from zpr2.text.windows import cut_windows

needs_int8 = pytest.mark.skipif(not gains_from_int8(torch.device("cpu")), reason="needs AVX-512 VNNI")


@pytest.fixture(scope="module")
def compact(tmp_path_factory, encoder, recovery_file):
    folder = tmp_path_factory.mktemp("compact")
    own = shutil.copytree(encoder, folder / "encoder")
    settings = {"rank": 4, "epochs": 12, "learning_rate": 0.005}
    zpr2.train(folder / "model", recovery=recovery_file, encoder=own, **settings)
    return folder


@pytest.mark.parametrize("precision", ["float32", "bfloat16", pytest.param("int8", marks=needs_int8)])
def test_it_learns_and_reads_in_any_precision(compact, precision):
    annotator = zpr2.load(compact / "model", precision=precision)
    assert annotator.restore("好了，走了，想了。") == "好了，<他>走了，<我>想了。"


def test_only_the_difference_is_stored(compact):
    names = [name for name in load_file(*(compact / "model").glob("weights-*")) if name.startswith("encoder.")]
    assert {name.rpartition(".")[2] for name in names} == {"up", "down"}


def test_an_encoder_that_has_changed_is_refused(compact):
    file = compact / "encoder/model.safetensors"
    original = file.read_bytes()
    weights = load_file(file)
    max(weights.values(), key=torch.numel).view(-1)[-1] += 1
    save_file(weights, file, {"format": "pt"})
    try:
        with pytest.raises(InputError, match="weights have since changed"):
            zpr2.load(compact / "model")
    finally:
        file.write_bytes(original)


def test_other_architectures_are_refused(tmp_path, short_file):
    encoder = make_tiny_encoder(tmp_path / "encoder", ALPHABET, "mpnet")
    for option, cause in (({"rank": 2}, "--rank needs"), ({"precision": "int8"}, "int8 needs")):
        with pytest.raises(InputError, match=cause):
            zpr2.train(tmp_path / "model", recovery=short_file, encoder=encoder, **option)


@pytest.fixture
def projection():
    torch.manual_seed(0)
    layer = Projection(torch.nn.Linear(64, 48).requires_grad_(False))
    layer.add_low_rank(3)
    layer.up.data.normal_(std=0.1)
    return layer


def test_merging_changes_nothing(projection):
    x = torch.randn(2, 5, 64)
    before = projection(x)
    projection.merge()
    assert torch.allclose(projection(x), before, atol=1e-5) and projection.up is None


@needs_int8
@torch.no_grad()
def test_integers_give_nearly_the_same_values(projection):
    x = torch.randn(2, 20, 64)
    exact = projection(x)
    projection.store_as("int8")
    assert 0 < (projection(x) - exact).norm() / exact.norm() < 0.02


@needs_int8
def test_training_is_in_float32_even_if_the_model_then_reads_in_int8(encoder, short_file, tmp_path):
    for precision in ("float32", "int8"):
        zpr2.train(tmp_path / precision, recovery=short_file, encoder=encoder, rank=2, epochs=1, precision=precision)
    assert (tmp_path / "int8/zpr2.json").read_bytes() == (tmp_path / "float32/zpr2.json").read_bytes()


def test_a_slot_takes_over_its_gap_and_is_never_part_of_an_antecedent(encoder):
    text = "狗来，但是走了。\n「好」3.1"
    document = AnnotatedDocument("d", text, zeros=(TrueZero(5, "他", ((0, 1),)),))
    plain, slotted = (
        cut_windows(document, "resolution", load_pretrained(str(encoder), slots=slots)[1], Settings(), 512)[0]
        for slots in (False, True)
    )
    slots = [n for n, token in enumerate(slotted.ids) if token == slotted.ids[1]]
    assert [slotted.offsets(n) for n in slots] == [0, 5, 10] and len(slotted.ids) == len(plain.ids) + 3
    assert slotted.offsets(slotted.gaps).tolist() == plain.offsets(plain.gaps).tolist()
    assert list(slotted.zeros) == [slots[1]] and [(2, 2)] in slotted.antecedents

    def spans(window):
        first, last = allowed_spans(window).T
        return sorted(zip(window.offsets(first), window.span_ends(last), strict=True))

    assert (0, 6) in spans(plain)
    assert spans(slotted) == [(start, end) for start, end in spans(plain) if not (start < 5 < end or start < 10 < end)]


@pytest.mark.parametrize(
    ("text", "slots"), [("但是，他来", [0, 3]), ("但愿如此", [0]), ("但他来", [1]), ("共1,000人, 好", [0, 9])]
)
def test_no_slot_splits_a_word_or_a_number(encoder, text, slots):
    tokeniser = load_pretrained(str(encoder), slots=True)[1]
    tokens = tokeniser(text)
    assert tokens.starts[tokens.ids == tokeniser.special["slot"]].tolist() == slots


@pytest.mark.parametrize(("slots", "offsets"), [(True, [5, 8]), (False, [3, 8])])
def test_a_gap_before_a_connective_is_answered_at_the_slot_after_it(encoder, slots, offsets):
    text = "狗来，然后走了，然后"
    tokens = load_pretrained(str(encoder), slots=slots)[1](text)
    assert [tokens.starts[tokens.gap_at(offset, text)] for offset in (3, 8)] == offsets
