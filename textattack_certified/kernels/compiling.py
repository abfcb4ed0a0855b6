"""The decorators that compile kernels with numba, and the cache that keeps the machine code.

numba's `cache=True` notices a change only in a kernel's own file. A folder for each version of the
source would mend that, but not these faults of numba 0.68:

- Two processes that save different signatures at once can choose the same file. One signature then
  loads the other's machine code from that day on.
- An empty file, as a power cut leaves, is an `EOFError` at every start, and a full disk ends a run.
- It passes over a folder that it cannot write, and takes `__pycache__`, where code goes stale.

So the cache is ours, though it needs numba's private classes:

- The key covers every kernel module: each file of the package that imports numba or this module.
  A kernel must take its callees, constants and named tuples from such files alone.
- Each compiled signature is one file, which is named for its key, carries a checksum and is put in
  place whole. Processes can therefore share a folder without a lock.
- A file that cannot be read or written costs a compile and nothing else.

The folder is under NUMBA_CACHE_DIR if that is set, and otherwise in the package's cache.
"""

import _signal  # type: ignore[import-not-found]  # `signal`, without its slow conversion to enums.
import hashlib
import os
import pickle
import re
import shutil
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, registry, serialize, sigutils
from numba.core.runtime import rtsys

from ..support.files import cache_folder

# The cache has a folder for each version of the source. Only those used most recently are kept.
KEPT_VERSIONS = 8
_VERSION_NAME = re.compile("[0-9a-f]{32}")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_KERNEL_IMPORT = re.compile(rb"^(import numba|from numba|from [\w.]*\.compiling import)", re.M)
_PACKAGE = Path(__file__).parents[1]

KERNEL_FILES = sorted(
    path
    for path in _PACKAGE.rglob("*.py")
    if path.stem.isidentifier() and _KERNEL_IMPORT.search(path.read_bytes())
)


class _Uninterrupted(registry.CPUDispatcher):
    """A compiled function that holds Ctrl-C back until it has returned to Python.

    numba runs Python code to load a kernel and to wrap its result, and does not expect that code
    to raise. A `KeyboardInterrupt` while it wraps a named tuple is a segmentation fault.
    """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        handler = _signal.getsignal(_signal.SIGINT)
        if not callable(handler) or threading.get_ident() != threading.main_thread().ident:
            return super().__call__(*arguments, **keywords)
        received = []
        _signal.signal(_signal.SIGINT, lambda *how: received.append(how))
        try:
            return super().__call__(*arguments, **keywords)
        finally:
            _signal.signal(_signal.SIGINT, handler)
            if received:
                handler(*received[0])


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit` with our cache. Write `@jit`, or `@jit(nogil=True)` with numba's options."""
    if function is None:
        return partial(jit, **options)
    dispatcher = _Uninterrupted(function, locals={}, targetoptions={"nopython": True, **options})
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """`jit` for a function that allocates nothing. It releases the GIL.

    It also turns off numba's reference counting of arrays, whose atomic instructions can cost more
    than a loop's arithmetic.
    """
    return jit(function, nogil=True, error_model="numpy", _nrt=False)


def _source_version() -> str:
    """A digest of the kernel modules as they are on disk now, and of the compiler."""
    tools = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    digest = hashlib.sha256(repr(tools).encode())
    for path in KERNEL_FILES:
        digest.update(path.relative_to(_PACKAGE).as_posix().encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]


_IMPORTED_VERSION = _source_version()


def _version_folder() -> Path:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR) / "textattack-certified" / _IMPORTED_VERSION
    return cache_folder() / "kernels" / _IMPORTED_VERSION


def _source_has_changed() -> bool:
    """After an edit or an upgrade, a running process may hold modules of two versions."""
    return _source_version() != _IMPORTED_VERSION


def _remove_old_versions(root: Path) -> None:
    versions = [path for path in root.iterdir() if _VERSION_NAME.fullmatch(path.name)]
    versions.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    for folder in versions[KEPT_VERSIONS:]:
        shutil.rmtree(folder, ignore_errors=True)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the file's place too, so one kernel's code is never taken for another's."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + payload).digest()


class _KernelCache(caching.NullCache):
    """One function's compiled signatures. numba calls the two public methods."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled function, or None, which makes numba compile it."""
        rtsys.initialize(context)  # numba's cache also imports all that only compiling needs.
        with suppress(Exception):
            path = self._path(signature, context.codegen())
            content = path.read_bytes()
            checksum = content[:_CHECKSUM_BYTES]
            payload = content[_CHECKSUM_BYTES:]
            if checksum != _checksum(path, payload) or _source_has_changed():
                return None
            with suppress(OSError):
                os.utime(path.parent)  # Marks this version as recently used.
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # RuntimeError is what a user without a home folder gets.
        with suppress(OSError, RuntimeError):
            # Code that holds addresses of this process is of no use to another.
            if compiled.library.has_dynamic_globals or _source_has_changed():
                return
            path = self._path(signature, compiled.codegen)
            if not path.parent.is_dir():
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    _remove_old_versions(path.parent.parent)
            payload = serialize.dumps(compiled._reduce())
            unfinished = path.with_name(f"{uuid.uuid4().hex}.partial")
            try:
                unfinished.write_bytes(_checksum(path, payload) + payload)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        argument_types, _ = sigutils.normalize_signature(signature)
        target = (codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        key = repr((self._name, [str(kind) for kind in argument_types], target))
        short_name = self._name.rpartition(".")[2]
        return _version_folder() / f"{short_name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
