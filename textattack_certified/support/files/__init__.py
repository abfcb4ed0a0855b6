"""Reading back our own formats, and the digests that tie them together."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ..errors import InputError

# Part of the name of every working file, so that none of them can be one of the user's.
OWN_MARK = "textattack-certified"


def cache_folder() -> Path:
    """Where downloads, and the files made from them, are kept."""
    if chosen := os.environ.get("TEXTATTACK_CERTIFIED_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME")
    # Importing TextAttack overwrites XDG_CACHE_HOME with TA_CACHE_DIR. The cache must not move.
    if not base or base == os.environ.get("TA_CACHE_DIR"):
        return Path.home() / ".cache" / "textattack-certified"
    return Path(base) / "textattack-certified"


def read_versioned(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """A JSON object that we wrote, if this release can read its format version."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise damaged(path, "it is not JSON") from None
    check_version(content, path, kind, newest)
    return content


def check_version(content: Any, path: Path, kind: str, newest: int) -> None:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(
            f"{path} has no format version: it is damaged, or it is not a {kind} of "
            "textattack-certified. Check the path, or restore the file from a copy."
        )
    if version > newest:
        raise InputError(
            f"{path} has {kind} format {version}, from a later version of textattack-certified; "
            f"this one reads up to format {newest}. Upgrade the package."
        )


def damaged(path: Path | str, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}. Restore it from a copy, or make it again.")


def fingerprint(value: Any) -> str:
    """A short digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """The keys, nested ones included, on which two descriptions of a run disagree."""
    found = []
    for key in sorted(old.keys() | new.keys()):
        before = old.get(key)
        now = new.get(key)
        if isinstance(before, dict) and isinstance(now, dict):
            found += [f"{key}.{inner}" for inner in differences(before, now)]
        elif before != now:
            found.append(key)
    return found
