"""The `bayes-zp` command."""

from bayes_zp.cli import corpus_commands
from bayes_zp.cli.support import command, new_app

app = new_app("When do speakers drop a pronoun? Fit, check and compare Rational Speech Acts models.")
app.callback()(lambda: None)
for function in corpus_commands.COMMANDS:
    app.command()(command(function))
