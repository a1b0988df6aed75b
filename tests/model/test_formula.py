import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_zp as zp
from bayes_zp.model.formula import parse, written


@pytest.mark.parametrize(
    "text, terms",
    [
        ("a * b", "1 a b a:b"),
        ("zero ~ a:b + b + b:a", "1 b a:b"),
        ("~ 0 + a", "a"),
        ("-1 + a", "a"),
        ("a / b - 1", "a a:b"),
        ("(a + b + c)^2 - a:b", "1 a b c a:c b:c"),
        ("`my col` * 话题", "1 my col 话题 my col:话题"),
        ("log( x+1 ) + I(x**2)", "1 log(x + 1) I(x^2)"),
    ],
)
def test_terms_expand_as_in_r(text, terms):
    assert " ".join(map(written, parse(text).terms)) == terms


def test_group_terms_are_read_as_in_lme4():
    groups = parse("(x | a / b) + (0 + x + y || c)").groups
    found = [(list(map(written, group.terms)), group.column, group.correlated) for group in groups]
    assert found == [(["1", "x"], "a", True), (["1", "x"], "a:b", True), (["x", "y"], "c", False)]


@pytest.mark.parametrize(
    "text, message",
    [
        ("role +", "stops short after '+'"),
        ("role animacy", "'animacy' is out of place after 'role'"),
        ("role + (1 | speaker", "stops short after 'speaker'"),
        ("role + 1 | speaker", "needs parentheses"),
        ("role * (1 | speaker)", "can only be added"),
        ("age^2", "write I(age^2)"),
        ("age > 3", "age > 3 is no term"),
        ("I(-age^2)", "put parentheses"),
        ("log(2)", "log(2) names no column"),
        ("ns(age, knots=3)", "write ns(COLUMN, df)"),
        ("rt ~ role", "leave out `rt ~`"),
        ("role + `open", "backtick is not closed"),
        ("role ＋ age", "unexpected character: ＋"),
        ("", "stops short"),
        (" * ".join("abcdefghijklmnopqrstuvwxyz"), "limit of 200 terms"),
        ("(" * 900 + "a" + ")" * 900, "nested too deeply"),
    ],
    ids=lambda text: text[:25],
)
def test_a_formula_that_does_not_parse_says_where(text, message):
    with pytest.raises(zp.InputError, match=re.escape(message)):
        zp.Model(formula=text)


@pytest.mark.parametrize("call", ["open('{}', 'w')", "I(open('{}', 'w'))", "{{open('{}', 'w')}}", "np.save('{}', 1)"])
def test_a_formula_is_never_run(call, tmp_path):
    with pytest.raises(zp.InputError, match="there is no transform"):
        zp.Model(formula=call.format(tmp_path / "ran"))
    assert not list(tmp_path.iterdir())


PIECES = [*"ab+-*/:^|(),=~01`'[].{} ", "log", "poly", "C", "Treatment", "||", "None", "True", "²"]


@settings(max_examples=600, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_read_or_refused(text):
    with suppress(zp.InputError):
        assert all(variable.columns for variable in parse(text).variables.values())
