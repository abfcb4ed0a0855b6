"""What the name of a column says about its content. Patterns match a `plain_name`."""

import re
from typing import Any

TEXT = re.compile(
    r"texts?|sentence|review|content|body|comment|message|tweet|document|utterance"
    r"|(review|comment) text"
)
LABEL = re.compile(r"labels?|cats|class|target|sentiment|category|polarity|y")
# These could be the label, and so put a less certain choice in doubt.
LABEL_LIKE = re.compile(
    r"(.* )?(label|class|category|sentiment|rating|stars?|score|grade|topic|intent|emotion|gold)"
    r"( id| index)?"
)
# A row's number or identifier.
INDEX = re.compile(
    r"|#|no\.?|nr\.?|row|(.* )?(id|idx|index|uid|uuid|guid)|unnamed: \d+|index level \d+"
    r"|(text|tweet|review|doc|post|item|user|row|phrase|sentence|q|p)id"
)
# A further part of the model's input, such as the other sentence of a pair.
TEXT_PART = re.compile(
    r"(.* )?(question|answer|premise|hypothesis|query|passage|context|title|headline)\d?"
    r"|(text|sentence) ?(\d|a|b|pair)"
)
# Facts about a row that are no part of the model's input.
METADATA = re.compile(
    r"(.* )?(notes?|remarks?|comments?|source|author|annotator|user|name|location|url|file"
    r"|date|time|timestamp|split|language|lang)|(created|updated)( at)?|label text"
)


def plain_name(cell: Any) -> str:
    """A name in lower case, with single spaces for underscores and other white space."""
    return " ".join(str("" if cell is None else cell).replace("_", " ").casefold().split())


def name_in_words(cell: Any) -> str:
    """A `plain_name` that is also split at hyphens and capitals: `textID` gives `text id`."""
    return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", str(cell)))


def is_text_name(cell: Any) -> bool:
    return TEXT.fullmatch(plain_name(cell)) is not None


def is_known_name(cell: Any) -> bool:
    return is_text_name(cell) or LABEL.fullmatch(plain_name(cell)) is not None
