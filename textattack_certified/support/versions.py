"""The versions that a result or a model was made with."""

from importlib.metadata import PackageNotFoundError, version

VERSION = "0.1.0"


def versions() -> dict[str, str | None]:
    found: dict[str, str | None] = {"textattack-certified": VERSION}
    for name in ("textattack", "torch", "transformers", "numpy", "numba"):
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            found[name] = None
    return found
