import html
import os
import re
import shutil

import pytest

from zpr2.display import ShownMark, Zero, as_page

TEXT = "<b>小狗</b>来了&\n看了，走" + "很好" * 7 + "\n" * 80 + "完"
ZEROS = [
    Zero(13, 2, 0.91, "它", 0.62, (3, 5), "小狗", 0.55, 0.51),
    Zero(16, 2, 0.8, None, None, (4, 9), "狗</b>", 0.4, 0.3),
    Zero(31, 2, 0.7, "我", 0.3, None, None, None),
    Zero(len(TEXT) - 1, 82, 0.6, "他", 0.2, None, None, None, 0.1),
]
MARKS = [
    ShownMark(3, 5, 0, 0.9),
    ShownMark(4, 9, 1, 0.2),
    *(ShownMark(each.offset, each.offset, n, each.confidence, each.antecedent, each) for n, each in enumerate(ZEROS)),
]


def test_the_page_keeps_the_text_as_text_and_marks_mentions_that_overlap():
    page = as_page(TEXT, MARKS)
    body = re.search(r'<div id="text" lang="zh">(.*?)</div>', page, re.S)[1]
    assert html.unescape(re.sub("<.*?>", "", body)).startswith("<b>小狗</b>来了&\n它看了，∅走")
    assert re.findall(r'data-marks="([\d ]+)">(.*?)<', body) == [("0", "小"), ("0 1", "狗"), ("1", "&lt;/b&gt;")]
    assert "<b>" not in page and "狗</b>来" not in page
    assert re.findall(r">(\d+)%", page.partition("<table>")[2])[:7] == ["91", "62", "55", "80", "40", "70", "30"]


def test_the_least_certain_marks_come_first():
    listed = re.search("<ol>(.*?)</ol>", as_page(TEXT, MARKS), re.S)[1]
    assert re.findall(r"(\d+)% sure", listed) == ["10", "20", "30"]


def test_a_text_without_zeros_has_a_page():
    page = as_page("好", [])
    assert "0 zero pronouns" in page and "<table>" not in page


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_on_a_phone_a_tap_shows_the_answer_beside_the_zero(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    (path := tmp_path / "page.html").write_text(as_page(TEXT, MARKS), "utf-8")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0)
        tab = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
        tab.goto(path.as_uri())
        zeros, card = tab.locator("#text .zero"), tab.locator("#card")

        def assert_beside(zero):
            own, box = zero.bounding_box(), card.bounding_box()
            assert (
                0 < box["y"] - own["y"] < 50 and 0 <= box["x"] <= 390 - box["width"] and box["y"] + box["height"] < 844
            )

        for number in (2, 0):
            zeros.nth(number).tap()
            assert_beside(zeros.nth(number))
        assert tab.evaluate("scrollY") == 0 and card.inner_text().startswith("它 → 小狗")
        assert tab.locator(".antecedent").all_inner_texts() == ["小", "狗"]
        tab.keyboard.press("Tab")
        assert card.inner_text().startswith("∅ → 狗</b>")
        tab.locator("h1").tap()
        assert card.is_hidden()
        tab.locator("#doubtful button").first.tap()
        assert_beside(zeros.last)
        assert "10% sure" in card.inner_text()
