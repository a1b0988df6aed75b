"""Effects as probabilities: set a column for every choice, hold all else as observed, and average P(zero)."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Float

from bayes_zp.corpus.cells import to_number
from bayes_zp.deferred import Array
from bayes_zp.design import columns
from bayes_zp.design.approximation import arrays_for
from bayes_zp.design.caveats import few_participants
from bayes_zp.design.constants import mentions_near_choices
from bayes_zp.design.design import Design
from bayes_zp.design.suppositions import PERSONS, suppose
from bayes_zp.design.transforms import in_order, level_named
from bayes_zp.errors import InputError, warn
from bayes_zp.model.arrays import Arrays
from bayes_zp.model.generative import Speaker
from bayes_zp.model.parameters import INTERCEPT, Grouping, Values
from bayes_zp.model.pooling import count_of
from bayes_zp.model.terms import ALL_TERMS
from bayes_zp.results.draws import INTERVAL
from bayes_zp.results.prediction import thinned
from bayes_zp.sampling.devices import in_float64, in_threads
from bayes_zp.sampling.tracing import ModelFunction

MOST_LEVELS, MOST_GROUPS, MOST_DISTANCE, DRAWS_AT_ONCE = 50, 1000, 1000, 100
MOST_WORK_FOR_AN_EFFECT, LEAST_DRAWS = 10_000_000, 200
OF_HISTORIES = ("document", "sentence", "position", "referent")
HEARD = ("distance", "person", "participant", "score")
"""The columns that reach the speaker through its listener."""
COLUMNS = (
    *("of", "level", "against", "group", "p_zero", "low", "high"),
    *("difference", "difference_low", "difference_high", "p_positive"),
)
Level = str | float


class Effect(NamedTuple):
    """One column's values, and the one that the others are compared with."""

    column: str
    levels: list[Level]
    reference: Level


def effect_of(design: Design, name: str, given: Any = None, reference: Any = None) -> Effect:
    """By default, a factor's levels against the model's reference or the commonest, or a number's quartiles."""
    column, values = _observed(design, name)
    if values.dtype == float:
        known_values = values[applies_to(design, column)].dropna()
        levels = _quartiles(known_values, column) if given is None else [_number(column, x) for x in _each(given)]
        against: Level = levels[0] if reference is None else _number(column, reference)
        return Effect(column, sorted({*levels, against}), against)
    coded = design.levels_of(column)
    known = coded or in_order([level for level in values.unique() if level != columns.MISSING])
    if column in design.model.terms and not coded:
        known = [level for level in known if level.lower() in (ALL_TERMS[column].codes or known)]
    wanted = known if given is None else list(dict.fromkeys(level_named(column, x, known) for x in _each(given)))
    if not 0 < len(wanted) <= MOST_LEVELS:
        raise InputError(f"{column} has {len(wanted):,} levels; name up to {MOST_LEVELS} with --at {column}=A,B")
    usual = wanted[0] if coded or given is not None else values[values.isin(wanted)].mode()[0]
    against = usual if reference is None else level_named(column, reference, known)
    return Effect(column, [against, *(level for level in wanted if level != against)], against)


def _observed(design: Design, name: str) -> tuple[str, pd.Series]:
    """The column's own spelling, and each choice's value as a float or as text."""
    rows, has_chains, name = design.rows, design.corpus.has_chains, name.strip()
    if name == "score" and design.scores is not None:
        return name, design.scores.reset_index(drop=True).astype(float)
    if name == "person" and has_chains and not (name in rows and rows[name].notna().any()):
        return name, rows["participant"].map(PERSONS)
    if name == "score" and name not in rows:
        raise InputError("this fit has the counts listener, which has no score")
    column = columns.column_named(rows, name)
    if column in ("id", "choice", "form", "length", *(OF_HISTORIES if has_chains else ())):
        raise InputError(f"{column} has no effect to give: it says which choice this is, or what its outcome was")
    if column == "distance" and has_chains:  # it moves a history, even if the formula takes it as a factor
        return column, rows[column].astype(float)
    if design.levels_of(column) or not columns.is_numeric(rows, column):
        return column, columns.labels(rows, column, design.levels_of(column))
    return column, rows[column].astype(float) if rows[column].dtype.kind in "if" else columns.numbers_in(rows, column)


def _each(given: Any) -> list[Any]:
    if not (values := list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]):
        raise InputError("at needs a value for each of its columns")
    return values


def _quartiles(values: pd.Series, column: str) -> list[float]:
    """A column that has few values, or whose quartiles are all one, gets its extremes too."""
    if values.empty:
        raise InputError(f"no choice has a {column}")
    if values.nunique() <= 2:
        return sorted(values.unique().tolist())
    quartiles = np.quantile(values, (0.25, 0.5, 0.75), method="nearest" if column == "distance" else "linear")
    return sorted({*quartiles.tolist(), *([] if np.ptp(quartiles) else [float(values.min()), float(values.max())])})


def _number(column: str, given: Any) -> float:
    if not np.isfinite(number := to_number(str(given))):
        raise InputError(f"{column} holds numbers, and {given!r} is none")
    return number


def _require_possible(design: Design, settings: Mapping[str, Level]) -> None:
    if design.corpus.has_chains and settings.get("distance", 0) not in range(MOST_DISTANCE + 1):
        raise InputError(f"a distance is a whole number from 0 to {MOST_DISTANCE:,}")
    score = float(settings.get("score", 1)) if design.scores is not None else 1
    if not (0 < score <= 1 or (score == 0 and design.corpus.has_chains)):
        raise InputError("a score lies between 0 and 1, and above 0 for a token table")


@partial(ModelFunction, static=(1,))
def _sums(speaker: Speaker, size: int, draws: Values, arrays: Arrays, groups: Array, numbers: Array) -> Array:
    def one(number: Array) -> Array:
        forms = speaker.speak(arrays, {name: each[number] for name, each in draws.items()}).forms
        return jax.ops.segment_sum(jnp.broadcast_to(forms.probability(0), groups.shape).ravel(), groups.ravel(), size)

    return jax.lax.map(one, numbers)


def mean_p_zero(design: Design, draws: Values, groups: np.ndarray) -> Float[np.ndarray, "groups draws"]:
    """`groups` has each choice's group number, or -1 to leave it out."""
    sizes, count, grid = np.bincount(groups[groups >= 0]), count_of(draws), design.grid
    with in_float64():
        shared = jax.device_put(
            (draws, arrays_for(design, draws), np.where(grid.places >= 0, grid.to_grid(groups, int), -1))
        )
    first, *batches = np.arange(count - count % -DRAWS_AT_ONCE).clip(max=count - 1).reshape(-1, DRAWS_AT_ONCE)
    run = partial(_sums, design.speaker, len(sizes), *shared)
    # The first batch runs alone, so that only one thread compiles.
    sums = [*in_threads(run, [first]), *in_threads(lambda batch: np.asarray(run(batch)), batches)]
    return np.concatenate(sums)[:count].T / sizes[:, None]


def effect_draws(
    design: Design, draws: Values, of: str, by: str | None, at: Mapping[str, Any], reference: Any
) -> pd.DataFrame:
    """A row for each group, level and draw, with the mean `p_zero` and its `difference` from the reference's."""
    fixed = {
        effect.column: (effect, given) for name, given in at.items() for effect in [effect_of(design, name, given)]
    }
    column = _observed(design, of)[0]
    effect = effect_of(design, column, fixed.pop(column, (None, None))[1], reference)
    if several := [name for name, (each, _) in fixed.items() if len(each.levels) > 1]:
        raise InputError(f"--at takes one value for {several[0]}; only {column} may have several")
    held = {name: each.reference for name, (each, _) in fixed.items()}
    groups, names = groups_of(design, by, MOST_GROUPS, applies_to(design, column))
    for level in effect.levels:
        _require_possible(design, held | {column: level})

    table = draws_of_effect(design, draws, effect, held, groups, names)
    if not table["difference"].any():
        cause = f"the model has no term for {column}" if len(effect.levels) > 1 else f"{column} has only one value"
        warn(f"{cause}, so these differences are 0 whatever the data say")
    return table


def draws_of_effect(
    design: Design, draws: Values, effect: Effect, held: dict[str, Level], groups: np.ndarray, names: list[Any]
) -> pd.DataFrame:
    means = {x: mean_p_zero(suppose(design, held | {effect.column: x}), draws, groups) for x in effect.levels}
    return pd.concat(
        [
            pd.DataFrame(
                {"of": effect.column, "level": level, "against": effect.reference, "group": name}
                | {"draw": np.arange(count_of(draws)), "p_zero": mean[group]}
                | {"difference": mean[group] - means[effect.reference][group]}
            )
            for group, name in enumerate(names)
            for level, mean in means.items()
        ],
        ignore_index=True,
    )


def groups_of(design: Design, by: str | None, most: int, among: Any = True) -> tuple[np.ndarray, list[Any]]:
    """Each choice's group number, or -1 if it is not `among` those wanted, and the groups' names."""
    among = np.broadcast_to(among, len(design.rows))
    if by is None:
        return among - 1, [None]
    if by == "person" and design.corpus.has_chains:
        labels = _observed(design, by)[1]
    else:
        for column in columns.split_columns(design.rows, by):
            columns.refuse_if_outcome(design.rows, column, "group")
        labels = columns.group_labels(design.rows, by)
    if labels.nunique() > most:
        raise InputError(f"{by} has {labels.nunique():,} groups, more than the limit of {most:,}")
    names = in_order(labels[among].unique().tolist())
    return np.where(among, pd.Index(names).get_indexer(labels), -1), names


def summarised(by_draw: pd.DataFrame) -> pd.DataFrame:
    count = by_draw["draw"].max() + 1
    p_zero, difference = (by_draw[name].to_numpy().reshape(-1, count) for name in ("p_zero", "difference"))
    table = by_draw.loc[::count, list(COLUMNS[:4])].reset_index(drop=True)
    table["p_zero"], (table["low"], table["high"]) = p_zero.mean(1), np.quantile(p_zero, INTERVAL, axis=1)
    table["difference"] = difference.mean(1)
    table["difference_low"], table["difference_high"] = np.quantile(difference, INTERVAL, axis=1)
    return table.assign(p_positive=(difference > 0).mean(1))


def usual_effects(design: Design) -> list[Effect]:
    """Of each column that the model may read, the user's first."""
    model, table, names = design.model, design.table, design.own_columns()
    if design.corpus.has_chains:
        listens, is_own = table.fixed.get("rationality") != 0, model.has_own_equation
        # With few participants, the dropping ratio is no finding about person.
        by_ratio = table.fixed.get("dropping_ratio") != 1 and not few_participants(mentions_near_choices(design.corpus))
        reads = {
            "role": {"role", "parallelism"} & {*model.terms} or (is_own and design.rows["role"].notna().any()),
            "person": "participant" not in names and ("participant" in model.terms or is_own or (listens and by_ratio)),
            "previous_form": "priming" in model.terms,
            "distance": (is_own or (listens and model.salience != "whole")) and design.rows["distance"].notna().any(),
        }
        reads |= {
            term: design.rows[term].notna().any()
            for term in model.terms
            if ALL_TERMS[term].codes and term in design.rows
        }
        names = [name for name in names if name not in OF_HISTORIES] + [name for name, read in reads.items() if read]
    effects = [_usual(design, name) for name in dict.fromkeys([*names, *["score"] * (design.scores is not None)])]
    return [effect for effect in effects if len(effect.levels) > 1]


def _usual(design: Design, name: str) -> Effect:
    """Against the commonest level, since a formula's reference may be a rare one."""
    if name == "person" and name not in design.own_columns():  # the speaker does not tell first from second
        return Effect(name, [PERSONS[False], PERSONS[True]], PERSONS[False])
    values = _observed(design, name)[1]
    commonest = values[values.isin((effect := effect_of(design, name)).levels)].mode()
    return effect if values.dtype == float else effect_of(design, name, reference=commonest[0])


def applies_to(design: Design, column: str) -> np.ndarray:
    """The choices that the column can be set for. A first mention has no history to move, and no referent to find."""
    everything = np.ones(len(design.rows), bool)
    if not (design.corpus.has_chains and (column == "distance" or (column == "score" and design.scores is not None))):
        return everything
    later = design.rows["distance"].notna().to_numpy()
    return later if later.any() else everything


def draws_to_report(draws: Values, choices: int) -> Values:
    """A large corpus's effects come from fewer draws."""
    return thinned(draws, max(MOST_WORK_FOR_AN_EFFECT // choices, LEAST_DRAWS))


def level_text(level: Level) -> str:
    return level if isinstance(level, str) else f"{level:.4g}".replace("-", "−")


def contrast_name(column: str, level: Level, reference: Level) -> str:
    return f"{column}: {level_text(level)} against {level_text(reference)}"


def least_clear(column: str) -> float:
    """How far from 0 an interval must lie to be a finding. The speaker builds in the sign of these two effects, so
    their intervals leave out 0 even on noise."""
    return 0.01 if column in ("distance", "score") else 0


def varies_by_group(design: Design, effect: Effect, grouping: Grouping) -> bool:
    """Whether groups have their own parameter for this effect. If not, they differ only by their base rates."""
    own = set(grouping.parameters) - {"cost", INTERCEPT}
    factors = own & set(design.table.factors)
    if own - factors and (effect.column in HEARD or design.model.has_own_equation):
        return True
    features = (suppose(design, {effect.column: level}).features() for level in effect.levels if factors)
    return any(not np.array_equal(one[name], other[name]) for one, other in pairwise(features) for name in factors)


def occurring(design: Design, effect: Effect, among: np.ndarray) -> list[Level]:
    """The levels that these choices have, or that lie within their range."""
    is_person = effect.column == "person" and PERSONS[True] in effect.levels
    values = (design.rows["participant"].map(PERSONS) if is_person else _observed(design, effect.column)[1])[among]
    return [x for x in effect.levels if (x in set(values) if isinstance(x, str) else values.min() <= x <= values.max())]
