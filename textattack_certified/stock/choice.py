"""Which threat a command works under: the one named, a table, or the model's own."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..data.dataset import Dataset
from ..support.console import note
from ..support.errors import InputError
from ..synonyms.sources import load_table
from ..synonyms.transformations import WordSource
from ..threats.model import ThreatModel
from ..threats.table import SynonymTable
from .named import has_text_file, load_threat, with_installed_stop_words

DEFAULT_TABLE = "textattack"


class Transformation(Protocol):
    """A `textattack.transformations.Transformation`. Importing that class takes seconds."""

    @property
    def deterministic(self) -> bool: ...


class Attack(Protocol):
    """A `textattack.Attack`."""

    transformation: Transformation


class HeldThreat(Protocol):
    """What the public function `threat` returns."""

    threat_model: ThreatModel


TableSource = str | os.PathLike[str] | Mapping[str, Iterable[str]] | Transformation | SynonymTable
AttackerSource = TableSource | Attack | HeldThreat | ThreatModel
ThreatSource = AttackerSource | Sequence[AttackerSource]


@dataclass(frozen=True)
class ThreatChoice:
    """The keywords of `certify` that say what may change."""

    threat: ThreatSource | None = None
    synonyms: TableSource | None = None
    max_swaps: int | None = None
    table_format: str | None = None
    skip_phrases: bool = False
    encoding: str | None = None
    change: str | None = None

    def __post_init__(self) -> None:
        if self.synonyms is not None and self.threat is not None:
            raise InputError(
                "--threat and --synonyms both say what may change. Leave out --synonyms: --threat "
                "takes tables too, as in --threat pwws,jia2019."
            )

    @property
    def is_given(self) -> bool:
        return self.threat is not None or self.synonyms is not None

    def check_encoding(self, datasets: Iterable[Dataset] = ()) -> None:
        """It is for whichever of the data and the tables is a text file, and one must be."""
        if self.encoding is None or any(dataset.reads_text for dataset in datasets):
            return
        if not has_text_file([self.threat, self.synonyms]):
            raise InputError(
                "--encoding is for a text file, and neither the data nor a table is one. "
                "Leave it out."
            )

    def resolve(
        self,
        own: ThreatModel | None = None,
        words: WordSource | None = None,
        default: ThreatSource = DEFAULT_TABLE,
    ) -> ThreatModel:
        """The threat model that the keywords stand for.

        Args:
            own: The threat that a model of ours was trained for. It applies if no other is given,
                and any other keeps its way of splitting words.
            words: Gives the spellings to ask a transformation about.
            default: What applies if there is no `own` either.
        """
        chosen = self._chosen(own, words, default)
        if self.max_swaps is not None and chosen.max_swaps != self.max_swaps:
            cap = chosen.max_swaps
            note(f"{chosen.name} has its own cap of {cap}, which --max-swaps cannot raise.")
        return with_installed_stop_words(chosen)

    def _chosen(
        self, own: ThreatModel | None, words: WordSource | None, default: ThreatSource
    ) -> ThreatModel:
        if not self.is_given and (self.table_format or self.skip_phrases):
            raise InputError(
                "--table-format and --skip-phrases are for a file. Add --synonyms FILE."
            )
        if own and not self.is_given:
            return own.capped(self.max_swaps)
        layout: dict[str, Any] = {
            "table_format": self.table_format,
            "skip_phrases": self.skip_phrases,
            "encoding": self.encoding,
        }
        if self.synonyms is not None:
            table = load_table(self.synonyms, words, **layout)
            return (
                own.varied(table, self.max_swaps) if own else ThreatModel.of(table, self.max_swaps)
            )
        source = default if self.threat is None else self.threat
        return load_threat(source, words, self.max_swaps, own, **layout)
