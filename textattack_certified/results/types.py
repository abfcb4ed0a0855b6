"""The types of a record's details, `summary.json` and `run.json`.

docs/formats.md describes each key. The modules of `check` import these for the type checker
alone.
"""

from typing import Any, NotRequired, TypedDict

from ..support.label_values import Label
from . import Verdict


class Details(TypedDict, total=False):
    """The evidence in a record. docs/formats.md says which command writes each key."""

    probability: float
    proof: str  # What certified the text: a bound's name, or "no swaps".
    reason: str  # Why the verdict is `unknown`.
    nodes: int
    tree: dict[str, list[Any]]  # The search's proof against each rival class.
    strings: int  # How many strings an exhaustive proof asked the model about.
    safe_swaps: int  # The largest cap proved.
    breaking_swaps: int | None  # The swaps in the counterexample.
    unread_words: int  # How many words lie past the point where the model cuts the text.
    # With several attackers: what was found under each, and the first to break the text.
    threats: dict[str, "AttackerDetails"]
    broken_by: str
    # Smoothing.
    votes: int
    draws: int
    p_lower: float
    threshold: float
    q: float
    needed_radius: float
    radius: float
    unsmoothed_prediction: Label | None  # The base classifier's class for the text itself.
    # Filters.
    passages: list[str]  # What caught the text.
    stretch: int  # The symbol of the text's skeleton at which the proof's stretch starts.
    # Attacks.
    tricks: list[str]  # Each trick that gets the text past by itself.
    used: list[str]  # The tricks that made the counterexample.
    queries: int
    error: str
    outside_threat: str  # How a stock recipe's counterexample leaves the run's threat model.


class AttackerDetails(Details):
    verdict: Verdict | None
    counterexample: str | None


class Accuracies(TypedDict):
    """Clean accuracy is a share of the labelled texts. The other two are shares of all."""

    examples: int
    clean_accuracy: float | None
    certified_accuracy: NotRequired[float]
    attack_accuracy: NotRequired[float]


class AttackerFigures(TypedDict):
    certified_accuracy: float
    verdicts: dict[str, int]


class FilterFigures(TypedDict):
    """Recall is a share of the `texts_to_flag`, and false alarms of the `harmless_texts`."""

    flag: Label
    recall: float | None
    certified_recall: float | None
    false_alarms: float | None
    texts_to_flag: int
    harmless_texts: int
    intervals: dict[str, list[float]]
    attacked_recall: NotRequired[float | None]
    tricks: NotRequired[dict[str, float | None]]


class Figures(Accuracies):
    """What follows from the records alone."""

    labelled: int
    verdicts: dict[str, int]
    classes: dict[str, Accuracies]
    majority_accuracy: float | None
    predictions: dict[str, int]
    errors: NotRequired[int]
    certified_by_cap: NotRequired[dict[str, float]]
    unsmoothed_accuracy: NotRequired[float]
    unread: NotRequired[dict[str, int]]
    threats: NotRequired[dict[str, AttackerFigures]]
    filter: NotRequired[FilterFigures]
    tricks: NotRequired[dict[str, float | None]]


class ModelDescription(TypedDict):
    name: str
    folder: str | None
    kind: str
    fingerprint: str
    labels: list[Label]
    history: NotRequired[list[dict[str, Any]]]
    origin: NotRequired[dict[str, Any] | None]
    hf_folder: NotRequired[str]  # Where the files of `hf:FOLDER` are.
    commit: NotRequired[str]  # Of a model from the Hugging Face Hub.
    identified: NotRequired[bool]  # False for a Python object, which no fingerprint identifies.
    noise: NotRequired[dict[str, Any]]  # Of a model that was smoothed without training.
    # Of a model behind a normaliser or a threshold: the model given, and what was added to it.
    base: NotRequired[dict[str, Any]]
    adapted: NotRequired[dict[str, Any]]


class ThreatDescription(TypedDict):
    table: str
    table_fingerprint: str
    words: str
    max_swaps: int | None
    fingerprint: str
    phrases_left_out: NotRequired[int]
    rules: NotRequired[dict[str, Any]]
    disguise: NotRequired[str]
    change: NotRequired[str]  # In a run over pairs, and only there.
    attackers: NotRequired[list["ThreatDescription"]]


class DataDescription(TypedDict):
    name: str
    columns: NotRequired[dict[str, Any]]
    fingerprint: str
    rows: int
    sample: int | None
    seed: int | None
    shard: str | None


class RunDescription(TypedDict):
    """`run.json`: what reproduces a run, and how long it has taken."""

    format_version: int
    rules_version: int
    command: str
    settings: dict[str, Any]  # Each job has its own keys.
    model: ModelDescription
    threat_model: ThreatDescription
    data: DataDescription
    versions: dict[str, str | None]
    seconds: float


class Summary(RunDescription, Figures):
    """`summary.json`, which a run writes last."""

    coverage: NotRequired[dict[str, dict[str, int]]]
    checksum: NotRequired[str]
