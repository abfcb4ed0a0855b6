"""The array type that the numerical code passes around."""

from typing import Any

import numpy.typing as npt

Array = npt.NDArray[Any]
