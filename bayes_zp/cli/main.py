"""The `bayes-zp` command."""

from typing import Any

from bayes_zp.cli import comparison_commands, continuation_command, corpus_commands, fit_commands, run_command
from bayes_zp.cli.support import command, new_app

app = new_app("When do speakers drop a pronoun? Fit, check and compare Rational Speech Acts models.")
PANELS: dict[str, list[Any]] = {
    "Analyses": [run_command.run, *comparison_commands.COMMANDS, continuation_command.continuation],
    "One model": fit_commands.COMMANDS,
    "Corpora": corpus_commands.COMMANDS,
}
for panel, functions in PANELS.items():
    for function in functions:
        app.command(rich_help_panel=panel)(command(function))
