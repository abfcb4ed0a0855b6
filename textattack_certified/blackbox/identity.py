"""Telling classifiers from elsewhere apart, so that their results are never mixed."""

import uuid
import weakref
from collections.abc import Sequence
from typing import Any

import torch

from ..labels import Label
from ..models.base import Classifier
from ..models.weights import weights_fingerprint
from ..support.files import fingerprint

# A random token for each object, by its id. The id alone will not do: Python reuses it once the
# object is freed.
_TOKENS: dict[int, str] = {}
# A pipeline counts its calls in this attribute, which changes none of its answers.
_CALL_COUNTER = "call_count"


class LiveIdentity:
    """What stands in for the fingerprint of a model that is made of the user's Python objects.

    Their code can depend on anything, so no digest identifies them and their runs never resume.
    Within one process, two runs count as one model's only if they were given the very same
    objects, these hold weights, and neither the weights nor the attributes have changed.
    Equal weights alone never make two models one.
    """

    def __init__(self, *objects: Any) -> None:
        parts = list(objects)
        for instance in objects:
            attributes = getattr(instance, "__dict__", {})
            parts += [value for name, value in attributes.items() if name != _CALL_COUNTER]
        self._modules = [part for part in parts if isinstance(part, torch.nn.Module)]
        holds_weights = any(isinstance(part, torch.nn.Module | Classifier) for part in parts)
        if holds_weights and all(map(_token_of, objects)):
            self.token = fingerprint([_state(part) for part in parts])
        else:
            self.token = _new_token()

    def fingerprint(self, labels: Sequence[Label]) -> str:
        """It reads the weights as they are now: training may have gone on since the last run."""
        weights = [(weights_fingerprint(module), module.training) for module in self._modules]
        return fingerprint([self.token, weights, labels])


def _state(value: Any) -> str:
    """A number's or a string's value, and for anything else which object it is."""
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    return _token_of(value) or str(id(value))


def _token_of(instance: Any) -> str | None:
    """None for an object, such as a list, of which Python does not say when it is freed."""
    key = id(instance)
    if key not in _TOKENS:
        try:
            weakref.finalize(instance, _TOKENS.pop, key, None)
        except TypeError:
            return None
        _TOKENS[key] = _new_token()
    return _TOKENS[key]


def _new_token() -> str:
    return uuid.uuid4().hex[:16]
