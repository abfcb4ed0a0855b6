"""synonyms."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..support.errors import InputError
from . import options as o

if TYPE_CHECKING:
    from ..threats.table import SynonymTable


@o.taking("sample seed text_column table_format skip_phrases encoding")
def synonyms(
    source: Annotated[
        str,
        Argument(
            metavar="SYN",
            help=f"{o.TABLES} Or a threat such as pwws, a model's folder, or safer with --data.",
        ),
    ],
    word: Annotated[str | None, Option(help="Show what this word may become.")] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write .json, .tsv or .csv.")
    ] = None,
    mutual_top: Annotated[
        int | None, Option(metavar="K", help="Keep pairs that are among each other's first K.")
    ] = None,
    data: Annotated[
        str | None, Option(metavar="SRC", help="The texts whose words safer or a .py file is for.")
    ] = None,
    vectors: Annotated[
        str | None,
        Option(metavar="FILE", help="For safer: counter-fitted vectors. [default: TextAttack's]"),
    ] = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Inspect a threat, or inspect, derive or export a synonym table."""
    from ..data.dataset import Dataset
    from ..data.selection import Selection
    from ..labels import Labels
    from ..stock.choice import ThreatChoice
    from ..synonyms import graph
    from ..synonyms.files import export_table
    from ..synonyms.transformations import spellings
    from ..threats.model import ThreatModel
    from . import display
    from .threats import show_threat, show_word

    sample, seed, text_column = map(options.pop, ("sample", "seed", "text_column"))
    choice = ThreatChoice(source, **options)
    if data is None and (sample is not None or seed or text_column):
        raise InputError("--sample, --seed and --text-column are for --data. Leave them out.")
    dataset = None
    if data is not None:
        dataset = Dataset(data, text_column, "none", encoding=choice.encoding)
    choice.check_encoding([dataset] if dataset else [])

    @cache
    def words() -> set[str]:
        texts = Selection(dataset, Labels([]), sample, seed).texts() if dataset else ()
        return spellings(texts) | ({word} if word else set())

    if source == "safer":
        if data is None:
            raise InputError("SAFER's table is made for a corpus. Give its texts with --data.")
        if choice.table_format or choice.skip_phrases:
            raise InputError("--table-format and --skip-phrases are for a file. Leave them out.")
        table = _safer({w.lower() for w in words()}, vectors)
    elif vectors is not None:
        raise InputError("--vectors is only for making SAFER's table: synonyms safer --data SRC.")
    else:
        threat = choice.resolve(words=words if word or dataset else None)
        if dataset and not words.cache_info().misses:
            raise InputError(f"{threat.name} does not depend on any texts. Leave out --data.")
        if not threat.is_table:
            if export is not None or mutual_top is not None:
                raise InputError(
                    f"--export and --mutual-top are for one synonym table, and {threat.name} is "
                    "more than that. Leave them out, and give a word with --word."
                )
            return show_word(threat, word, as_json) if word else show_threat(threat, as_json)
        table = threat.table
    if mutual_top is not None:
        table = graph.mutual_top(table, mutual_top)
    if export is not None:
        export_table(table, export)

    if word:
        return show_word(ThreatModel.of(table), word, as_json)
    found = graph.statistics(table)
    if table.phrases_left_out:
        found["phrases_left_out"] = table.phrases_left_out
    if as_json:
        display.json_of(found)
    else:
        for key, value in found.items():
            shown = f"{value:,}" if type(value) is int else value
            display.line(f"{key.replace('_', ' '):22} {shown}")


def _safer(corpus: set[str], vectors: str | None) -> "SynonymTable":
    import numpy as np

    from ..synonyms.graph import safer_table
    from ..synonyms.sources import counter_fitted_embedding
    from ..synonyms.vectors import load_vectors

    if vectors is not None:
        return safer_table(*load_vectors(vectors, corpus))
    embedding = counter_fitted_embedding()
    known = sorted(word for word in corpus if embedding[word] is not None)
    return safer_table(known, np.array([embedding[word] for word in known]))
