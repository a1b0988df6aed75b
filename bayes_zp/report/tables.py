"""The report's tables: whole for CSV, and rounded for the page and for LaTeX."""

import re
from itertools import repeat
from typing import NamedTuple

import pandas as pd

from bayes_zp.outputs import csv_text
from bayes_zp.report.parameter_findings import main_names
from bayes_zp.report.study import Study
from bayes_zp.report.wording import estimate, number, probability
from bayes_zp.results.effects import COLUMNS, level_text

DECIMALS = {
    "log_loss": 3,
    "r": 3,
    "r2": 3,
    "mse": 4,
    "cross_entropy_bits": 3,
    "log_loss_se": 3,
    "r_hat": 3,
    "calibration_error": 3,
    "ess_bulk": 0,
    "ess_tail": 0,
}
DECIMALS |= dict.fromkeys(("p_positive", "gap", "gap_low", "gap_high"), 3)
PROBABILITIES = {"p_zero", "low", "high", "difference", "difference_low", "difference_high", "observed", "predicted"}
"""They have the digits that sentences give them, as does any number in a row whose `kind` is an effect."""
DECIMALS |= dict.fromkeys(("elpd", "se", "elpd_diff", "dse", "dse_clustered"), 1)
ROWS_ON_A_PAGE = 38
FIT_TO_LINE = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
SCORES = ["elpd", "se", "elpd_diff", "dse", "dse_clustered", "log_loss", "verdict"]


class Table(NamedTuple):
    whole: pd.DataFrame
    columns: list[str] | None = None
    """Those that are shown; by default all."""

    def shown(self) -> pd.DataFrame:
        """As text. `trusted` appears only where something is not."""
        table = self.whole[self.columns or list(self.whole)].drop(columns="trusted", errors="ignore")
        if "trusted" in self.whole and self.whole["trusted"].eq(False).any():
            table["trusted"] = self.whole["trusted"].map({True: "yes", False: "NO"})
        kinds = self.whole.get("kind", [None] * len(table))
        return pd.DataFrame(
            {name: list(map(_cell, repeat(name), each.tolist(), kinds)) for name, each in table.items()}
        )

    def numeric(self) -> list[bool]:
        return [name != "trusted" and pd.api.types.is_numeric_dtype(self.whole[name]) for name in self.shown()]

    def csv(self) -> str:
        """What is shown, with its numbers spelt for a program."""
        shown = self.shown()
        numbers = shown.loc[:, self.numeric()].replace({",": "", "−": "-", "^–$": ""}, regex=True)
        return csv_text(shown.assign(**numbers))

    def latex(self) -> str:
        """For booktabs and graphicx. A wide table is scaled to the line, and a long one is cut into pages."""
        shown, alignment, pages = self.shown(), "".join("lr"[is_number] for is_number in self.numeric()), []
        for start in range(0, max(len(shown), 1), ROWS_ON_A_PAGE):
            styler = shown[start : start + ROWS_ON_A_PAGE].style.hide().format_index(escape="latex", axis="columns")
            tabular = styler.format(_in_text_mode, escape="latex").to_latex(hrules=True, column_format=alignment)
            pages.append(f"{FIT_TO_LINE}{{%\n{tabular.rstrip()}}}\n")
        return "\n".join(pages)


def _in_text_mode(cell: str) -> str:
    """What pandas's escaping leaves: signs that LaTeX's default font lacks, and options to the line break before."""
    cell = (
        re.sub(r"[<>|]", r"$\g<0>$", " ".join(cell.split()))
        .replace("−", "$-$")
        .replace("–", "--")
        .replace("\u2215", "/")
    )
    return "{}" + cell if cell.startswith(("[", "*")) else cell


def _cell(column: object, value: object, kind: object) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, float) and (kind == "effect" or (kind is None and column in PROBABILITIES)):
        return probability(value)
    if isinstance(value, float):
        return f"{value:z,.{DECIMALS[column]}f}".replace("-", "−") if column in DECIMALS else number(value)
    return f"{value:,}" if isinstance(value, int) else str(value)


def tables(study: Study) -> dict[str, Table]:
    fit, trusted = study.fit, study.fit.diagnostics.trusted
    summaries = {name: each.summary() for name, each in study.fits.items()}
    diagnostics = pd.DataFrame(
        [
            {"model": name, **vars(each.diagnostics), "trusted": each.diagnostics.trusted}
            for name, each in study.fits.items()
        ]
    )
    estimates = ["parameter", "median", "lower", "upper", "r_hat", "ess_bulk"]
    own = summaries[study.featured].rename_axis("parameter").reset_index()
    own["meaning"] = [fit.table[name].label if name in fit.table else "" for name in own["parameter"]]
    result = {
        "parameters": Table(own, [*estimates, "meaning"]),
        "speakers": Table(_overview(study)),
        "all_parameters": Table(
            pd.concat(summaries, names=["model", "parameter"]).reset_index(), ["model", *estimates]
        ),
        "diagnostics": Table(diagnostics.drop(columns=["problems", "cautions"])),
        "checks": Table(
            fit.checks.assign(trusted=trusted), ["by", "group", "observed", "predicted", "lower", "upper", "choices"]
        ),
        "sensitivity": Table(fit.sensitivity.reset_index().assign(trusted=trusted)),
    }
    for name, effects in zip(("effects", "effects_by_group"), study.effects, strict=True):
        if len(effects):
            levels = {each: effects[each].map(level_text) for each in ("level", "against")}
            levels["p_positive"] = effects["p_positive"].mask(effects["level"] == effects["against"])
            whole = effects.assign(**levels, trusted=trusted).dropna(axis=1, how="all")
            # On a phone, one column must name the row.
            whole["where"] = whole["of"] + " = " + whole["level"] + (", " + whole["group"] if "group" in whole else "")
            result[name] = Table(whole, ["where", *COLUMNS[4:], "against"])
    if study.robustness is not None:
        result["robustness"] = Table(
            study.robustness, ["parameter", "variant", "estimate", "low", "high", "choices", "conclusion"]
        )
    if (comparison := study.comparison) is not None:
        result["comparison"] = Table(comparison, ["model", *SCORES])
        result["classification"] = Table(
            comparison[
                ["model", "log_loss", "accuracy", "balanced_accuracy", "zero_f1", "calibration_error", "trusted"]
            ]
        )
        if "control_gain" in comparison:
            gains = comparison.filter(regex="^model$|control_").dropna(subset="control_gain")
            result["controls"] = Table(gains.rename(columns=lambda name: name.replace("control_", "")))
        if "kfold_elpd" in comparison:
            folded = comparison[["model", *(f"kfold_{name}" for name in SCORES), "trusted"]].dropna(subset="kfold_elpd")
            folded = folded.rename(columns=lambda name: name.removeprefix("kfold_"))
            result["kfold"] = Table(folded.sort_values("elpd", ascending=False))
    return result


def _overview(study: Study) -> pd.DataFrame:
    """A row a speaker, with the main parameters' medians and intervals."""
    rows = {}
    for name in study.speakers:
        fit = study.fits[name]
        main = (*main_names(fit), "Intercept", "rationality", "trust")
        label = name + " (do not trust)" * (not fit.diagnostics.trusted)
        rows[label] = {each: estimate(fit.posterior[each].to_numpy()) for each in main if each in fit.posterior}
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="model")).fillna("–").reset_index()
