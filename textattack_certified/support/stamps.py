"""Text files that users may edit. Once edited, such a file is theirs, and is never replaced."""

import hashlib
from pathlib import Path

from .files import OWN_MARK

_COMMENTS = ("# {}", "<!-- {} -->")
_COLUMN = b'"checksum"'


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _with_comment(content: bytes, comment: str) -> bytes:
    stamp = f"Written by {OWN_MARK}, checksum {_checksum(content)}"
    return content + f"{comment.format(stamp)}\n".encode()


def _with_column(lines: list[bytes]) -> bytes:
    checksum = _checksum(b"\n".join(lines))
    cells = [_COLUMN] + [f'"{checksum}"'.encode()] * (len(lines) - 1)
    return b"".join(b"%s,%s\n" % pair for pair in zip(lines, cells, strict=True))


def _encoded(text: str) -> bytes:
    return text.replace("\r\n", "\n").encode(errors="backslashreplace")


def _read(path: Path) -> bytes:
    """Git and editors change line ends, and add or remove the last. That is no edit."""
    return path.read_bytes().replace(b"\r\n", b"\n").rstrip(b"\n") + b"\n"


def stamped(text: str, comment: str) -> bytes:
    """`text` and a last line that vouches for it. `comment` is its format, such as `# {}`."""
    return _with_comment(_encoded(f"{text}\n"), comment)


def stamped_csv(text: str) -> bytes:
    """CSV has no comments, so a last column vouches for it. No cell may hold a line break."""
    return _with_column(_encoded(text).splitlines())


def is_unedited(path: Path, *comments: str) -> bool:
    """Whether the file is as `stamped` made it with one of these comments."""
    whole = _read(path)
    content = whole[: whole.rfind(b"\n", 0, -1) + 1]
    return any(whole == _with_comment(content, comment) for comment in comments)


def is_unedited_csv(path: Path) -> bool:
    """Whether the file is as `stamped_csv` made it."""
    whole = _read(path)
    return whole == _with_column([line.rpartition(b",")[0] for line in whole.splitlines()])


def may_replace(path: Path) -> bool:
    """Whether nothing is there, or a Python or Markdown file from `stamped` that is unedited."""
    if not path.is_file():
        return not path.exists() and not path.is_symlink()
    return is_unedited(path, *_COMMENTS)
