"""Eq. 3 to 6 and every addition to them, one choice and one earlier mention at a time."""

import math

import numpy as np

from bayes_zp.design.approximation import Approximator
from bayes_zp.design.design import Design
from bayes_zp.model.terms import RULE
from bayes_zp.sampling.devices import in_float64

VALUES = {
    **{"dropping_ratio": 0.4, "decay": 1.7, "decay_exponent": 1.3, "window": 2, "smoothing": 0.03, "cost": 1.4},
    **{"length_exponent": 0.6, "length_slope": -0.2, "retain": 0.8, "smooth_shift": 1.2, "rough_shift": 0.6},
    **{"no_center": 0.3, "trust": 0.35, "rationality": 0.7, "subject_salience": 2.5, "object_cost": 0.5},
    **{"other_role_cost": 0.2, "participant_cost": 0.7, "after_zero": 1.9, "after_pronoun": 0.9},
    **{"parallel_subject": 1.6, "parallel_object": 2.2, "first_mention_cost": 0.6, "rule_applies": 3.0},
    **{"pronoun_cost": 0.8, "name_cost": 1.5, "new_name_cost": 4.0, "listener_floor": 0.07},
    **{"adverbial_clause": 1.7, "complement_clause": 0.4, "relative_clause": 0.2, "nonhuman_cost": 0.55},
    **{"direct_speech_cost": 1.25, "transitive_subject": 1.8},
}
RANK = {"subject": 3, "object": 2, "other": 1}


def kernel(salience, d, p):
    return {
        "recency": math.exp(-d / p["decay"]),
        "window": float(d <= p["window"]),
        "whole": 1.0,
        "power": (1 + d) ** -p["decay_exponent"],
    }[salience]


def transition(document, sentence):
    def ranks(number):
        rows = [row for row in document if row.sentence == number]
        return {row.referent: max(RANK[r.role] for r in rows if r.referent == row.referent) for row in rows}

    def top(ranked):
        return {referent for referent, rank in ranked.items() if rank == max(ranked.values())}

    def centres(number):
        return top({referent: rank for referent, rank in ranks(number - 1).items() if referent in ranks(number)})

    now, before, preferred = centres(sentence), centres(sentence - 1), top(ranks(sentence))
    kept = now & before if before else now
    if kept:
        return "continue" if kept & preferred else "retain"
    return "no_center" if not now else "smooth_shift" if now & preferred else "rough_shift"


def slow_probabilities(corpus, model, p, scores=None, distance=None, previous_form=None, **supposed):
    """Choices × forms. `p` may be a function of the choice, for groups. The keywords are supposed of each choice."""
    rows, result, parameters = list(corpus.mentions.itertuples()), [], p
    mean = np.mean([row.length for row in rows if row.form != "zero"])
    for choice in (row for row in rows if row.choice):
        choice = choice._replace(**supposed)
        p = parameters(choice) if callable(parameters) else parameters
        document = [row for row in rows if row.document == choice.document]
        history = [row for row in document if row.position < choice.position]
        mine = [row for row in history if row.referent == choice.referent]
        if distance is not None and mine:
            shift = choice.sentence - distance - max(row.sentence for row in mine)
            mine = [row._replace(sentence=row.sentence + shift) for row in mine]
        theirs = [row for row in history if row.referent != choice.referent]

        def salience(mentions, choice=choice, p=p):
            extra = p["subject_salience"] if "subject_salience" in model.terms else 1
            return p["smoothing"] + sum(
                kernel(model.salience, choice.sentence - row.sentence, p) * (extra if row.role == "subject" else 1)
                for row in mentions
            )

        own = (1 if choice.participant else p["dropping_ratio"]) * salience(mine)
        participants = salience(row for row in theirs if row.participant)
        others = salience(row for row in theirs if not row.participant) + (not history)
        listener = own / (own + participants + p["dropping_ratio"] * others)
        if scores is not None and not math.isnan(scores[choice.id]):
            listener = p["trust"] * scores[choice.id] + (1 - p["trust"]) * listener
        if "floor" in model.terms:
            listener += p["listener_floor"] * (1 - listener)

        local = np.mean([row.length for row in mine if row.form != "zero"] or [mean])
        cost = {
            "global": mean + 1,
            "local": local + 1,
            "power": (local + 1) ** p["length_exponent"],
            "exponential": math.exp(p["length_slope"] * local),
            "centering": (mean + 1) * p.get(transition(document, choice.sentence), 1),
        }[model.cost_function] * p["cost"]
        last = max(mine, key=lambda row: (row.position, RANK[row.role]), default=None)
        parallel = last is not None and last.role == choice.role and choice.sentence - last.sentence <= 1
        last_form = previous_form or (last and last.form)
        just_before = any(row.sentence == choice.sentence - 1 for row in mine)
        for term, name, applies in [
            ("role", "object_cost", choice.role == "object"),
            ("role", "other_role_cost", choice.role == "other"),
            ("participant", "participant_cost", choice.participant),
            ("priming", "after_zero", last_form == "zero"),
            ("priming", "after_pronoun", last_form == "pronoun"),
            ("parallelism", "parallel_subject", parallel and choice.role == "subject"),
            ("parallelism", "parallel_object", parallel and choice.role == "object"),
            ("first_mention", "first_mention_cost", not mine),
            (RULE, "rule_applies", choice.role == "subject" and just_before),
            ("clause_type", "adverbial_clause", getattr(choice, "clause_type", "") in ("ac", "cv", "pc")),
            ("clause_type", "complement_clause", getattr(choice, "clause_type", "") == "cc"),
            ("clause_type", "relative_clause", getattr(choice, "clause_type", "") == "rc"),
            ("animacy", "nonhuman_cost", getattr(choice, "animacy", "") == "nonhuman"),
            ("direct_speech", "direct_speech_cost", getattr(choice, "direct_speech", False)),
            ("function", "transitive_subject", getattr(choice, "function", "") == "a"),
        ]:
            cost *= p[name] if term in model.terms and applies else 1

        rationality = p["rationality"] if "rationality" in model.terms else 1
        weights = [listener**rationality * cost, 1]
        if model.outcome == "form":
            alike = salience(row for row in theirs if row.participant == choice.participant)
            pronoun = (salience(mine) / (salience(mine) + alike)) ** rationality / p["pronoun_cost"]
            name = 1 / p["name_cost" if any(row.form == "name" for row in mine) else "new_name_cost"]
            weights[1:1] = [pronoun, name]
        result.append(np.array(weights) / sum(weights))
    return np.array(result)


def seen_by(design, corpus):
    """Another corpus under a design's constants."""
    return Design.for_prediction(design.model, design.constants, design.table, corpus, None)


def fast_probabilities(corpus, model, p, scores=None, like=None):
    """The same from the package. A parameter that `p` lacks is 1.3. `like` is a design whose constants are kept."""
    design = Design.of(model, corpus, scores) if like is None else seen_by(like, corpus)
    names = (*design.table.priors, *(each.offsets for each in design.table.groupings))
    values = {name: np.array(p.get(name, 1.3)) for name in names}
    with in_float64():
        choices = Approximator(design).accurate({name: value[None] for name, value in values.items()}).arrays
        return design.grid.from_grid(design.speaker.speak(choices, values).forms.probs)
