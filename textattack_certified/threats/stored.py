"""The threat model that a folder of results, or a model's folder, holds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..support.files import damaged
from .joint import joined
from .model import ThreatModel
from .rules import Rules
from .table import TABLE, SynonymTable


def threat_from_json(content: dict[str, Any], described: Mapping[str, Any]) -> ThreatModel:
    """From a folder's `synonyms.json`, and what `ThreatModel.describe` gave."""
    marks = described["words"] != "textattack"
    if "attackers" not in content:
        return ThreatModel(SynonymTable.from_json(content), described["max_swaps"], marks)
    attackers = []
    for entry in content["attackers"]:
        rules = entry["rules"] and Rules.from_json(entry["rules"])
        table = SynonymTable.from_json(entry["table"])
        attackers.append(ThreatModel(table, entry["max_swaps"], marks, rules))
        if "disguise" in entry:
            from .evasion.model import disguise_from_json  # Other runs need not trust this.

            attackers[-1] = disguise_from_json(entry["disguise"], attackers[-1])
    return joined(attackers)


def read_threat(folder: Path, described: Mapping[str, Any]) -> ThreatModel:
    """From a summary's description and the file beside it, if both match their fingerprints."""
    path = folder / TABLE
    try:
        threat = threat_from_json(json.loads(path.read_bytes()), described)
        if "change" in described:
            threat = threat.on_pairs(described["change"])
        found = threat.describe()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path, "it is missing or cannot be read") from None
    if found["table_fingerprint"] != described.get("table_fingerprint"):
        raise damaged(path, "it is not the table that the summary names")
    # A table may be renamed. A recipe's name is a claim, and so is each attacker's cap.
    claims = ["fingerprint"] if threat.is_table else list(found)
    if any(described.get(key, found[key]) != found[key] for key in claims):
        raise damaged(folder, "its summary's threat model does not match its fingerprint")
    return threat
