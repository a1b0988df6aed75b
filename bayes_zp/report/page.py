"""One HTML file that works offline, and beside it a folder of its figures and tables for a paper."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bayes_zp.design.listeners import Scores
from bayes_zp.errors import require_known
from bayes_zp.evaluation.comparison import Fits, named
from bayes_zp.outputs import require_output, write_files
from bayes_zp.report import answers, effect_findings, findings, methods, passages, plots, tables
from bayes_zp.report.parameter_findings import main_titles, parameter_findings
from bayes_zp.report.plots import effects_of
from bayes_zp.report.robustness_findings import robustness_findings
from bayes_zp.report.study import Study
from bayes_zp.report.style import Figure, rendered
from bayes_zp.report.tables import Table
from bayes_zp.results.fit import Fit

FIGURE_FORMATS = ("svg", "pdf")
MEDIA_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "csv": "text/csv", "tex": "application/x-tex"}
SUFFIXES = tuple(MEDIA_TYPES)
GROUPS, GROUPS_EFFECTS = (tuple(f"{name}{end}" for end in ("", "_2", "_3")) for name in ("groups", "effects_by_group"))
SOMETIMES = (
    *("parameters", "traces", "comparison", "classification", "kfold", "controls", "decay", "effects", "robustness"),
    *(*GROUPS, *GROUPS_EFFECTS),
)
"""The figures and tables that not every report has. One from an earlier report must not pass for this one's."""


def write_report(
    fits: Fits | Fit,
    path: str | Path,
    *,
    external: Mapping[str, Scores] | None = None,
    text: bool = True,
    figures: str = "svg",
    robustness: pd.DataFrame | None = None,
) -> None:
    """Write the report on one fit, or on several fits of the same choices.

    Args:
        fits: a fit, or several as `compare` takes them.
        path: the HTML page. Its figures, and its tables as CSV and LaTeX, go to the folder `<path's stem>_files`.
        external: as in `compare`.
        text: show the corpus's words. Turn it off if the corpus's licence demands.
        figures: the format of the figures in that folder, `svg` or `pdf`.
        robustness: the result of `robustness` for the fit that the report features.

    >>> zp.write_report(fit, "report.html")
    """
    path = Path(path)
    given = fits if isinstance(fits, Mapping) else [fits] if isinstance(fits, Fit | str | Path) else list(fits)
    fits = named(given)
    inputs = [*(() if isinstance(given, Mapping) else given), *(external or {}).values()]
    require_report_output(path, inputs + [file for fit in fits.values() for file in fit.corpus.files], figures)
    write_study(study := Study(fits, external, robustness), draw(study, figures), path, text, figures)


def write_study(study: Study, images: dict[str, bytes], path: Path, text: bool, figures: str) -> None:
    folder, robustness = path.with_name(f"{path.stem}_files"), study.robustness
    drawn = [Path(name).stem for name in images]
    files = page_files(
        path,
        "report.html",
        images,
        tables.tables(study),
        figures,
        study=study,
        findings=findings,
        answers=answers,
        parameter_findings=[each for each in parameter_findings(study.fit) if each[0] not in main_titles(study.fit)],
        robustness_findings=[] if robustness is None else list(robustness_findings(robustness)),
        equations=study.fit.model.written_out(study.fit.table.by_name, study.fit.constants.opening),
        groups=GROUPS,
        groups_effects=GROUPS_EFFECTS,
        methods=methods,
        unit=study.fit.corpus.unit,
        **_passages(study, text),
    )
    write_files(files)
    for stale in {folder / f"{name}.{suffix}" for name in (*SOMETIMES, *drawn) for suffix in SUFFIXES} - files.keys():
        stale.unlink(missing_ok=True)


def images_of(drawn: dict[str, Figure], figures: str = "svg") -> dict[str, bytes]:
    """By file name. The page itself shows SVG."""
    return {f"{name}.{suffix}": rendered(each, suffix) for name, each in drawn.items() for suffix in {"svg", figures}}


def page_files(
    path: Path, template: str, images: dict[str, bytes], tabulated: dict[str, Table], figures: str, **values: object
) -> dict[Path, bytes | pd.DataFrame]:
    """The contents of a page, and of the folder beside it. `values` are for the template."""
    folder = path.with_name(f"{path.stem}_files")
    files = {f"{name}.tex": table.latex().encode() for name, table in tabulated.items()}
    files |= {name: image for name, image in images.items() if name.endswith(figures)}
    # The page carries its downloads, so that it can be sent alone. The folder's tables have every column and digit.
    carried = files | images | {f"{name}.csv": table.csv().encode("utf-8-sig") for name, table in tabulated.items()}
    addresses = {
        name: f"data:{MEDIA_TYPES[name.rpartition('.')[2]]};base64,{base64.b64encode(data).decode()}"
        for name, data in carried.items()
    }
    page = _template(template).render(files=addresses, tables=tabulated, figure_format=figures, **values)
    whole = files | {f"{name}.csv": table.whole for name, table in tabulated.items()}
    return {folder / name: contents for name, contents in whole.items()} | {path: page.encode()}


def require_report_output(path: Path, inputs: list[object], figures: str = "svg") -> None:
    require_known("figure format", figures, FIGURE_FORMATS)
    folder = path.with_name(f"{path.stem}_files")
    for file in (path, folder / "parameters.csv", *(each for each in folder.glob("*") if each.suffix[1:] in SUFFIXES)):
        require_output(file, inputs)


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayes_zp.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(name)


def draw(study: Study, figures: str) -> dict[str, bytes]:
    """The report's images. None of them shows the study's `robustness`."""
    fit = study.fit
    functions: list[Any] = [plots.drop_rates, plots.calibration, plots.prior_predictive]
    functions += [plots.decay] if "salience" in fit.model.equations else []
    functions += [plots.parameters, plots.traces] if fit.table.priors else []
    drawn = {function.__name__: function(fit) for function in functions}
    if study.comparison is not None and len(study.comparison) > 1:
        drawn["comparison"] = plots.comparison_of(study.comparison, study.fits)
    overall, by_group = study.effects
    if len(overall):
        drawn["effects"] = effects_of(overall, fit.diagnostics.trusted)
    if len(by_group):
        for name, column in zip(GROUPS_EFFECTS, effect_findings.largest(by_group)["of"], strict=False):
            drawn[name] = effects_of(by_group[by_group["of"] == column], fit.diagnostics.trusted)
    if study.pooled:
        pooled = study.fits[study.pooled]
        for name, grouping in zip(GROUPS, pooled.table.groupings, strict=False):
            drawn[name] = plots.groups(pooled, grouping.column)
    return images_of(drawn, figures)


def _passages(study: Study, with_text: bool) -> dict[str, object]:
    values, text = passages.choice_values(study), study.fit.corpus.text if with_text else None
    documents, left_out = ([], "") if text is None else passages.documents(study, values, text)
    return {
        "surprises": passages.surprises(study, values, text),
        "documents": documents,
        "left_out": left_out,
        "scorer": passages.scorer(study),
    }
