"""The options that describe a model and its sampling."""

from dataclasses import dataclass, make_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_zp.errors import InputError
from bayes_zp.files import read_text
from bayes_zp.model.cost import COST_FUNCTIONS, USUAL_COSTS
from bayes_zp.model.salience import SALIENCES
from bayes_zp.model.speakers import LISTENERS
from bayes_zp.model.terms import PRESETS, TERMS
from bayes_zp.settings import KINDS, SETTINGS

SALIENCE_HELP, COST_HELP = ", ".join(SALIENCES), ", ".join(COST_FUNCTIONS)


def _speaker(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="The speaker")


Salience = Annotated[str, _speaker(f"One of {SALIENCE_HELP}.")]
CostFunction = Annotated[str, _speaker(f"One of {COST_HELP}.")]
Saliences = Annotated[list[str] | None, _speaker(f"Any of {SALIENCE_HELP}. By default recency.", "LIST")]
CostFunctions = Annotated[
    list[str] | None, _speaker(f"Any of {COST_HELP}. By default {', '.join(USUAL_COSTS)}.", "LIST")
]
Listeners = Annotated[list[str] | None, _speaker(f"Any of {', '.join(LISTENERS)}. By default counts.", "LIST")]
OneListener = Annotated[
    str | None, _speaker(f"One of {', '.join(LISTENERS)}. By default counts, or supplied if there are --scores.")
]
ScoresFile = Annotated[
    Path | None,
    typer.Option(metavar="SCORES.csv", help="A listener's `id,score`, as from cloze norms or `zpr2 listen`."),
]
Device = Annotated[str, typer.Option(help="auto, cpu or gpu.")]
FitFile = Annotated[Path, typer.Argument(metavar="FIT.nc", help="A saved fit.")]
FitFiles = Annotated[list[Path], typer.Argument(metavar="FIT.nc...", help="Saved fits of the same choices.")]
External = Annotated[
    list[Path] | None, typer.Option(metavar="ELPD.csv", help="`id,elpd` of a model fitted elsewhere. Repeats.")
]
ExternalEncoding = Annotated[str, typer.Option(help="The encoding of the --external files.")]
Baselines = Annotated[
    bool,
    typer.Option(
        "--baselines", help="Also fit the base rate, a rule, the paper's values, a regression and no listener."
    ),
]
NoText = Annotated[bool, typer.Option("--no-text", help="Leave the corpus's words out, as its licence may demand.")]
Figures = Annotated[str, typer.Option(help="The format of the figures beside the report: svg or pdf.")]


def listed(given: list[str] | None) -> list[str]:
    """The values of an option that repeats and also takes `a,b`."""
    names = (name.strip().lower() for each in given or () for name in each.split(","))
    return list(dict.fromkeys(name for name in names if name))


def scores_file(path: Path | None, encoding: str) -> Any:
    """`--encoding` applies to scores too. But those of `zpr2 listen` are UTF-8 whatever the corpus's encoding is."""
    from bayes_zp.design.listeners import EncodedFile

    if path is None or encoding == "utf-8":
        return path
    try:
        read_text(path)
    except InputError:
        return EncodedFile(path, encoding)
    return path


def by_stem(paths: list[Path] | None, encoding: str) -> dict[str, Any]:
    named = {path.stem: scores_file(path, encoding) for path in paths or ()}
    if len(named) < len(set(paths or ())):
        raise InputError("two external models have the same file name; rename one")
    return named


def split_assignment(text: str) -> tuple[str, str]:
    """At the first `=` outside brackets, since a coefficient may be called `ns(age, df=3)[1]`."""
    for at in (at for at, character in enumerate(text) if character == "="):
        if sum(map(text[:at].count, "([")) <= sum(map(text[:at].count, ")]")):
            return text[:at].strip(), text[at + 1 :].strip()
    return text, ""


def _assignments(option: str, given: list[str] | None, example: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for each in given or ():
        name, value = split_assignment(each)
        if not (name and value):
            raise InputError(f"{option} {each}: write it as {option} {example}")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} twice")
    return values


@dataclass
class ModelOptions:
    """`Model`'s arguments other than salience and cost function."""

    prior: Annotated[list[str] | None, _speaker("As in 'decay=LogNormal(0,1)'. Repeats.", "NAME=PRIOR")] = None
    fix: Annotated[list[str] | None, _speaker("As in decay=0.8. Repeats.", "NAME=VALUE")] = None
    term: Annotated[list[str] | None, _speaker(f"Add any of {', '.join(TERMS)}.", "LIST")] = None
    preset: Annotated[str, _speaker(f"A set of terms: {', '.join(PRESETS)}.")] = "paper"
    predictor: Annotated[list[str] | None, _speaker("A column that multiplies the cost. Repeats.", "COLUMN")] = None
    by: Annotated[
        list[str] | None, _speaker("Pool partially by a column, as in language or speaker:cost. Repeats.", "COLUMN")
    ] = None
    outcome: Annotated[str, _speaker("zero (or overt), or form: zero, pronoun, name or description.")] = "zero"
    formula: Annotated[
        str | None, _speaker("As in lme4: 'animacy * role + (1 + role | speaker)'. It adds to the log odds.", "FORMULA")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return {
            "priors": _assignments("--prior", self.prior, "'decay=LogNormal(0,1)'"),
            "fixed": _assignments("--fix", self.fix, "decay=0.8"),
            "terms": listed(self.term),
            "preset": self.preset,
            "predictors": self.predictor or (),
            "by": self.by or (),
            "outcome": self.outcome,
            "formula": self.formula,
        }


Sampling: Any = make_dataclass(
    "Sampling",
    [
        (name, Annotated[KINDS[name], typer.Option(help=each.help, rich_help_panel="Sampling")], each.default)
        for name, each in SETTINGS.items()
        if name not in ("vectorised", "executor", "progress")
    ],
)
"""`fit`'s settings as options."""
