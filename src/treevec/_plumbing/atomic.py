"""Writes that either finish or leave the earlier file whole.

A draft lies beside its target under a name made from the target's, and is locked while it is
written. The lock dies with its process, so the next write to that target knows a draft that a
kill left behind, and clears it.
"""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from treevec.errors import TreevecError

if sys.platform != "win32":
    import fcntl

FilePath = str | os.PathLike[str]

_MOST_LINKS = 40


def as_file_path(path: object) -> Path:
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(name, str) or not name or "\0" in name:
        shown = repr(name) if name is not None else type(path).__name__
        raise TreevecError(f"expected a path, not {shown}: give the name of a file")
    if name.partition("://")[0].isalnum() and "://" in name and not os.path.lexists(name):
        problem = f"{name} is a URL, and treevec opens only files on this machine"
        raise TreevecError(f"{problem}: download or mount it, and give its path")
    return Path(name)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yields a draft, with the same suffix, that becomes `path` on success."""
    target = as_file_path(path)
    with _explaining(path, "a file in a folder"):
        if target.is_char_device() or target.is_fifo():
            yield target
        elif (descriptor := _descriptor(target)) is not None:
            with TemporaryDirectory() as folder:
                yield (draft := Path(folder, target.name))
                with draft.open("rb") as written, os.fdopen(os.dup(descriptor), "wb") as stream:
                    shutil.copyfileobj(written, stream)
        else:
            target = Path(os.path.realpath(target))
            mode = 0o600 if target.exists() else 0o666  # the target may be private
            with _draft(target, lambda draft: draft.touch(mode, exist_ok=False)) as draft:
                yield draft
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
                if target.is_file():
                    shutil.copymode(target, draft)


@contextmanager
def new_folder(path: FilePath, *, shared: bool = False) -> Iterator[Path]:
    """Yields a draft that becomes the folder on success. No folder with files in it is replaced.

    A `shared` draft is open to whoever may write where the folder goes, such as Dask's workers.
    """
    folder = Path(os.path.realpath(as_file_path(path)))
    with _explaining(path, "a place"):
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise TreevecError(f"{path} exists and is not empty: remove it, or give a new folder")
        with _draft(folder, Path.mkdir) as draft:
            mode = stat.S_IMODE((folder if folder.exists() else draft).stat().st_mode)
            wider = shared and not folder.exists()
            draft.chmod(mode | stat.S_IMODE(folder.parent.stat().st_mode) if wider else mode)
            yield draft
            draft.chmod(mode)


@contextmanager
def _explaining(path: FilePath, place: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = f"cannot write {os.fspath(path)}: {error.strerror or error}"
        remedy = f"Choose {place} that exists, is writable and has room"
        raise TreevecError(f"{problem}. {remedy}") from error


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for, which the shell may append to."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _draft(target: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    """Yields a new, locked draft, and puts it in the target's place or else removes it."""
    tail = os.fsdecode(os.fsencode(target.name)[-200:])
    for number in count():
        draft = target.with_name(f".draft-{number}.{tail}")
        _clear_if_abandoned(draft)
        try:
            create(draft)
        except FileExistsError:
            continue
        with _locking(draft) as locked:
            if locked is False:
                continue  # another writer took it for abandoned, just before it was locked
            try:
                yield draft
                draft.replace(target)
            except BaseException:
                _remove(draft)
                raise
        while _clear_if_abandoned(target.with_name(f".draft-{(number := number + 1)}.{tail}")):
            pass
        return


def _clear_if_abandoned(draft: Path) -> bool:
    with suppress(OSError), _locking(draft) as locked:
        if locked:
            _remove(draft)
        return bool(locked)
    return False


@contextmanager
def _locking(draft: Path) -> Iterator[bool | None]:
    """Yields whether the draft is there and now ours, or None where files cannot be locked."""
    if sys.platform == "win32":
        yield None
        return
    descriptor, locked = None, None
    try:
        try:
            descriptor = os.open(draft, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = os.path.samestat(os.fstat(descriptor), draft.lstat())
        except OSError as error:
            locked = False if isinstance(error, BlockingIOError | FileNotFoundError) else None
        yield locked
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _remove(draft: Path) -> None:
    """Never fails, so as not to hide the error that led here."""
    with suppress(OSError):
        if draft.is_dir():
            # Under another name, workers that are still running can add nothing to it.
            aside = draft.rename(draft.with_name(f".{os.getpid()}{draft.name}"))
            shutil.rmtree(aside, ignore_errors=True)
        else:
            draft.unlink()
