from bayes_zp.cli.main import app

app(prog_name="bayes-zp")
