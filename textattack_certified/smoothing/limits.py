"""What smoothing cannot be certified against."""

from ..support.errors import InputError
from ..threats.evasion.model import refuse_disguise
from ..threats.model import ThreatModel


def refuse_typos(threat: ThreatModel, method: str) -> None:
    """Raise `InputError` for a threat under which `method` would certify next to nothing."""
    refuse_disguise(threat, method)
    if names := [rules.name for rules in threat.typo_rules]:
        raise InputError(
            f"{method} cannot be certified against the typos of {', '.join(names)}: its noise "
            "hides swaps of whole words only. Train a TextCNN (such as eibc-ibp), which corrects "
            "typos, or give a threat of whole words, such as pwws."
        )
