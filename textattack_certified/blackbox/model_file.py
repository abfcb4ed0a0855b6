"""A model that a Python file defines, as for `textattack attack --model-from-file`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..labels import Label
from ..models.base import Classifier
from ..models.methods import external_classifier
from ..support.errors import InputError, excerpt
from ..support.files import fingerprint, sha256
from ..support.user_code import run_file


def is_model_file(source: Any) -> bool:
    """Whether `source` is `FILE.py` or `FILE.py^NAME`."""
    if not isinstance(source, str | os.PathLike) or os.path.isdir(source):
        return False
    name = str(source)
    return not name.startswith("hf:") and name.partition("^")[0].endswith(".py")


class ModelFile:
    """Runs the file. `model` is what it assigns to that name, or to the name after a `^`."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        name, _, variable = str(source).partition("^")
        variable = variable or "model"
        self._source = str(source)
        self._path = Path(name)
        if not self._path.is_file():
            raise InputError(f"There is no file {excerpt(name, 200)}. Check the model's path.")
        defined = run_file(self._path)
        if variable not in defined or isinstance(defined[variable], str | os.PathLike):
            raise InputError(
                f"{name} defines no model called {excerpt(variable)}. Assign a ModelWrapper, a "
                f"pipeline or a function to that name, or give another as {name}^NAME."
            )
        self.model = defined[variable]

    def external(self, labels: Sequence[Label] | None, pairs: bool) -> Classifier:
        """The file's model as one from elsewhere, with an identity so that its runs resume."""
        digest = self._digest()
        classifier = external_classifier(self.model, labels, pairs)
        classifier.name = self._source
        if digest is not None:
            classifier.identify(digest)
        return classifier

    def _digest(self) -> str | None:
        """Of the file, the modules loaded from beside it, and all that the model object holds.

        That includes its weights, and the globals that its code uses. It is None if the object
        cannot be pickled. Take it before the first call, which may fill caches.
        """
        from datasets.fingerprint import Hasher

        folder = self._path.resolve().parent
        files = {self._path.resolve()}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if name != "__main__" and isinstance(file, str) and Path(file).parent == folder:
                files.add(Path(file))
        try:
            return fingerprint([sorted(map(sha256, files)), Hasher.hash(self.model)])
        except Exception:  # Pickling runs the user's code, which may raise anything.
            return None
