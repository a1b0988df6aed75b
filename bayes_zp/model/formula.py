"""Reads the right-hand side of an lme4 formula into its terms. Nothing in a formula is ever run as Python."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from bayes_zp.errors import InputError

MOST_CHARACTERS, MOST_TERMS = 2000, 200
TRANSFORMS = {
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "scale", "center", "I"), ()),
    "poly": ("degree", "raw"),
    "bs": ("df", "degree"),
    "ns": ("df",),
    **dict.fromkeys(("factor", "as.factor"), ()),
    **dict.fromkeys(("relevel", "T"), ("ref",)),
    "C": ("contrast",),
}
"""By name, the settings that each takes after its column."""
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
OPERATORS = ("+", "-", "*", "/", "^", *COMPARISONS)


@dataclass(frozen=True)
class Variable:
    """A column, a constant, or a transform or operator with its operands."""

    text: str
    function: str
    """`column`, `constant`, or one of TRANSFORMS or OPERATORS."""
    operands: tuple["Variable", ...] = ()
    value: Any = None
    """The column's name or the constant."""
    settings: tuple[tuple[str, Any], ...] = ()

    @property
    def columns(self) -> list[str]:
        return [self.value] if self.function == "column" else [name for each in self.operands for name in each.columns]

    @property
    def is_comparison(self) -> bool:
        return self.function in COMPARISONS or (self.function == "I" and self.operands[0].is_comparison)


Interaction = tuple[Variable, ...]
"""One term, such as `animacy:role`. The intercept has no variables."""


class GroupTerm(NamedTuple):
    """Such as `(1 + role | speaker)`."""

    terms: tuple[Interaction, ...]
    column: str
    """With colons between the columns, if there are several."""
    correlated: bool


class Formula(NamedTuple):
    terms: tuple[Interaction, ...]
    groups: tuple[GroupTerm, ...]
    names: tuple[str, ...]
    """Every column that it names, in order, even in a term that it takes away."""

    @property
    def variables(self) -> dict[str, Variable]:
        terms = [*self.terms, *(term for group in self.groups for term in group.terms)]
        return {variable.text: variable for term in terms for variable in term}


def written(term: Interaction) -> str:
    return ":".join(variable.text for variable in term) or "1"


@lru_cache(64)
def parse(text: str) -> Formula:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"the formula is longer than the limit of {MOST_CHARACTERS:,} characters")
    try:
        terms = _with_intercept(tree := _syntax_tree(text))
        names = tuple(dict.fromkeys(_names(tree)))
    except InputError as error:
        raise InputError(f"cannot read the formula {text!r}: {error}") from None
    except RecursionError:
        raise InputError("the formula is nested too deeply") from None
    groups = tuple(each for each in terms if isinstance(each, GroupTerm))
    return Formula(tuple(sorted((each for each in terms if not isinstance(each, GroupTerm)), key=len)), groups, names)


def respelt(text: str, spellings: dict[str, str]) -> str:
    """The formula with some columns' names spelt otherwise."""

    def respell(match: re.Match[str]) -> str:
        name = match[0].strip("`")
        return f"`{spellings[name]}`" if spellings.get(name, name) != name else match[0]

    return re.sub(r"""'[^']*'|"[^"]*"|`[^`]*`|[\w.]+\s*\(|[\w.]+""", respell, text)


def _names(node: Any) -> list[str]:
    children = [getattr(node, side) for side in ("left", "expression", "right") if hasattr(node, side)]
    is_leaf = _kind(node) not in ("Binary", "Unary", "Grouping")
    return _variable(node).columns if is_leaf else [name for child in children for name in _names(child)]


def _syntax_tree(text: str) -> Any:
    """The tree of formulae's parser. Its evaluator, which would call any function by name, is not used."""
    from formulae.parser import ParseError, Parser
    from formulae.scanner import ScanError, Scanner

    class WithCaretAndDoubleBar(Scanner):
        def scan_token(self) -> None:
            if self.match("^"):
                self.add_token("STAR_STAR")
            elif self.code.startswith("||", self.current):
                self.current += 2
                self.add_token("PIPE")
            else:
                super().scan_token()

    outcome, right = re.fullmatch(r"(?:\s*([^~`'\"]*?)\s*~)?(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if outcome and outcome.lower() not in ("zero", "form"):
        raise InputError(f"the outcome is always whether `form` is zero, so leave out `{outcome} ~`")
    try:
        parser = Parser(WithCaretAndDoubleBar(right.strip() or " ").scan(add_intercept=False))
    except ScanError as error:
        raise InputError(f"{error}".lower().rstrip(".") + "; put `backticks` around an unusual name") from None
    except (IndexError, ValueError):
        raise InputError("a backtick is not closed, or a number is malformed") from None
    try:
        tree = parser.parse()
        if parser.at_end():
            return tree
    except ParseError:
        pass
    after = f" after {parser.previous().lexeme!r}" if parser.current else ""
    raise InputError(
        f"it stops short{after}" if parser.at_end() else f"{parser.peek().lexeme!r} is out of place{after}"
    )


def _kind(node: Any) -> str:
    return type(node).__name__


def _operator(node: Any) -> str:
    return node.operator.lexeme.replace("**", "^") if _kind(node) in ("Binary", "Unary") else ""


def _with_intercept(node: Any) -> list[Any]:
    """The terms of a sum. As in R, it starts with an intercept, which `0` or `- 1` takes away."""
    summands = []
    while _kind(node) == "Binary" and _operator(node) in ("+", "-"):
        summands.append((_operator(node), node.right))
        node = node.left
    summands.append((_operator(node), node.right) if _kind(node) == "Unary" else ("+", node))
    terms: list[Any] = [()]
    for sign, summand in reversed(summands):
        if _kind(summand) == "Literal" and summand.value in (0, 1):
            terms = _combine("+" if (sign == "+") == (summand.value == 1) else "-", terms, [()])
        else:
            terms = _combine(sign, terms, _terms(summand))
    return terms


def _terms(node: Any) -> list[Any]:
    operator = _operator(node)
    if _kind(node) == "Grouping":
        inner = node.expression
        return _group_terms(inner) if _operator(inner) in ("|", "||") else _terms(inner)
    if operator in ("|", "||"):
        raise InputError("a group needs parentheses around it, as in (1 | speaker)")
    if _kind(node) != "Binary" or operator not in ("+", "-", "*", ":", "/", "^"):
        if (variable := _variable(node)).function not in ("column", *TRANSFORMS):
            raise InputError(f"{variable.text} is no term; arithmetic goes inside I(), as in I(age / 10)")
        if not variable.columns:
            raise InputError(f"{variable.text} names no column")
        return [(variable,)]
    left = terms = _terms(node.left)
    if operator != "^":
        return _combine(operator, left, _terms(node.right))
    if _kind(node.right) != "Literal" or node.right.value not in range(1, 10) or len(left) == 1:
        raise InputError("^ crosses the terms of a sum, as in (a + b + c)^2; for a power, write I(age^2)")
    for _ in range(int(node.right.value) - 1):
        terms = _combine("*", terms, left)
    return terms


def _combine(operator: str, left: list[Any], right: list[Any]) -> list[Any]:
    def key(term: Any) -> Any:
        return term if isinstance(term, GroupTerm) else frozenset(term)

    if operator == "-":
        return [term for term in left if key(term) not in map(key, right)]
    if operator != "+" and any(isinstance(term, GroupTerm) for term in (*left, *right)):
        raise InputError("a group term can only be added; for a slope, write (1 + role | speaker)")
    if operator == "+":
        terms = [*left, *right]
    else:
        outer = [sum(left, ())] if operator == "/" else left
        crossed = [tuple(dict.fromkeys(one + other)) for one, other in product(outer, right)]
        terms = {":": crossed, "*": [*left, *right, *crossed], "/": [*left, *crossed]}[operator]
    distinct: dict[Any, Any] = {}
    for term in terms:
        distinct.setdefault(key(term), term)
    if len(distinct) > MOST_TERMS:
        raise InputError(f"it has more than the limit of {MOST_TERMS} terms")
    return list(distinct.values())


def _group_terms(node: Any) -> list[GroupTerm]:
    terms, groups = _with_intercept(node.left), _terms(node.right)
    nested = any(isinstance(each, GroupTerm) for each in (*terms, *groups))
    if nested or not terms or any(variable.function != "column" for group in groups for variable in group):
        raise InputError("write a group as (1 | speaker), (1 + role | speaker) or (1 | language / speaker)")
    return [
        GroupTerm(tuple(sorted(terms, key=len)), ":".join(each.value for each in group), _operator(node) == "|")
        for group in groups
    ]


def _variable(node: Any) -> Variable:
    kind, operator = _kind(node), _operator(node)
    if kind == "Variable" and node.name.lexeme in ("TRUE", "FALSE"):
        return Variable(node.name.lexeme, "constant", value=node.name.lexeme == "TRUE")
    if kind == "Variable" and node.level is None:
        return Variable(node.name.lexeme, "column", value=node.name.lexeme)
    if kind == "QuotedName":
        return Variable(name := node.expression.lexeme[1:-1], "column", value=name)
    if kind == "Literal" and node.value is not None:
        return Variable(repr(node.value), "constant", value=node.value)
    if kind == "Grouping":
        return Variable(f"({(inner := _variable(node.expression)).text})", "I", (inner,))
    if kind == "Unary":
        return Variable(
            operator + (inner := _variable(node.right)).text, operator, (Variable("0", "constant", (), 0), inner)
        )
    if kind == "Binary" and operator in OPERATORS:
        if operator == "^" and (_kind(node.left) == "Unary" or _operator(node.left) == "^"):
            raise InputError("put parentheses into a power such as -x^2, to show what is raised")
        left, right = _variable(node.left), _variable(node.right)
        return Variable(
            f"{left.text}{'^' if operator == '^' else f' {operator} '}{right.text}", operator, (left, right)
        )
    if kind == "Call" and _kind(node.callee) == "Variable":
        return _transform(node.callee.name.lexeme, node.args)
    raise InputError(f"{operator or ('=' if kind == 'Assign' else '[ ]')} has no meaning there")


def _transform(name: str, arguments: list[Any]) -> Variable:
    if name not in TRANSFORMS:
        raise InputError(f"there is no transform {name}(); there are {', '.join(TRANSFORMS)}")
    names, settings, shown = TRANSFORMS[name], {}, []
    usage = InputError(f"write {name}({', '.join(['COLUMN', *names])})")
    if not 1 <= len(arguments) <= 1 + len(names):
        raise usage
    operand = _variable(arguments[0])
    for setting, node in zip(names, arguments[1:], strict=False):
        if named := _kind(node) == "Assign":
            setting, node = node.name.name.lexeme, node.value
        if setting not in names or setting in settings:
            raise usage
        settings[setting], text = _setting(node, usage)
        shown.append(f"{setting}={text}" if named else text)
    return Variable(f"{name}({', '.join([operand.text, *shown])})", name, (operand,), None, tuple(settings.items()))


def _setting(node: Any, usage: InputError) -> tuple[Any, str]:
    """Its value and its text. `Treatment('subject')` gives a pair."""
    if _kind(node) == "Literal":
        return node.value, repr(node.value)
    if _kind(node) == "Variable":
        return {"TRUE": True, "FALSE": False}.get(word := node.name.lexeme, word), word
    if _kind(node) == "Call" and len(node.args) == 1 and _setting(node.callee, usage)[0] == "Treatment":
        level, text = _setting(node.args[0].value if _kind(node.args[0]) == "Assign" else node.args[0], usage)
        return ("Treatment", level), f"Treatment({text})"
    raise usage
