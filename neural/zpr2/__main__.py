from zpr2.cli import app

app(prog_name="zpr2")
