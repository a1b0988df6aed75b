import numpy as np
import pandas as pd
import pytest

import bayes_zp as zp
from bayes_zp.cues.candidates import CUES, Discourse, with_predicates
from corpus_fixtures import conllu_text, multicast_text, save


def cues_of_last(corpus):
    mentions = with_predicates(corpus)
    found = Discourse(mentions).candidates(np.array([len(mentions) - 1]))
    return pd.DataFrame(found.cues, mentions["referent"].iloc[found.rows], CUES)


def test_the_sums_and_ranks_are_those_of_a_plain_loop(tangle):
    mentions = tangle.mentions.query("document == 'a'")
    rows = list(mentions.itertuples())
    found = Discourse(mentions).candidates(np.arange(len(rows)))
    for number, choice in enumerate(rows):
        own, history = found.of_choices(np.array([number])), [row for row in rows if row.position < choice.position]

        def latest(among):
            return max((row.position for row in among), default=None)

        def chain(row, history=history):
            return [each for each in history if each.referent == row.referent]

        candidates = [
            row
            for row in history
            if row.position >= history[-24:][0].position
            or (row.position == latest(chain(row)) and choice.sentence - row.sentence < 60)
        ]
        assert own.rows.tolist() == [row.Index for row in candidates]
        for row, cues, right in zip(candidates, own.cues, own.right, strict=True):
            subjects = [each for each in chain(row) if each.role == "subject"]
            expected = {
                "log_distance": np.log1p(choice.sentence - row.sentence),
                "log_rank": np.log1p(len({each.position for each in history if each.position > row.position})),
                "log_mentions": np.log(len(chain(row))),
                "recent_as_subject": np.log1p(sum(np.exp((s.sentence - choice.sentence) / 5) for s in subjects)),
                "share_as_subject": (len(subjects) + 0.5) / (len(chain(row)) + 1),
                "latest_subject": row.role == "subject"
                and row.position == latest(each for each in history if each.role == "subject"),
            }
            np.testing.assert_allclose([cues[CUES.index(name)] for name in expected], [*expected.values()], atol=1e-5)
            assert right == (row.referent == choice.referent)


def test_no_cue_reads_what_the_listener_has_to_guess(sample):
    mentions = with_predicates(sample).query("document == document.iloc[0]")
    guessed = {"form": "name", "referent": "other", "participant": True, "person": "2", "animacy": "nonhuman"}
    for row in range(5, len(mentions), 7):
        changed = mentions.copy()
        changed.loc[row, [*guessed, "first_mention"]] = [*guessed.values(), True]
        before, after = (Discourse(each).candidates(np.array([row])) for each in (mentions, changed))
        np.testing.assert_array_equal(before.cues, after.cues)


def test_a_shared_predicate_is_a_cue(tmp_path):
    text = "## Li/np.h:s/1 吃饭/v:pred\n## Bo/np.h:s/2 吃/v:pred\n## Al/np.h:s/3 走/v:pred\n## ZERO/0.h:s/1 吃/v:pred"
    cues = cues_of_last(zp.read(save(tmp_path / "t.tsv", multicast_text(text))))
    assert cues["same_predicate"].tolist() == cues["referent_had_predicate"].tolist() == [0, 1, 0]
    assert cues["like_predicate"].tolist() == [1, 1, 0]


@pytest.mark.parametrize("features, clashes", [("Number=Plur|Person=3|VerbForm=Fin", [0, 1]), ("VerbForm=Inf", [0, 0])])
def test_agreement_comes_from_the_verb_alone(tmp_path, features, clashes):
    text = f"""1 Ellos PRON 2:nsubj (e1--1)
    2 cantan VERB 0:root Number=Plur|Person=3|VerbForm=Fin

    1 Yo PRON 2:nsubj (e2--1)
    2 canto VERB 0:root Number=Sing|Person=1|VerbForm=Fin

    0.1 _ PRON 1:nsubj (e1--1)
    1 bail VERB 0:root {features}"""
    corpus = zp.read(save(tmp_path / "t.conllu", conllu_text(text)))
    cues = cues_of_last(corpus)
    assert cues["person_clashes"].tolist() == cues["number_clashes"].tolist() == clashes
    assert (zp.listen(corpus, progress=False)["score"].iloc[-1] > 0.8) == any(clashes)
