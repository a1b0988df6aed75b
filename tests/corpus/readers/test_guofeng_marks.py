import pytest

from bayes_zp.corpus.readers.guofeng import read_guofeng
from corpus_fixtures import save


@pytest.mark.parametrize(
    ("marked", "text", "pronouns"),
    [
        ("<那些>_S太贵，别买<這個>__O", "太贵，别买", [(0, "other"), (5, "other")]),
        ("<那>很远，<自己>走", "很远，走", [(0, "other"), (3, "other")]),
        ("<大家>_S都来，<对方>S没来", "都来，没来", [(0, "other"), (3, "other")]),
        ("读<那年夏天>和<诗经>PDF", "读<那年夏天>和<诗经>PDF", []),
    ],
)
def test_a_mark_is_told_by_its_content_or_its_suffix(tmp_path, marked, text, pronouns):
    (passage,) = read_guofeng(save(tmp_path / "chat.zh", marked))
    assert (passage.text, list(passage.pronouns)) == (text, pronouns)
