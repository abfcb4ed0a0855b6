"""The errors that users see."""

import difflib
from collections.abc import Iterable

from .keywords import for_caller


class InputError(ValueError):
    """Something that you gave cannot be used: a file, a model, a folder or an option.

    The message names the cause and the remedy, and none of your files has been changed. The
    command line prints it and exits with status 2.

    Example:
        >>> try:
        ...     tac.certify("runs/demo/model", ["A good film"], sample=0)
        ... except tac.InputError as error:
        ...     print(error)
        sample= needs a whole number, 1 or more, and not 0.
    """

    def __str__(self) -> str:
        return for_caller(super().__str__())


class SoundnessError(RuntimeError):
    """Results claim something that is not so, and must not be trusted.

    `Report` raises it when an attack broke a certified text from inside the threat model, and
    `check` when a record or a summary does not hold. The message names the text or the record.
    The command line prints it and exits with status 1.

    Example:
        >>> from pathlib import Path
        >>> results = tac.certify("runs/demo/model", [("A good film", "positive")])
        >>> _ = Path("forged.csv").write_text(
        ...     "original_text,perturbed_text,original_output,ground_truth_output,result_type\\n"
        ...     "A [[good]] film,A [[fine]] film,1,1,Successful\\n"
        ... )
        >>> try:
        ...     tac.Report(results, "forged.csv")
        ... except tac.SoundnessError as error:
        ...     print("broke 1 certified" in str(error))
        True
    """


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a misspelt one."""
    match = difflib.get_close_matches(name, sorted(valid), n=1, cutoff=0.0)
    return f"The nearest valid name is '{match[0]}'." if match else ""


def brief(error: BaseException) -> str:
    """Another library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__


def excerpt(value: object, limit: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return f"'{text}'" if len(text) <= limit else f"'{text[:limit]}...'"


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for CUDA's allocator. For cuBLAS, Apple's GPUs and the CPU it has words."""
    signs = ("OutOfMemoryError", "out of memory", "_ALLOC_FAILED", "can't allocate memory")
    return isinstance(error, RuntimeError) and any(sign in repr(error) for sign in signs)
