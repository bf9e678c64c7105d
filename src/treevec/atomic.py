"""Writes that either finish or leave the earlier file whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from treevec.errors import TreevecError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yields a draft beside `path`, with the same suffix, that becomes `path` on success."""
    target = Path(path)
    try:
        if target.is_char_device() or target.is_fifo():
            yield target
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(4)}.{target.name[-100:]}")
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TreevecError(
            f"cannot write {os.fspath(path)}: {error.strerror or error}. "
            "Choose a file in a folder that exists, is writable and has room"
        ) from error
