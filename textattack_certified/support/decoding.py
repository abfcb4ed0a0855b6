"""Opening a user's text file, whatever its compression and encoding."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from .console import note
from .errors import InputError, brief
from .limits import MAX_LINE_CHARACTERS

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BLOCK = 1 << 20
_COMMON_CODE_PAGES = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949"]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, unpacked if it is gzipped or a zip archive of one file."""
    try:
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            magic = file.read(4)
            file.seek(0)
            if magic[:2] == b"\x1f\x8b":
                file = cast(IO[bytes], stack.enter_context(gzip.open(file)))
            elif magic == b"PK\x03\x04" and path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(_only_member(archive, path)))
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give a readable file.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({brief(error)}). Copy or fetch it again.") from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it and name the one to read.")
    return names[0]


def detect_encoding(path: Path) -> str:
    """UTF-8 if the whole file is; else what its byte-order mark or its bytes suggest."""
    with open_bytes(path) as file:
        block = file.read(_BLOCK)
        for mark, encoding in _BYTE_ORDER_MARKS:
            if block.startswith(mark):
                return encoding
        if block.count(0) > len(block) / 20:
            return "utf-16-le" if block[1::2].count(0) > block[::2].count(0) else "utf-16-be"
        decoder = codecs.getincrementaldecoder("utf-8")()
        try:
            while block:
                decoder.decode(block)
                following = file.read(_BLOCK)
                if not following:
                    decoder.decode(b"", final=True)
                block = following
        except UnicodeDecodeError:
            encoding = _legacy_encoding(block, path)
            note(f"{path} is not UTF-8; reading it as {encoding}.")
            return encoding
    return "utf-8"


def _legacy_encoding(block: bytes, path: Path) -> str:
    """Accents among ASCII letters mean Windows-1252, which detectors misjudge in short files."""
    foreign = [line for line in block.splitlines() if not line.isascii()]
    valid = sum(line.decode("utf-8", "ignore").encode() == line for line in foreign)
    if valid > len(foreign) / 2:
        return "utf-8"  # A few stray bytes in a UTF-8 file: reading will name their line.
    sample = b"\n".join(foreign)
    high = sum(byte > 127 for byte in sample)
    paired = sum(a > 127 and b > 127 for a, b in zip(sample, sample[1:], strict=False))
    if paired < high / 2:
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=[*_COMMON_CODE_PAGES, "cp1252"]).best()
    if best is None:
        raise InputError(f"Cannot tell the encoding of {path}. Save it as UTF-8 text.")
    return best.encoding


def read_lines(path: Path, encoding: str | None = None, *, pieces: bool = False) -> Iterator[str]:
    """Lines with their endings. Only CR, LF and CRLF end a line: U+0085 and U+2028 do not.

    With `pieces`, a long line comes in parts, and there is no limit on its length.
    """
    encoding = encoding or detect_encoding(path)
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
        number = 0
        try:
            while line := text.readline(_BLOCK if pieces else MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {number}: the line is longer than the limit of "
                        f"{MAX_LINE_CHARACTERS:,} characters. Put one record on each line."
                    )
                if not line.isascii():
                    line.encode()  # Fails on the stand-ins for bytes that did not decode.
                if "\0" in line:
                    raise UnicodeError
                yield line
        except UnicodeError:
            raise InputError(
                f"{path}, line {max(number, 1)}: this is not {encoding} text. "
                "Save the file as UTF-8 text."
            ) from None
