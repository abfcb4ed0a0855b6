"""The lines of a user's text file. Unicode is read as it is, and a code page has to be named."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError, excerpt
from .limits import MAX_LINE_CHARACTERS
from .unpacking import open_bytes

_PIECE_CHARACTERS = 1 << 20
# With rarer code pages to choose from as well, chardet misjudges more short files.
_USUAL = (
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 iso8859-2 koi8-r mac-roman "
    "cp932 euc-jp gb18030 big5 cp949 utf-16-le utf-16-be"
).split()
_BAD_BYTE = re.compile("[\udc80-\udcff]")
# Every Latin code page of Windows and of ISO has ä, é, ö and ü at these bytes.
_SHARED_LETTERS = re.compile("(?<=[a-z])[\udce4\udce9\udcf6\udcfc]+")
# Two bytes can be UTF-8 by chance. Mac Roman's l’école then has an Armenian letter among Latin
# ones, and cp1251's Её is a lone Ÿ.
_CHANCE = re.compile(r"(?<=[A-Za-z])[\u0370-\u07ff]|\b[\u0100-\u07ff]\b")
# UTF-16 and ISO-2022-JP can pass for ASCII but for these.
_NOT_ASCII_TEXT = re.compile(r"\0|\x1b\$[B@)]")
# Python's surrogateescape gives up on some bad UTF-16, and the line would then be unknown.
codecs.register_error("mark-bad-bytes", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def checked_encoding(name: str) -> str:
    """An encoding that the user named, if Python knows it."""
    try:
        _decoded(b"a", name)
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
    text = _lines_beyond_ascii(path)
    content = text.encode(errors="surrogateescape")
    if not _NOT_ASCII_TEXT.search(text) and _is_utf8(text):
        if given and not text.isascii() and _may_be_chance(text, given):
            raise InputError(
                f"{path} can be read as UTF-8, with {_word(content, 'utf-8')}, and as {given}, "
                f"with {_word(content, given)}. Save each file as UTF-8, and leave out --encoding."
            )
        return "utf-8"
    if given:  # Python's utf-16 needs a byte-order mark, and Windows writes the low byte first.
        name = codecs.lookup(given).name
        return f"{name}-le" if name in ("utf-16", "utf-32") else given
    if not _BAD_BYTE.search(text):
        return "utf-8"  # Reading it names the line of a NUL.
    if not strict and len(text) < _PIECE_CHARACTERS and _SHARED_LETTERS.sub("", text).isascii():
        return "cp1252"

    import chardet

    likeliest = chardet.detect(content, compat_names=False, include_encodings=_USUAL)["encoding"]
    if likeliest is None:
        raise InputError(f"{path} is not a text file, or is damaged. Save it as UTF-8 text.")
    option = f"If that is right, give --encoding {likeliest}. If not, give the right one, or s"
    raise InputError(
        f"{path} is not UTF-8. Its likeliest encoding is {likeliest}, in which it has "
        f"{_word(content, likeliest)}. {option if has_option else 'S'}ave the file as UTF-8."
    )


def _lines_beyond_ascii(path: Path) -> str:
    """About a megabyte of them at most, read as UTF-8, with a surrogate for each bad byte."""
    kept = io.StringIO()
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "surrogateescape")
        while kept.tell() < _PIECE_CHARACTERS and (line := text.readline(_PIECE_CHARACTERS)):
            if not line.isascii() or "\0" in line or "\x1b$" in line:
                kept.write(line)
    return kept.getvalue()


def _is_utf8(text: str) -> bool:
    """Whether it has no bad byte, or has so much UTF-8 that a code page would garble it."""
    if not _BAD_BYTE.search(text):
        return True
    text = _CHANCE.sub("", text)
    lines = [line for line in text.split("\n") if not line.isascii()]
    runs = re.findall(r"[^\0-\x7f]{1,8}", text)
    good_lines, good_runs = (sum(not _BAD_BYTE.search(p) for p in ps) for ps in (lines, runs))
    return good_lines >= len(lines) / 10 or good_runs >= len(runs) / 2


def _may_be_chance(text: str, given: str) -> bool:
    """Whether valid UTF-8 may well be in the `given` code page, as Shift-JIS's ﾈｺ is UTF-8's Ⱥ."""
    if given.lower().startswith("utf") or "\udcff" in _decoded(text.encode(errors="ignore"), given):
        return False
    is_east_asian = bool("一".encode(given, "ignore"))
    return re.sub("[\x80-\u07ff]" if is_east_asian else _CHANCE, "", text).isascii()


def _decoded(content: bytes, encoding: str) -> str:
    return content.decode(encoding, "mark-bad-bytes")


def _word(content: bytes, encoding: str) -> str:
    """Of the first words, the one that has most kinds of characters beyond ASCII, quoted."""
    words = re.split(r'[\s,;|"]', _decoded(content, encoding), maxsplit=1000)[:1000]
    return excerpt(max(words, key=lambda word: sum(not c.isascii() for c in set(word))), 30)


def read_lines(path: Path, encoding: str | None = None, *, pieces: bool = False) -> Iterator[str]:
    """Lines with their endings. Only CR, LF and CRLF end a line: U+0085 and U+2028 do not.

    `encoding` is what `detect_encoding` gave. With `pieces`, a long line comes in parts, and there
    is no limit on its length.
    """
    encoding = encoding or detect_encoding(path)
    longest = _PIECE_CHARACTERS if pieces else MAX_LINE_CHARACTERS + 1
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding, errors="mark-bad-bytes", newline="")
        number = 1
        while line := text.readline(longest):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path}, line {number}: the line is longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters. Put one record on each line."
                )
            if "\0" in line:
                raise InputError(
                    f"{path}, line {number}: there is a NUL character, which {encoding} text does "
                    "not have. Remove it or, if the file is UTF-16, give --encoding utf-16-le."
                )
            if (bad := line.find("\udcff")) >= 0:
                raise InputError(
                    f"{path}, line {number}: this is not {encoding} text, after "
                    f"{excerpt(line[:bad][-30:])}. Correct the character there."
                )
            yield line.removeprefix("\ufeff") if number == 1 else line
            number += line.endswith(("\r", "\n"))
