"""What is printed when a command fails."""

import errno

from ..support.errors import InputError, SoundnessError, brief, is_out_of_memory
from . import DEBUG_VARIABLE

_RESUME = "What was saved is safe: run the same command, with the same --out, to go on."


def explain(error: BaseException) -> tuple[int, str]:
    """The exit status and the message for anything that ends a command."""
    cause: BaseException | None = error
    while cause is not None:  # Compiled code wraps a Ctrl-C in other errors.
        if isinstance(cause, KeyboardInterrupt):
            return 1, f"Interrupted. {_RESUME}"
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, InputError):
        return 2, f"Error: {error}"
    if isinstance(error, SoundnessError):
        return 1, f"SOUNDNESS ERROR: {error}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return 1, f"Error: the disk is full ({error.strerror}). Free some space. {_RESUME}"
    if isinstance(error, OSError) and error.filename:
        return 2, f"Error: cannot use {error.filename}: {error.strerror}. Choose another path."
    if isinstance(error, MemoryError) or is_out_of_memory(error):
        return 1, f"Error: out of memory. Use a smaller model or batch. {_RESUME}"
    from ..reporting.gate import GateError  # Last, because it is slow to import.

    if isinstance(error, GateError):
        return 1, f"Failed: {error}"
    return 1, f"Unexpected error, {brief(error)}. Set {DEBUG_VARIABLE}=1 for its traceback."
