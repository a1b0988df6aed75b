"""A listener's gain over its control: the same speaker, fitted to scores that know only distance and role."""

from dataclasses import replace

from bayes_zp.errors import counted
from bayes_zp.results.fit import Fit

FAILED_CONTROL = "The gain over the control is in doubt, since the control's sampler failed."


def control_failure(fit: Fit) -> str:
    """Why the fit's control cannot be trusted, or nothing."""
    return next((each for each in fit.diagnostics.cautions if each.startswith(FAILED_CONTROL)), "")


def with_control(fit: Fit, control: Fit) -> Fit:
    """The fit with the control's held-out scores beside its own, and with any doubts about them."""
    scores = control.estimates.filter(["elpd", "kfold_elpd"]).add_suffix("_control")
    theirs, cautions = control.diagnostics, list(fit.diagnostics.cautions)
    if not theirs.trusted:
        cautions += [f"{FAILED_CONTROL} {theirs.reasons}"]
    if count := theirs.unreliable_loo:
        cautions += [f"The control's LOO is unreliable for {counted(count, 'choice')}."]
    record = {"trusted": theirs.trusted, "unreliable_loo": theirs.unreliable_loo}
    return replace(
        fit,
        estimates=fit.estimates.join(scores),
        about=fit.about | {"control": record},
        diagnostics=replace(fit.diagnostics, cautions=cautions),
    )
