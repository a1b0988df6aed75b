"""How often the cues listener finds a true zero's referent, in each language of each corpus.

python benchmarks/cues.py multicast corefud/es_ancora
"""

import sys
from dataclasses import replace

import pandas as pd

import bayes_zp as zp
from bayes_zp.cues.listening import CrossFitter, referent_scores

PLAIN = ["id", "document", "sentence", "position", "referent", "form", "role", "choice"]

rows = {}
for corpus in map(zp.read, sys.argv[1:]):
    zeros, cues = corpus.choices.query("form == 'zero'")[["id", "language"]], CrossFitter(corpus, "cues", 0)
    tables = {
        "cues": cues.table(),
        "literal": CrossFitter(corpus, "literal", 0).table(),
        "plain table": CrossFitter(zp.read(corpus.mentions[[*PLAIN, "language"]]), "cues", 0).table(),
    }
    for language, ids in zeros.groupby("language"):
        # With all of a language's documents hidden, there is nothing to adapt to.
        own = replace(corpus, mentions=corpus.mentions[corpus.mentions["language"] == language])
        found = tables | {"not adapted": CrossFitter(own, "cues", 0).table(set(own.choices["document"]))}
        scores = {name: referent_scores(ids.merge(table), 0) for name, table in found.items()}
        rows[language] = {"zeros": len(ids), "previous subject": f"{scores['cues']['baseline']:.1f}%"}
        rows[language] |= {name: "{accuracy:.1f}%, {log_loss:.3f}".format(**each) for name, each in scores.items()}
print(pd.DataFrame(rows).T.to_string())
