"""How many threads the kernels use."""

import os
import sys
from functools import cache

import numba

# Below this many multiplications, waking a second thread costs more than it saves.
_WORTH_SHARING = 2_000_000


@cache
def _available() -> int:
    # numba and torch may share one OpenMP runtime, whose thread count numba resets as it starts.
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else None
    count = numba.get_num_threads()
    if torch:
        torch.set_num_threads(before)
    return count


def workers(multiplications: int) -> int:
    """Threads for one kernel call: torch's number if it is loaded, else OMP_NUM_THREADS or all."""
    available = _available()
    if multiplications < _WORTH_SHARING:
        return 1
    if torch := sys.modules.get("torch"):
        return min(available, torch.get_num_threads())
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(asked)) if asked.isdigit() and int(asked) else available
