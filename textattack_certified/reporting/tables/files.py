"""A table as CSV, Markdown or LaTeX, in each of which users' text stays text."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Sequence

from .rows import AnyRow
from .text import TextTable, one_line

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&$~#!]|:(?=//)|^[-+=](?=.)")
_FOOTNOTE_CHARACTERS = 70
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


def as_csv(rows: Sequence[AnyRow]) -> str:
    """Every key of the rows, with shares as fractions. A formula gets an apostrophe in front."""

    def cell(value: object) -> object:
        value = " ".join(value) if isinstance(value, list) else value
        return re.sub("^(?=[-=+@])", "'", one_line(value)) if isinstance(value, str) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(rows[0])
    writer.writerows(map(cell, row.values()) for row in rows)
    return text.getvalue()


def as_markdown(table: TextTable, notes: Sequence[str]) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SYNTAX.sub(lambda match: "\\" + match[0], one_line(text))

    header, *body = ([escaped(cell) for cell in row] for row in (table.titles, *table.body))
    rule = ["---" if number < table.names else "---:" for number in range(len(header))]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
    lines += [f"\n{escaped(note)}" for note in (table.footnote, *notes) if note]
    return "\n".join(lines) + "\n"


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
    spelled = "".join(map(_spelled, unicodedata.normalize("NFC", one_line(text))))
    return spelled.replace("--", "-{}-")


def as_latex(table: TextTable, notes: Sequence[str]) -> str:
    """A `tabular` in plain ASCII that needs no package, with its footnote as its last lines.

    The notes follow it as comments.
    """
    rows = [list(map(_escaped, row)) for row in (table.header, *table.body)]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    layout = "l" * table.names + "r" * (len(table.header) - table.names)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline"]
    if any(table.above):
        cells = []
        for title, width in table.spans:
            spanning = rf"\multicolumn{{{width}}}{{c}}{{{_escaped(title)}}}"
            cells += [spanning] if title else [""] * width
        lines.append(" & ".join(cells) + r" \\")
    lines += [header, r"\hline", *body, r"\hline"]
    # A box without width, so that the footnote does not stretch the last column.
    for part in textwrap.wrap(table.footnote, _FOOTNOTE_CHARACTERS):
        box = rf"\makebox[0pt][l]{{\footnotesize {_escaped(part)}}}"
        lines.append(rf"\multicolumn{{{len(table.header)}}}{{l}}{{{box}}} \\")
    lines += [r"\end{tabular}", *(f"% {_escaped(note)}" for note in notes)]
    return "\n".join(lines)
