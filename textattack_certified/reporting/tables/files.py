"""A grid as a LaTeX `tabular`. It is plain ASCII, and compiles without any package."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

from .text import Grid, flat

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_SPELLINGS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # After a line break these would be read as its options.
    **{character: "{" + character + "}" for character in "[]*"},
    **{
        chr(ord("\N{GREEK SMALL LETTER ALPHA}") + number): f"$\\{name}$" if name != "o" else "o"
        for number, name in enumerate(_GREEK.split(" "))
    },
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
# Combining marks, and the commands that put them on a letter.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True)
)


def _spelled(character: str) -> str:
    """A character that plain LaTeX has no glyph for is given by its code point."""
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def _escaped(text: str) -> str:
    spelled = "".join(map(_spelled, unicodedata.normalize("NFC", flat(text))))
    return spelled.replace("--", "-{}-")


def as_latex(table: Grid, notes: Sequence[str]) -> str:
    """For `\\input` inside a `table`. The footnote and the notes follow it as comments."""
    rows = [list(map(_escaped, row)) for row in (table.header, *table.body)]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    layout = "l" * table.names + "r" * (len(table.header) - table.names)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline"]
    if any(table.above):
        cells = []
        for title, columns in groupby(table.above):
            width = len(list(columns))
            spanning = rf"\multicolumn{{{width}}}{{c}}{{{_escaped(title)}}}"
            cells += [spanning] if title else [""] * width
        lines.append(" & ".join(cells) + r" \\")
    lines += [header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    lines += [f"% {_escaped(note)}" for note in (table.footnote, *notes) if note]
    return "\n".join(lines)
