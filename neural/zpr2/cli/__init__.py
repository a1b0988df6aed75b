"""The `zpr2` command."""

from zpr2.cli.commands import app

__all__ = ["app"]
