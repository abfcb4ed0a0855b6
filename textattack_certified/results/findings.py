"""What a gate or `check` found, in a small file beside the results, for a report to show."""

import json
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from ..support.files import OWN_MARK, sha256
from . import RECORDS
from .summary import read_summary


def _about(folder: Path) -> list[Any]:
    return [sha256(folder / RECORDS), read_summary(folder).get("checksum")]


def save_finding(folder: Path, kind: str, **found: Any) -> None:
    """Results that cannot be written to go without."""
    with suppress(OSError):
        content = found | {"date": date.today().isoformat(), "about": _about(folder)}
        (folder / f"{kind}.{OWN_MARK}.json").write_text(json.dumps(content))


def read_finding(folder: Path, kind: str) -> dict[str, Any] | None:
    """None unless there is one about the records as they are now."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads((folder / f"{kind}.{OWN_MARK}.json").read_bytes())
        return content if content["about"] == _about(folder) else None
    return None
