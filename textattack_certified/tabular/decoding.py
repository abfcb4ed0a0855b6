"""The lines of a user's text file. Unicode is read as it is, and a code page has to be named.

chardet only advises on that name. It misjudges many short files, and a synonym table that is read
in the wrong code page swaps nothing, so that every text is certified.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path

from ..support.errors import InputError, excerpt
from ..support.limits import MAX_LINE_CHARACTERS
from .unpacking import COMPRESSED_SUFFIXES, open_bytes

_PIECE_CHARACTERS = 1 << 20
_LINES_SHOWN_TO_CHARDET = 100
# With rarer code pages to choose from as well, chardet misjudges more short files.
_USUAL = (
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 iso8859-2 koi8-r mac-roman "
    "cp932 euc-jp gb18030 big5 cp949 utf-16-le utf-16-be"
).split()
_BAD_BYTE = re.compile("[\udc80-\udcff]")
# UTF-16 and ISO-2022-JP can pass for ASCII but for a NUL or an escape.
_OTHER_ENCODING = re.compile("[\udc80-\udcff\0]|\x1b\\$")
# Every Latin code page of Windows and of ISO has ä, é, ö and ü at these bytes.
_SHARED_LETTERS = re.compile("(?<=[a-z])[\udce4\udce9\udcf6\udcfc]+")
# Python's surrogateescape gives up on some bad UTF-16, and the line would then be unknown.
codecs.register_error("mark-bad-bytes", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


@dataclass(frozen=True)
class TextFile:
    """A file whose encoding is known. `name` is what messages call it."""

    path: Path
    name: str
    encoding: str

    @property
    def suffix(self) -> str:
        """Such as `.csv`, for `a.CSV` and for `a.csv.gz`."""
        is_packed = self.path.suffix.lower() in COMPRESSED_SUFFIXES
        return (Path(self.path.stem) if is_packed else self.path).suffix.lower()

    @property
    def remarks(self) -> list[str]:
        return [] if self.encoding.startswith("utf-8") else [f"The encoding is {self.encoding}."]

    def lines(self, longest: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
        """Lines with their endings. Only CR, LF and CRLF end a line: U+0085 and U+2028 do not."""
        with open_bytes(self.path) as file:
            text = io.TextIOWrapper(file, self.encoding, errors="mark-bad-bytes", newline="")
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(
                        f"{self.path}, line {number}: the line is longer than the limit of "
                        f"{longest:,} characters. Put one record on each line."
                    )
                if "\0" in line:
                    raise InputError(
                        f"{self.path}, line {number}: there is a NUL character, which "
                        f"{self.encoding} text does not have. Remove it or, if the file is UTF-16, "
                        "give --encoding utf-16-le."
                    )
                if (bad := line.find("\udcff")) >= 0:
                    raise InputError(
                        f"{self.path}, line {number}: this is not {self.encoding} text, after "
                        f"{excerpt(line[:bad][-30:])}. Correct the character there."
                    )
                yield line.removeprefix("\ufeff") if number == 1 else line

    def start(self) -> str:
        """The first characters that are not white space. It reads no long line to its end."""
        with open_bytes(self.path) as file:
            text = io.TextIOWrapper(file, self.encoding, errors="replace")
            return text.read(_PIECE_CHARACTERS).removeprefix("\ufeff").lstrip()


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a file that --encoding does not apply to."""
    return TextFile(path, str(path), detect_encoding(path)).lines()


def checked_encoding(name: str) -> str:
    """An encoding that the user named, if Python knows it."""
    try:
        b"a".decode(name, "mark-bad-bytes")
    except (LookupError, ValueError, TypeError):
        raise InputError(
            f"There is no encoding {excerpt(name)}. Give --encoding a name such as utf-8, cp1252, "
            "mac-roman or shift-jis."
        ) from None
    return name


def detect_encoding(
    path: Path, given: str | None = None, *, has_option: bool = False, strict: bool = False
) -> str:
    """The file's own encoding if it is Unicode, or else the `given` one, or else an `InputError`.

    So one --encoding serves whichever of a command's files needs it. `has_option` says that the
    command has that option. Unless `strict`, a file needs none if the code pages agree on it.
    """
    with open_bytes(path) as file:
        marked = json.detect_encoding(file.read(4))  # By a byte-order mark, or by zero bytes.
    if marked != "utf-8" or (given and codecs.lookup(given).name in ("utf-8", "utf-8-sig")):
        return marked
    if _is_utf8(path, has_given=bool(given)):
        return "utf-8"
    if given:  # Python's utf-16 needs a byte-order mark, and Windows writes the low byte first.
        name = codecs.lookup(given).name
        return f"{name}-le" if name in ("utf-16", "utf-32") else given
    if not strict and all(_SHARED_LETTERS.sub("", line).isascii() for line in _as_utf8(path)):
        return "cp1252"
    raise _unknown_code_page(path, has_option)


def _as_utf8(path: Path) -> Iterator[str]:
    """Lines, a long one in parts, with a surrogate for each bad byte."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "surrogateescape")
        yield from iter(lambda: text.readline(_PIECE_CHARACTERS), "")


def _is_utf8(path: Path, has_given: bool) -> bool:
    """A few bad bytes among more good characters are faults in UTF-8, which reading will name."""
    bad_bytes = _OTHER_ENCODING if has_given else _BAD_BYTE
    lines = _as_utf8(path)
    good = bad = 0
    for line in lines if has_given else filterfalse(str.isascii, lines):
        readable = bad_bytes.sub("", line)
        bad += len(line) - len(readable)
        good += len(readable) - len(readable.encode("ascii", "ignore"))
    return not bad or good > bad


def _unknown_code_page(path: Path, has_option: bool) -> InputError:
    import chardet

    lines = ((n, line) for n, line in enumerate(_as_utf8(path), 1) if _BAD_BYTE.search(line))
    numbers, shown = zip(*islice(lines, _LINES_SHOWN_TO_CHARDET), strict=True)
    content = "".join(shown).encode(errors="surrogateescape")
    likeliest = chardet.detect(content, compat_names=False, include_encodings=_USUAL)["encoding"]
    problem = f"{path} is not UTF-8 at line {numbers[0]}."
    if likeliest is None:
        return InputError(f"{problem} It is not a text file, or is damaged. Save it as UTF-8 text.")
    option = f"If that is right, give --encoding {likeliest}. If not, correct that line or s"
    return InputError(
        f"{problem} Its likeliest encoding is {likeliest}, in which it has "
        f"{_word(content, likeliest)}. {option if has_option else 'S'}ave the file as UTF-8."
    )


def _word(content: bytes, encoding: str) -> str:
    """Of the first words, the one that has most kinds of characters beyond ASCII, quoted."""
    text = content.decode(encoding, "mark-bad-bytes")
    words = re.split(r'[\s,;|"]', text, maxsplit=1000)[:1000]
    return excerpt(max(words, key=lambda word: sum(not c.isascii() for c in set(word))), 30)
