"""How annotation tools write a label: Prodigy, doccano, spaCy and Label Studio."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..support.errors import InputError, excerpt
from ..tabular.rows import Table, table_of_items
from ..tabular.workbooks import Unreadable
from .options import ReadOptions

PRODIGY_ANSWERS = {"accept", "reject", "ignore"}
_ROLES = ("system", "developer", "user", "assistant", "human", "gpt")


def only_label(cell: Any) -> Any:
    """The one label in a list, in spaCy's `cats` or in Label Studio's `choices`, or None."""
    if isinstance(cell, str) and cell.startswith('{"choices": ['):  # Label Studio's CSV.
        cell = cell.removeprefix('{"choices": [').removesuffix("]}").strip('"').split('", "')
    if isinstance(cell, Mapping) and "choices" in cell:
        cell = cell["choices"]
    elif isinstance(cell, Mapping):
        if any(value not in (0, 1, None) for value in cell.values()):
            return Unreadable(f"{excerpt(cell)} is no label. Give one class 1, and the others 0.")
        # A lone category is a question, and 0 is as much an answer to it as 1.
        cell = [name for name in cell if cell[name]] if len(cell) > 1 else list(cell.values())
    if not isinstance(cell, list | tuple) and getattr(cell, "ndim", 0) != 1:
        return cell
    if len(cell) > 1:
        return Unreadable(
            f"this text has several labels ({', '.join(map(excerpt, cell[:5]))}), and a classifier "
            "gives one. Keep one, or pass --label-column none."
        )
    return next(iter(cell), None)


def flattened(table: Table, options: ReadOptions) -> Table:
    """Label Studio's tasks as records with a label. A chat is refused, and the rest is kept."""
    header = table.header or ()
    cells = next(table.rows(), (0, []))[1] if table.typed else []
    first = dict(zip(header, cells, strict=False))
    turns = [first, *cells, *(cell[0] for cell in cells if isinstance(cell, list) and cell)]
    roles = [turn.get("role", turn.get("from")) for turn in turns if isinstance(turn, Mapping)]
    names = {"text", *options.column_names}
    if any(role in _ROLES for role in roles) and not any(type(first.get(n)) is str for n in names):
        raise InputError(
            f"{table.name} holds chat transcripts, and which turn is the text or the label is not "
            'known. Write a record for each example, such as {"text": "a fine film", "label": 1}.'
        )
    if not isinstance(first.get("data"), Mapping) or not {"annotations", "predictions"} & {*header}:
        return table

    def tasks() -> Iterator[tuple[Any, dict[str, Any]]]:
        for place, row in table.rows():
            try:
                yield place, _task_record(dict(zip(header, row, strict=True)), options.label_column)
            except (KeyError, TypeError, AttributeError):
                raise InputError(
                    f"{table.where(place)}: this is no Label Studio task. Export the file again."
                ) from None

    flat = table_of_items(table.name, tasks, table.unit)
    return replace(table, rows=flat.rows, header=flat.header)


def _task_record(task: dict[str, Any], question: str | None) -> dict[str, Any]:
    """The task's data, and the label that its annotators agree on. A prediction is no label."""
    kept = [
        annotation
        for annotation in task.get("annotations") or ()
        if not annotation.get("was_cancelled") and annotation.get("last_action") != "rejected"
    ]
    answers: dict[str, dict[Any, None]] = {}
    for annotation in [each for each in kept if each.get("ground_truth")] or kept:
        for result in annotation["result"]:
            value = result.get("value", {})
            chosen = [*value.get("choices", ()), *map("/".join, value.get("taxonomy", ()))]
            chosen += [value["rating"]] if "rating" in value else []
            if chosen and "start" not in value:  # With a start, it is about a part of the text.
                answers.setdefault(result["from_name"], {}).update(dict.fromkeys(chosen))
    if question in answers:
        return task["data"] | {question: list(answers[question])}
    label: Any = list(next(iter(answers.values()), ()))
    if len(answers) > 1:
        label = Unreadable(f"it answers {' and '.join(answers)}. Pick one with --label-column.")
    return task["data"] | {"label": label}
