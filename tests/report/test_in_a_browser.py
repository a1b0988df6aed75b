import io
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bayes_zp as zp

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]

DESKTOP, PHONE, PAPER = ({"width": w, "height": h} for w, h in ((1280, 800), (390, 844), (700, 1000)))
STICKING_OUT = """(query) => [...document.querySelectorAll(query)]
  .filter((each) => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1).length"""
FIRST_ESTIMATES_CUT_OFF = """() => [...document.querySelectorAll("table")].filter((table) => {
  const cell = table.querySelector("td.number")
    ?? [...table.querySelectorAll("td")].find((td) => td.textContent.includes(" to "));
  return cell.getBoundingClientRect().right > table.parentElement.getBoundingClientRect().right + 1;
}).map((table) => table.tHead.innerText)"""
CLAUSES = """() => { let clause; return [...document.querySelectorAll("#words > *")].flatMap((each) => {
  if (each.className === "count") clause = Number(each.textContent);
  return each.textContent.startsWith("∅") ? [clause] : []; }); }"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        # Chromium's sandbox does not start as root.
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def visit(browser, page, tmp_path):
    """Opens a page that was sent without its folder. It must raise no error, and ask for no other file."""
    faults = []

    def opened(viewport=DESKTOP, source=page, **options):
        alone, tab = shutil.copy(source, tmp_path / "alone.html"), browser.new_page(viewport=viewport, **options)
        tab.on("pageerror", faults.append)
        tab.on("request", lambda asked: asked.url.startswith(("data:", alone.as_uri())) or faults.append(asked.url))
        tab.goto(alone.as_uri())
        return tab

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_answers_come_first_and_nothing_is_cropped(visit, viewport):
    tab = visit(viewport)
    first = tab.locator("#findings dd").first.bounding_box()
    assert first["y"] + first["height"] < viewport["height"]
    tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert tab.evaluate(STICKING_OUT, "p, dd, pre, .scrolls" if viewport is PHONE else "img, p, dd, pre, .scrolls") == 0
    assert tab.locator("img").count() == tab.locator(".scrolls img").count()  # on a phone, a wide figure scrolls
    # A figure is drawn at 96 pixels an inch, with 9-point text.
    scales = tab.evaluate("[...document.images].map((image) => image.width / image.naturalWidth)")
    assert len(scales) > 4 and min(scales) > 0.75


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_surprise_leads_to_its_place_in_the_text_and_back(visit, awkward, hostile, viewport):
    tab, fit = visit(viewport), awkward["[neural]$"]
    assert hostile in tab.inner_text("#words") and hostile in tab.inner_text("#document") and tab.title() != "run"
    choice, mentions = fit.choices.nsmallest(12, "elpd").iloc[-1], fit.corpus.mentions
    own = mentions[mentions["document"] == choice["document"]]
    earlier = own[(own["referent"] == choice["referent"]) & (own["position"] < choice["position"])]
    link = tab.locator("#surprise-12 a")

    def agrees():
        playwright.expect(tab.locator("#words button.selected")).to_be_in_viewport()
        assert tab.locator("#document option:checked").inner_text() == choice["document"]
        assert tab.locator("#words button").count() == own["choice"].sum()
        assert tab.locator("#choice li").count() == min(10, len(earlier))
        shown = list(map(float, tab.locator("#choice dd").all_inner_texts()[3:]))
        assert shown == pytest.approx(choice[["L_counts", "score", "L", "C"]].tolist(), abs=0.006)

    for come_back in (tab.go_back, tab.get_by_text("Back to the surprising choices").click):
        link.click()
        agrees()
        come_back()
        playwright.expect(link).to_be_in_viewport()
    tab.go_back()
    agrees()
    tab.reload()
    agrees()


def test_each_zero_stands_in_its_own_clause(visit, corpora, fixed_fit, tmp_path):
    corpus = zp.read(corpora / "multicast/mandarin")
    zp.write_report(fixed_fit(corpus), tmp_path / "mandarin.html")
    tab = visit(source=tmp_path / "mandarin.html")
    for name, rows in corpus.mentions[corpus.mentions["form"] == "zero"].groupby("document"):
        tab.select_option("#document", label=name)
        assert sorted(tab.evaluate(CLAUSES)) == sorted(rows["sentence"])
    assert tab.get_attribute("#words", "lang") == tab.locator(".context").first.get_attribute("lang") == "zh"


def test_each_download_is_the_table_that_is_shown(visit):
    tab = visit()
    tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    figures = tab.locator("figure:has(table)").all()
    assert len(figures) > 5
    for figure in figures:
        with tab.expect_download() as download:
            figure.get_by_text("CSV", exact=True).click()
        table = pd.read_csv(io.BytesIO(download.value.path().read_bytes()), dtype=str, keep_default_na=False)
        shown = figure.locator("th, td").all_text_contents()
        plain = [
            [re.sub("[,–]", "", x).replace("−", "-") for x in each]
            for each in (shown, [*table, *table.to_numpy().flat])
        ]
        assert plain[0] == plain[1]
        tab.wait_for_timeout(110)  # Chromium drops downloads beyond ten a second


def test_print_cuts_nothing_off(visit):
    tab = visit(PAPER)
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.locator("details:not([open])").count() == 0
    assert tab.evaluate(STICKING_OUT, "img, td, th, pre") == 0
    assert tab.evaluate("words.scrollHeight <= words.clientHeight + 1")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_background(visit, scheme):
    tab = visit(color_scheme=scheme)

    def brightness(query, part):
        colour = tab.locator(query).first.evaluate(f"(each) => getComputedStyle(each).{part}")
        return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) / (3 if colour.startswith("color(") else 765)

    assert (brightness("body", "backgroundColor") < 0.5) == (scheme == "dark")
    tab.locator("#words button").first.click()
    for query in ("#words button.selected", "body", ".box", "mark", ".methods", "#choice"):
        assert abs(brightness(query, "color") - brightness(query, "backgroundColor")) > 0.55, query


@pytest.mark.parametrize("detour", ["choice", "menu"])
def test_back_leads_to_the_surprise_whatever_was_selected_before_or_since(visit, detour):
    tab = visit(PHONE)
    link = tab.locator("#surprise-12 a")

    def stray():
        if detour == "menu":
            tab.select_option("#document", index=(int(tab.input_value("#document")) + 1) % 12)
        else:
            tab.locator("#words button:not(.selected)").first.click()

    for come_back in (tab.go_back, tab.get_by_text("Back to the surprising choices").click):
        stray()
        link.click()
        playwright.expect(tab.locator("#words button.selected")).to_be_in_viewport()
        stray()
        come_back()
        playwright.expect(link).to_be_in_viewport()


def test_on_a_phone_a_rows_name_and_its_estimate_are_in_view_together(visit, tmp_path):
    stored = Path(__file__).parents[1] / "release/stored/2224f6c"
    fits = {f"counts-recency-exponential-{name}": zp.load(stored / f"{name}.nc") for name in ("pooled", "default")}
    fits = {
        name: replace(fit, diagnostics=replace(fit.diagnostics, problems=["Few draws."] * ("default" in name)))
        for name, fit in fits.items()
    }
    zp.write_report(fits, tmp_path / "pooled.html")
    tab = visit(PHONE, tmp_path / "pooled.html")
    tab.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert tab.locator("table").count() > 7 and tab.evaluate(FIRST_ESTIMATES_CUT_OFF) == []
    tab.evaluate("document.querySelectorAll('.scrolls').forEach((each) => (each.scrollLeft = 9999))")
    assert (
        min(tab.evaluate("[...document.querySelectorAll('td:first-child')].map((x) => x.getBoundingClientRect().left)"))
        > 0
    )


def test_the_text_says_whose_probabilities_it_shows_and_if_that_fit_failed(visit, fitted, tmp_path):
    failed = replace(fitted, diagnostics=replace(fitted.diagnostics, problems=["Few draws."]))
    zp.write_report({"mine": failed}, tmp_path / "failed.html")
    shown = visit(source=tmp_path / "failed.html").inner_text("#text")
    assert "P(zero) under mine" in shown and "Do not trust these probabilities" in shown
    assert "Do not trust" not in visit().inner_text("#text")


def test_a_continuations_table_has_the_gaps_of_its_verdict(visit, tmp_path):
    result = zp.continuation("sample", tmp_path / "out", condition="verb", draws=200)
    tab = visit(PHONE, tmp_path / "out/report.html")
    cells = tab.locator("#models table").first.locator("td").all_inner_texts()
    numbers = re.findall(r"\d\.\d{3}", result.verdict)
    assert len(numbers) == 10 and {*numbers} <= {cell.lstrip("−") for cell in cells}
    assert tab.evaluate(FIRST_ESTIMATES_CUT_OFF) == []
