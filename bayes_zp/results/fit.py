"""`Fit`: a posterior, with all that comparing, predicting and reporting need."""

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_zp.corpus import Corpus, CorpusLike, as_corpus
from bayes_zp.corpus.corpus import require_chains
from bayes_zp.cues.candidates import cue_columns
from bayes_zp.cues.listening import TRAINED_ON, CrossFitter
from bayes_zp.design.design import Design
from bayes_zp.design.listeners import Scores, listener_for
from bayes_zp.errors import InputError, UntrustedFitWarning, require_known, suggests_keywords, warn
from bayes_zp.model.functions import Function
from bayes_zp.model.pooling import count_of
from bayes_zp.model.speakers import OUTCOMES
from bayes_zp.results import draws, effects, generation, prediction, storage
from bayes_zp.results.prediction import pointwise_datasets
from bayes_zp.results.record import FitRecord, fitted_design
from bayes_zp.results.resolution import resolve
from bayes_zp.sampling.devices import on_device

MOST_GROUPS_LISTED, MOST_GROUPS_CONTRASTED, MOST_CONTRASTS = 50, 12, 20_000
MOST_ROWS_PRINTED = 40


class Fit(FitRecord):
    """The result of `fit` or `load`. Printing it shows the estimates, and whether to trust them.

    Attributes:
        model, corpus: what was fitted, and to what.
        diagnostics: `trusted`, and the figures behind it. Printing it gives the verdict in plain words.
        checks: observed drop rates by role, person and distance, beside the 95% posterior predictive interval.
        sensitivity: for each parameter, how much its prior matters, as ArviZ's `psense` measures it.
        about: the sampler's settings, the device and the libraries' versions.

    >>> fit.diagnostics.trusted
    True
    """

    @property
    def posterior(self) -> xr.Dataset:
        """The draws by chain, as in `fit.posterior["decay"]`."""
        return self.datasets["posterior"]

    @property
    def parameters(self) -> pd.DataFrame:
        """The parameter table, with `label`, `kind`, `domain`, `neutral` value, and `prior` or `fixed` value.

        >>> fit.parameters.loc["decay", "prior"]
        'LogNormal(0, 1)'
        """
        rows = [vars(row) | {"prior": str(row.prior) if row.fixed is None else None} for row in self.table.rows]
        return pd.DataFrame(rows).set_index("name")[["label", "kind", "domain", "neutral", "prior", "fixed"]]

    @property
    def listener(self) -> str:
        """`counts`, `cues`, `literal`, `neural`, or `supplied` for scores of your own."""
        return self.constants.listener

    @property
    def notes(self) -> list[str]:
        """What a reader of these numbers must know about the corpus, the model and the fit."""
        return [*self.corpus.notes, *self.constants.notes, *self.diagnostics.cautions]

    @property
    def choices(self) -> pd.DataFrame:
        """A row for each choice, with the mention table's columns and then these:

        - `p_zero`, and the speaker's steps such as `L` and `C`: posterior means.
          `p_zero_lower` and `p_zero_upper` are the 95% interval.
        - `elpd`, `pareto_k`: from LOO. `kfold_elpd` and `fold` are there if K-fold was run.
        - With scores: the `score`, `L_counts`, and the `share_of_L` that the score supplies.
        - With a control: `elpd_control`, and `kfold_elpd_control`.

        >>> most_surprising = fit.choices.nsmallest(5, "elpd")
        """
        return prediction.beside(self.corpus.choices, self.estimates)

    def summary(self) -> pd.DataFrame:
        """Each parameter's `mean`, `sd`, `median` and 95% interval (`lower`, `upper`), with ArviZ's diagnostics.

        Up to 50 groups are listed. With 12 groups or fewer, every pair is compared on `dropping_ratio`, `decay` and
        `cost`. `trusted` is the verdict on the whole fit.

        >>> list(fit.summary().index)
        ['dropping_ratio', 'decay', 'cost', 'smoothing']
        """
        named = draws.scalars(self.posterior, MOST_GROUPS_LISTED)
        named = {name: named[name] for name in named if not name.startswith("partial_cor(")}
        for grouping in self.table.groupings:
            main = [name for name in grouping.parameters if name in ("dropping_ratio", "decay", "cost")]
            if grouping.size <= MOST_GROUPS_CONTRASTED:
                named |= draws.contrasts(self.table, self.posterior, grouping, main)
        return draws.summarise(named).assign(trusted=self.diagnostics.trusted)

    def contrasts(self, by: str, parameter: str | None = None) -> pd.DataFrame:
        """Compare every pair of groups: by a ratio for a positive parameter, else by a difference.

        Args:
            by: a column that the model is pooled by.
            parameter: by default all that are pooled by it.

        Returns:
            `summary`'s columns, and `p_greater`: the probability that the first group's value is the larger.

        >>> list(zp.fit("sample", zp.Model(by="role:cost")).contrasts("role").index)
        ['cost_by_role[object / subject]']
        """
        groupings = {grouping.column: grouping for grouping in self.table.groupings}
        require_known("grouping", by, groupings)
        grouping = groupings[by]
        if parameter is not None:
            require_known("pooled parameter", parameter, grouping.parameters)
        parameters = [parameter] if parameter else list(grouping.parameters)
        if len(parameters) * grouping.size**2 / 2 > MOST_CONTRASTS:
            raise InputError(f"{grouping.size:,} groups make too many pairs; take those you need from `posterior`")
        tables = []
        for name in parameters:
            pairs = draws.contrasts(self.table, self.posterior, grouping, [name])
            equal = 1 if self.table[name].domain == "positive" else 0
            tables.append(draws.summarise(pairs).assign(p_greater=[(x > equal).mean() for x in pairs.values()]))
        return pd.concat(tables).assign(trusted=self.diagnostics.trusted)

    @suggests_keywords
    def effects(
        self,
        of: str,
        by: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        reference: Any = None,
        by_draw: bool = False,
        device: str = "auto",
    ) -> pd.DataFrame:
        """How much a column moves P(zero).

        In each draw, the column is set to one level for every choice, all else is held as observed, and P(zero) is
        averaged over the fit's choices.

        Args:
            of: a column, or `role`, `person`, `previous_form`, `distance` or the listener's `score`. A number is set
                to its quartiles. `distance` moves the referent's history. It and `score` leave out first mentions.
            by: average within each group of this column, with that group's own parameters.
            at: by column, a value for every choice. For `of` itself, a list of the values to compare.
            reference: the level that the others are compared with. By default it is the model's reference level, or
                else the commonest level or the lowest number.
            by_draw: return each `draw`'s `p_zero` and `difference`, for comparisons of your own.
            device: as in `fit`.

        Returns:
            A row for each `group` and `level`: `p_zero` with its 95% interval from `low` to `high`; its `difference`
            from the level `against`, from `difference_low` to `difference_high`; and `p_positive`, the probability
            that the difference is above 0. The estimates are posterior means.

        >>> fit.effects("distance", at={"distance": [1, 5]})["level"].tolist()
        [1.0, 5.0]
        """
        values = draws.unlabelled(self.table, self.posterior)
        with on_device(device, len(self.estimates)):
            table = effects.effect_draws(fitted_design(self), values, of, by, at or {}, reference)
        if not self.diagnostics.trusted:
            warn(self.diagnostics.sampler_verdict, UntrustedFitWarning)
        return table if by_draw else effects.summarised(table)

    def to_frame(self) -> pd.DataFrame:
        """A row for each draw, with `.chain`, `.iteration` and `.draw` as R's posterior package reads them.

        >>> fit.to_frame().to_csv("draws.csv", index=False)
        """
        return draws.as_frame(self.posterior)

    def to_arviz(self, pointwise: bool = True) -> xr.DataTree:
        """The fit as any ArviZ function takes it.

        Args:
            pointwise: add `log_likelihood` and `posterior_predictive`, which have a value for each draw and choice.

        Returns:
            A tree in which the outcome `zero` is 1 for a zero. A model of four forms also has `form`, its own outcome,
            which is 0 to 3 for zero, pronoun, name and description. ArviZ's `loo` chooses between them by `var_name`.
            It knows nothing of our refits, so where `about["refitted"]` has entries, its elpd differs from ours.

        Tell `psense` which variables to scale, as below. By default it would count both outcomes, and would scale the
        distribution of the groups around the population as if that were a prior.

        >>> import arviz_stats
        >>> names = {"likelihood_var_names": [fit.model.outcome], "prior_var_names": list(fit.sensitivity.index)}
        >>> sensitivity = arviz_stats.psense_summary(fit.to_arviz(), **names)
        """
        added = pointwise_datasets(fitted_design(self), self.datasets, self.about["seed"]) if pointwise else {}
        return xr.DataTree.from_dict(self.datasets | added)

    def predict(self, corpus: CorpusLike, scores: Scores | None = None, *, device: str = "auto") -> pd.DataFrame:
        """Give each choice of a corpus its P(zero). A group that the fit has not seen is drawn from the population.

        Args:
            corpus: a `Corpus`, or anything that `read` takes.
            scores: the corpus's scores, if the fit was given some. The `cues` and `literal` listeners make
                their own, as `listen` does.
            device: as in `fit`.

        Returns:
            The columns of `choices`. `elpd` is the log predictive density, or LOO's for the corpus that was fitted.

        >>> predicted = fit.predict(zp.simulate(100).corpus)
        """
        corpus = as_corpus(corpus)
        if scores is None and self.listener in TRAINED_ON and len(corpus.choices):
            if lacking := sorted(cue_columns(self.corpus) - cue_columns(corpus)):
                warn(f"the fitted listener had {', '.join(lacking)}, which this corpus lacks, so its scores are weaker")
            scores = listener_for(corpus, self.listener, None, self.about["seed"]).scores(frozenset())
        design = self._design(corpus, scores)
        values = draws.unlabelled(self.table, self.posterior)
        # The same draws as for the fit's own choices, so that those are recognised below.
        values = prediction.thinned(values, self.about.get("draws_for_loo", count_of(values)))
        values = prediction.with_new_groups(design.table, values, self.about["seed"])
        with on_device(device, len(design.rows)):
            results = pd.DataFrame(prediction.over_blocks(design, values, prediction.estimates_and_log_scores))
        if design.scores is not None:
            results["score"] = design.scores.to_numpy()
        # A choice that was fitted would be scored too well, so it gets its LOO score if nothing about it has changed.
        rows = self._fitted_rows(design.rows)
        same = rows[np.isclose(results["p_zero"][rows.index], self.estimates["p_zero"].to_numpy()[rows], 1e-6)]
        if len(same) == len(rows) and "elpd" in self.estimates:
            held_out = [name for name in ("elpd", "elpd_form") if name in results]
            results.loc[same.index, held_out] = self.estimates[held_out].to_numpy()[same]
        elif len(rows):
            warn(f"{len(rows):,} of these choices were fitted, so their elpd is optimistic")
        return prediction.beside(design.rows, results)

    @suggests_keywords
    def choose(
        self,
        corpus: CorpusLike,
        scores: Scores | None = None,
        *,
        sample: bool = False,
        seed: int = 0,
        again: bool = False,
    ) -> pd.DataFrame:
        """Choose the form of each choice that has none, from left to right. Earlier choices become the history.

        Args:
            corpus: a mention table whose `form` is absent or partly empty. Forms that are given stay.
            scores: as in `predict`. The `cues` and `literal` listeners use their shipped weights as they are.
            sample: draw each form with its probability. Otherwise it is a zero wherever P(zero) is over a half.
            seed: the same seed draws the same forms.
            again: forget the given forms of all choices, choose them too, and score the result.

        Returns:
            Each choice's `id`, `form` and `p_zero`. The form is `zero` or `overt`, unless the fit has four forms.
            With `again`, `attrs` has the `accuracy` on zero against overt, beside the `rule_accuracy` of Yeh and
            Mellish's rule and the `overt_accuracy` of never dropping.

        >>> mentions = zp.read("sample").mentions.drop(columns="form")
        >>> sorted(fit.choose(mentions)["form"].unique())
        ['overt', 'zero']
        """
        require_chains(self.corpus, "choosing forms in turn")
        if seed < 0:
            raise InputError("the seed is 0 or more")
        corpus = as_corpus(corpus, open_forms=True)
        require_chains(corpus, "choosing forms in turn")

        def scores_of(corpus: Corpus) -> Scores | None:
            if scores is None and self.listener in TRAINED_ON and len(corpus.choices):
                return CrossFitter(corpus, self.listener, seed).unadapted_scores()  # there are no zeros to adapt to
            return scores

        def redesign(corpus: Corpus) -> Design:
            return Design.for_prediction(self.model, self.constants, self.table, corpus, scores_of(corpus))

        is_open, overt = generation.open_mentions(corpus, again), OUTCOMES[self.model.outcome][-1]
        start = generation.with_forms(corpus, is_open, overt, self.constants.mean_length)
        design = self._design(start, scores_of(start))
        values = prediction.with_new_groups(
            design.table, draws.unlabelled(self.table, self.posterior), self.about["seed"]
        )
        uniform = np.random.default_rng(seed).random(len(design.rows)) if sample else None
        design, probabilities = generation.choose(design, redesign, is_open, values, uniform)
        chosen = design.rows[["id", "form"]].assign(p_zero=probabilities[:, 0])
        chosen.attrs = generation.agreement(chosen, corpus, design) if again else {}
        return chosen

    def resolve(self, corpus: CorpusLike) -> pd.DataFrame:
        """Whom does each zero refer to? This is the pragmatic listener of Eq. 1.

        Args:
            corpus: a `Corpus`, or anything that `read` takes.

        Returns:
            A row for each zero choice and `candidate`, with its `salience` P(r), its `probability` given that a zero
            was used, and whether it is the `true` referent. `attrs` has the `accuracy`, and `salience_accuracy`.

        >>> fit.resolve("sample").attrs["accuracy"] > 0.5
        True
        """
        if self.constants.has_scores:
            raise InputError("resolving needs a fit with the counts listener: scores speak only of the true referent")
        design = self._design(as_corpus(corpus), None)
        return resolve(design, draws.unlabelled(self.table, self.posterior), self.about["seed"])

    def save(self, path: str | Path, text: bool = True) -> None:
        """Write the fit as one netCDF file, which `load` opens, and ArviZ too without this package.

        Args:
            path: by custom its name ends in `.nc`.
            text: keep the corpus's words, for the report. Turn it off if the corpus's licence demands.

        >>> fit.save("speaker.nc")
        """
        storage.write(self, Path(path), text)

    def _fitted_rows(self, choices: pd.DataFrame) -> pd.Series:
        """For each of these choices that was fitted, its row in the fit."""
        key = ["id", "referent", "form"] if self.corpus.has_chains else ["id", "form"]
        fitted = self.corpus.choices[key].assign(row=range(len(self.estimates)))
        rows = choices[key].merge(fitted, how="left")["row"].dropna().astype(int)
        # Tokens' ids are often just row numbers. They name the same tokens only if all their forms agree.
        return rows if self.corpus.has_chains or len(rows) == choices["id"].isin(fitted["id"]).sum() else rows[:0]

    def _design(self, corpus: Corpus, scores: Scores | None) -> Design:
        if lacking := [each for each in self.corpus.conditions if each not in corpus.conditions]:
            warn(f"this fit is of choices where {' and '.join(lacking)}; narrow the corpus alike with --where")
        design = Design.for_prediction(self.model, self.constants, self.table, corpus, scores)
        for note in design.unseen_groups():
            warn(note)
        return design

    def _main_estimates(self, style: Callable[..., str]) -> str:
        summary = self.summary()[["mean", "sd", "lower", "upper", "r_hat", "ess_bulk"]]
        if len(summary) > MOST_ROWS_PRINTED:
            summary = summary[summary.index.isin(self.posterior)]
        formats = {"float_format": "{:.3f}".format, "formatters": {"ess_bulk": "{:.0f}".format}}
        return style(summary, index_names=False, **formats) if len(summary) else ""

    def _remarks(self) -> list[str]:
        fixed = ", ".join(f"{name} = {value:g}" for name, value in self.table.fixed.items())
        return [*[f"fixed: {fixed}"] * bool(fixed), str(self.diagnostics), *(f"note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        return "\n".join(
            filter(None, [str(self.corpus), self._main_estimates(pd.DataFrame.to_string), *self._remarks()])
        )

    def _repr_html_(self) -> str:
        first, *rest = (f"<p>{escape(line)}</p>" for line in (str(self.corpus), *self._remarks()))
        return "".join([first, self._main_estimates(pd.DataFrame.to_html), *rest])


def load_speaker(path: str | Path, **functions: Function | None) -> Fit:
    return Fit(**vars(storage.read(Path(path), functions)))
