import html
import re

from zpr2.text.predictions import Zero, as_page

TEXT = "<b>小狗</b>来了&\n看了，走"
ZEROS = [
    Zero(13, 2, 0.91, "它", 0.62, (3, 5), "小狗", 0.55),
    Zero(16, 2, 0.8, None, None, (4, 9), "狗</b>", 0.4),
    Zero(17, 2, 0.7, "我", 0.3, None, None, None),
]


def test_the_page_keeps_the_text_as_text_and_marks_antecedents_that_overlap():
    page = as_page(TEXT, ZEROS)
    body = re.search(r'<div id="text" lang="zh">(.*?)</div>', page, re.S)[1]
    assert html.unescape(re.sub("<.*?>", "", body)) == "<b>小狗</b>来了&\n它看了，∅走我"
    marked = re.findall(r'data-antecedent-of="([\d ]+)">(.*?)<', body)
    assert marked == [("0", "小"), ("0 1", "狗"), ("1", "&lt;/b&gt;")]
    assert "<b>" not in page and "</b>" not in page
    assert re.findall(r"(\d+)%", page.partition("<table>")[2]) == ["91", "62", "55", "80", "40", "70", "30"]


def test_a_text_without_zeros_has_a_page():
    page = as_page("好", [])
    assert "0 zero pronouns" in page and "<table>" not in page
