"""A fit's equations and priors, as they were fitted."""

from bayes_zp.model.specification import written_out
from bayes_zp.results.fit import Fit


def equations(fit: Fit) -> str:
    if fit.corpus.has_chains:
        return written_out(fit.model, fit.table.by_name, fit.constants.opening)
    terms = [fit.model.formula or "1", *fit.model.predictors, *["rationality·log(score)"] * fit.constants.has_scores]
    return "\n".join([f"logit P(zero) = {' + '.join(terms)}", "", *map(str, fit.table.rows)])
