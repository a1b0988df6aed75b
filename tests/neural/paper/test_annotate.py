import json
import re
from pathlib import Path

import pytest

import zpr2
from bayes_zp import InputError
from zpr2.annotator import Annotator
from zpr2.either_model import load_model
from zpr2.network.encoder import choose_hardware

# Their weights are fixed. A toy model that is trained anew errs here and there on a text unlike its own.
STORED = Path(__file__).parents[2] / "release/stored"
AWKWARD = "ABC“天气”😀\ufffd很好\u3000說，走了。\r\n\r\n\t[SEP]好了，想了。"


def test_the_text_comes_back_as_it_was_but_for_its_pronouns(zpr2_command, paper_model, tmp_path):
    (tmp_path / "text.txt").write_bytes(AWKWARD.encode("gb18030"))
    from_file = zpr2_command("annotate", paper_model, tmp_path / "text.txt", "--encoding", "gb18030").stdout_bytes
    assert from_file == zpr2_command("annotate", paper_model, stdin=AWKWARD.encode()).stdout_bytes
    assert from_file.decode() == AWKWARD.replace("走", "<他>走").replace("想", "<我>想")


def test_json_lines_point_into_the_users_text(zpr2_command, paper_model):
    output = zpr2_command("annotate", paper_model, "--jsonl", stdin=AWKWARD.encode()).stdout
    zeros = [json.loads(line) for line in output.splitlines()]
    assert [(AWKWARD[zero["offset"]], zero["line"], zero["pronoun"]) for zero in zeros] == [
        ("走", 1, "他"),
        ("想", 3, "我"),
    ]


@pytest.mark.parametrize("joint", ["。\n", "，"], ids=["many lines", "one line"])
def test_nothing_of_a_long_text_is_skipped(joint):
    annotator = zpr2.load(STORED / "691b8ad/zpr2_model", precision="float32")
    text = joint.join(["天气很好，走了"] * 300)
    assert [zero.offset for zero in annotator.zeros(text)] == [m.start() for m in re.finditer("走", text)]


def test_antecedents_precede_their_zeros():
    model = load_model(STORED / "2224f6c/zpr2_model", choose_hardware("cpu", "float32"))
    model.tasks.remove("recovery")  # the toy resolution data has its own verbs
    annotator = Annotator(model)
    text = "😀鸟来\n鱼来\n狗来\n游\n啃"
    assert annotator.restore(text) == "😀鸟来\n鱼来\n狗来\n<∅>游\n<∅>啃"
    assert [(zero.antecedent, zero.antecedent_text) for zero in annotator.zeros(text)] == [
        ((4, 5), "鱼"),
        ((7, 8), "狗"),
    ]


def test_the_table_shows_each_zero_and_passes_no_control_character_on(zpr2_command, paper_model):
    text = "[red]\x1b天气很好，走了。"
    (zero,) = zpr2.load(paper_model).zeros(text)
    output = zpr2_command("annotate", paper_model, "--table", stdin=text.encode()).stdout
    assert "[red] 天气很好，<他>走了。" in output and f"他 {zero.p_pronoun:.0%}" in output


def test_the_page_is_the_same_from_python(zpr2_command, paper_model, tmp_path):
    zpr2_command("annotate", paper_model, "--html", tmp_path / "a.html", stdin=AWKWARD.encode())
    zpr2.load(paper_model).write_page(AWKWARD, tmp_path / "b.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "2 zero pronouns" in page and page == (tmp_path / "b.html").read_text("utf-8")


def test_text_that_the_encoder_cannot_see_has_no_zeros(paper_model):
    assert zpr2.load(paper_model).restore("\ufffd\u200b") == "\ufffd\u200b"


def test_bad_input(zpr2_command, paper_model, tmp_path):
    assert "empty" in zpr2_command("annotate", paper_model, stdin=" \n", status=2).stderr
    assert "not utf-8" in zpr2_command("annotate", paper_model, stdin="走了".encode("gb18030"), status=2).stderr
    assert "only one of" in zpr2_command("annotate", paper_model, "--table", "--jsonl", stdin="走了", status=2).stderr
    assert "no ZPR² model" in zpr2_command("annotate", tmp_path, stdin="走了", status=2).stderr
    with pytest.raises(InputError, match="empty"):
        zpr2.load(paper_model).zeros("")
