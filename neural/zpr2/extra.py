"""torch and transformers are optional, so nothing imports them until a command runs."""

from importlib.util import find_spec

from bayes_zp.errors import InputError


def require_neural() -> None:
    if missing := [name for name in ("torch", "transformers", "safetensors", "opencc") if not find_spec(name)]:
        raise InputError(f"ZPR² needs {', '.join(missing)}: pip install 'bayes-zp[neural]'")
