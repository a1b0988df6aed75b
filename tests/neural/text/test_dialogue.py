import random
from collections import Counter

import pytest

import zpr2
from bayes_zp import InputError
from neural.toy_chinese import EATER_OF
from zpr2.text.sources import Sources

REWRITES = """\
小狗好不好\t\t小狗很好\t\t为什么好\t\t为什么小狗好
看鱼了\t\t好\t\t我想看\t\t我想看鱼
看鱼了\t\t好\t\t它好吗\t\t鱼好吗
看鱼了\t\t好\t\t好吗\t\t鸟好吗
"""
WORDS = [
    "agent",
    "human",
    "小鸟",
    "飞",
    "了",
    "。",
    "agent",
    "嗯",
    "，",
    "也",
    "看",
    "过",
    "，",
    "小鸟",
    "好",
    "。",
    "human",
    "它",
    "来",
    "了",
    "，",
    "很",
    "好",
]


def semantic_roles(verb, **arguments):
    words = WORDS[: next((n for n in (6, 16) if verb < n), None)]
    turns = [(n >= 1) + (n >= 6) + (n >= 16) for n in range(len(words))]
    tags = {verb: "B-V"} | {n: f"B-{role}" for role, n in arguments.items()}
    fields = words, [turns[-1] - turn for turn in turns], [tags.get(n, "O") for n in range(len(words))]
    return "|||".join(["7", str(verb), *(" ".join(map(str, field)) for field in fields)]) + "\n"


ROLES = "".join(
    [
        semantic_roles(3, ARG0=2),
        semantic_roles(10, ARG0=6, ARG1=2),
        semantic_roles(18, ARG0=13),  # 它 is tagged at what it stands for
        semantic_roles(22, ARG0=13),
    ]
)


def read(tmp_path, text, encoding="utf-8", name="chat.txt"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return Sources.read(None, tmp_path / name, encoding).dialogues


def shown(document):
    return [(zero.offset, zero.antecedents) for zero in document.zeros]


def test_an_inserted_string_of_the_context_is_a_zeros_antecedent(tmp_path, capsys):
    inside, at_end = read(tmp_path, REWRITES)
    assert (inside.text, shown(inside)) == ("小狗好不好\n小狗很好\n为什么好", [(14, ((0, 2), (6, 8)))])
    assert (at_end.text, shown(at_end)) == ("看鱼了\n好\n我想看", [(9, ((1, 2),))])
    assert (inside.split, at_end.split, inside.guesses) == ("test", "development", ((0, 2),))
    assert "2 of 4 rewrites are not used" in capsys.readouterr().err


def test_an_argument_in_an_earlier_turn_is_a_zero_unless_a_pronoun_stands_for_it(tmp_path):
    (document,) = read(tmp_path, ROLES)
    assert document.text == "小鸟飞了。\n嗯，也看过，小鸟好。\n它来了，很好"
    assert shown(document) == [(8, ()), (11, ((0, 2),)), (21, ((0, 2), (12, 14)))]
    assert document.annotated_gaps == {0, 8, 11, 21}


@pytest.mark.parametrize("text", [REWRITES, ROLES], ids=["rewrites", "roles"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, text, encoding):
    mark = "\ufeff" * (encoding == "utf-8")
    assert read(tmp_path, f"{mark}\n{text}\n".replace("\n", "\r\n"), encoding) == read(tmp_path, text)
    assert read(tmp_path, text.replace("\n", "\r"), encoding) == read(tmp_path, text)


def test_a_no_break_space_in_a_rewrite_is_a_space(tmp_path):
    line = "Mi{0}8好吗\t\t好\t\t贵吗\t\tMi 8贵吗\n"
    assert read(tmp_path, line.format("\xa0")) == read(tmp_path, line.format(" ")) != []


@pytest.mark.parametrize(
    "text, message",
    [
        (REWRITES + "看\t\t好\n", "5: this needs two turns"),
        (ROLES + "7|||1\n", "5: this needs an id"),
        (ROLES.replace(" O\n", "\n", 1), "6 words have 6 turn numbers and 5 tags"),
        (ROLES.replace("|||3|||", "|||30|||"), "index, 30, is not"),
        (ROLES.replace("飞", "走", 1), "2: these words differ"),
    ],
)
def test_a_damaged_line_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_dialogue_trains_beside_a_corpus_and_is_scored_only_where_it_is_annotated(
    zpr2_command, encoder, stories, tmp_path
):
    pick, lines = random.Random(0), []
    for _ in range(150):
        one, other = pick.sample(list(EATER_OF.values()), 2)
        lines.append(f"{one}来\t\t{other}很好\t\t我想看\t\t我想看{one}\n")
    (chat := tmp_path / "chat.txt").write_text("".join(lines), "utf-8")
    options = ["--encoder", encoder, "--epochs", 6, "--learning-rate", 0.005, "--out", tmp_path / "model"]
    assert "126 documents" in zpr2_command("train", "--resolution", chat, stories, *options).stderr

    tables = zpr2.evaluate(tmp_path / "model", resolution=chat)
    assert set(tables["resolution_gaps"]["offset"]) == {7, 8, 9, 10}
    scores = tables["scores"].query("task == 'resolution' and subset == 'domain rewrites'").set_index("system")
    assert scores.loc["model", "zeros"] == 15 and scores.loc["model", "f1"] > 90
    refused = zpr2_command("evaluate", tmp_path / "model", "--resolution", chat, "--where", "role=subject", status=2)
    assert "dialogue takes only --encoding" in refused.stderr


def test_the_real_rewrites_and_the_longer_file_that_is_downloaded(corpora, tmp_path):
    text = (corpora / "dialogue/rewrites.txt").read_text("utf-8")
    for each in (text, text + REWRITES):
        splits = Counter(document.split for document in read(tmp_path, each))
        assert splits == {"train": 7141, "development": 915, "test": 914}


def test_the_real_semantic_roles(corpora):
    documents = Sources.read(None, corpora / "dialogue/duconv.dev.csrl", "utf-8").dialogues
    assert Counter(document.split for document in documents) == {"train": 240, "development": 30, "test": 30}
    assert all(end <= zero.offset for each in documents for zero in each.zeros for _, end in zero.antecedents)
