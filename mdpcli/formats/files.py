"""Reading and writing whole files."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from mdpcli.errors import InputError

MOST_TEXT_BYTES = 1 << 30
NOT_UTF8 = "the file is not UTF-8 text; save it again with the UTF-8 encoding"
_BLOCK = 1 << 20


@contextmanager
def explained(path: str | Path, doing: str) -> Iterator[None]:
    """Turn the system's refusal into a message about `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot {doing}: {error.strerror or error}", file=str(path)) from None


def _opened(path: str | Path) -> BinaryIO:
    """A file, or stdin for `-`."""
    if "\0" in str(path):
        raise InputError("a file name cannot hold a NUL character")
    return open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else open(path, "rb")


def read_bytes(path: str | Path, most_bytes: int = MOST_TEXT_BYTES) -> bytes:
    blocks: list[bytes] = []
    with explained(path, "read the file"), _opened(path) as file:
        # In blocks, since a pipe has no size to check beforehand.
        size, total = os.fstat(file.fileno()).st_size, 0
        while max(size, total) <= most_bytes and (block := file.read(_BLOCK)):
            blocks.append(block)
            total += len(block)
    if max(size, total) > most_bytes:
        raise InputError(f"the file is past the limit of {most_bytes:,} bytes", file=str(path))
    return b"".join(blocks)


def read_text(path: str | Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    """The text of a UTF-8 file, or of stdin for `-`."""
    try:
        return read_bytes(path, most_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(NOT_UTF8, line, str(path)) from None


@contextmanager
def text_lines(path: str | Path) -> Iterator[Iterator[str]]:
    """The lines of a UTF-8 file of any length, with their endings."""
    with explained(path, "read the file"), _opened(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        try:
            # No record is this long, and an endless line must not fill the memory.
            yield iter(partial(text.readline, _BLOCK), "")
        except UnicodeDecodeError:
            raise InputError(NOT_UTF8, file=str(path)) from None


@contextmanager
def writing(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    with explained(path, "write the file"):
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # Such as /dev/stdout, which cannot be replaced.
                yield device
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.part")
        try:
            with draft.open("wb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_all(contents: Mapping[str, bytes]) -> None:
    """Write several files, and put none in place unless all could be written."""
    with ExitStack() as drafts:
        for path, data in contents.items():
            file = drafts.enter_context(writing(path))
            file.write(data)
            file.flush()
