"""TextAttack recipes that stay inside a threat model. Importing this starts TextAttack."""

from ..support.interop import import_textattack

import_textattack()

from .exact import ExactSearch  # noqa: E402
from .within_threat import ExactAttack, GeneticAttack, GreedyAttack  # noqa: E402

__all__ = ["ExactAttack", "ExactSearch", "GeneticAttack", "GreedyAttack"]
