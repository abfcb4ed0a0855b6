"""The versions that a result or a model was made with."""

import sys
from importlib.metadata import PackageNotFoundError, version


def versions() -> dict[str, str | None]:
    """Ours and our main libraries', without importing them. None for one that is not installed."""
    found: dict[str, str | None] = {
        "textattack-certified": sys.modules["textattack_certified"].__version__
    }
    for name in ("textattack", "torch", "transformers", "numpy", "numba"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            found[name] = None
    return found
