"""`normalise`."""

from ..data.dataset import checked_text
from ..filter.predictor import MAX_CHARACTERS
from ..threats.evasion.lookalikes import installed_normaliser


def normalise(text: str) -> str:
    """Undo hidden characters. Printable ASCII stays as it is.

    Invisible characters are dropped, backspaces and overrides are carried out, text that is hidden
    in tag characters or variation selectors is spelled out, and look-alikes and styled letters
    become ASCII. Every string of the threat `hidden-characters` gives the same result as the text
    itself, so no such string changes the answer of a deterministic model that reads the result.

    It is for models of text in the Latin script, whose accents it keeps. In any other script, the
    letters that look like Latin ones become those.

    Args:
        text: The text, of at most 16 million characters.

    Example:
        >>> tac.normalise("fr\\u200bее ｐｒｉｚｅx\\b")
        'free prize'
    """
    return installed_normaliser()(checked_text(text, longest=MAX_CHARACTERS))
