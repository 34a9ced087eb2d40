"""Anthropic's memory tool, with each file kept as a fragment. It needs the `anthropic` package."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
    from anthropic.types import beta
except ImportError as error:
    raise ImportError("memcore.anthropic needs Anthropic's SDK; run `pip install --upgrade anthropic`") from error

from ._errors import ConflictError, MemcoreError, NotFoundError
from ._frameworks import AnyStore, blocking, declare_lasting_type, find, in_thread, is_live
from ._types import Fragment

__all__ = ["AsyncMemoryTool", "MemoryTool"]

ROOT = "/memories"
TYPE = "memory_file"
#: A fragment cannot be blank. A blank file has this content, and its white space in the metadata.
BLANK = "(empty file)"
MASKED = (
    " The stored text is not what you sent: secrets were masked or private spans removed."
    " View the file before you edit it again."
)

#: A path is only a key here, but a program that copies the files to a disk might decode or resolve these.
_UNSAFE_IN_PATH = re.compile(r"[\\\x00-\x1f\x7f]|%(2e|2f|5c|25|00)|/\.\.?(/|$)", re.IGNORECASE)
_PRIVATE_TAG = re.compile(r"<\s*(/?)\s*private(?:\s+[^\s<>=]*=[^<>]*|\s*)>", re.IGNORECASE)


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except MemcoreError as error:
        raise ToolError(str(error)) from error


class MemoryTool(BetaAbstractMemoryTool):
    """Keeps Claude's files in the project of a memcore store. A command that fails raises `ToolError`."""

    def __init__(self, store: AnyStore, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._store = blocking(store)

    @_as_tool_errors()
    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _path(command.path)
        file = self._file(path)
        if file is None:
            return self._listing(path)
        lines = _lines(_text(file))
        if not lines:
            return f"{path} is empty."
        bounds = command.view_range or [1, -1]
        if len(bounds) != 2 or not 1 <= bounds[0] <= len(lines) or -1 != bounds[1] < bounds[0]:
            raise ToolError(f"view_range must be [first, last], from 1 to {len(lines)}; a last line of -1 is the end")
        first, last = bounds
        shown = enumerate(lines[first - 1 : None if last == -1 else last], first)
        return f"{path}, with line numbers:\n" + "\n".join(f"{number:6}\t{line}" for number, line in shown)

    @_as_tool_errors()
    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        path = _path(command.path)
        text = _required("file_text", command.file_text)
        self._check_free(path)
        return f"Created {path}." + ("" if _text(self._add(path, text)) == text else MASKED)

    @_as_tool_errors()
    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        old = _required("old_str", command.old_str)

        def replace(text: str) -> str:
            start = text.find(old)
            if start < 0:
                raise ToolError("old_str is not in the file, which may have changed; view it and copy the exact text")
            if text.find(old, start + 1) >= 0:
                raise ToolError("old_str is in the file more than once; include more of the text around it")
            return text.replace(old, command.new_str or "", 1)

        return self._edit(_path(command.path), replace)

    @_as_tool_errors()
    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        new = _required("insert_text", command.insert_text)

        def insert(text: str) -> str:
            lines = _lines(text)
            if not isinstance(command.insert_line, int) or not 0 <= command.insert_line <= len(lines):
                raise ToolError(f"insert_line must be from 0 to {len(lines)}")
            lines.insert(command.insert_line, new.removesuffix("\n"))
            return "\n".join(lines) + "\n"

        return self._edit(_path(command.path), insert)

    @_as_tool_errors()
    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        path = _path(command.path)
        for file in self._files_at(path):
            self._discard(file)
        return f"Deleted {path}."

    @_as_tool_errors()
    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        old = _path(command.old_path)
        new = _path(command.new_path)
        files = self._files_at(old)
        if new.startswith(f"{old}/"):
            raise ToolError(f"{old} cannot be moved into itself")
        self._check_free(new)
        for file in files:
            self._move(file, new + (file.key or "").removeprefix(old))
        return f"Renamed {old} to {new}."

    @_as_tool_errors()
    def clear_all_memory(self) -> str:
        """Deletes every file. The project's other fragments stay."""
        for file in self._files_under(ROOT):
            self._discard(file)
        return f"Deleted every file in {ROOT}."

    def _file(self, path: str) -> Fragment | None:
        fragment = find(self._store, path)
        return fragment if fragment and is_live(fragment) else None

    def _files_under(self, folder: str, limit: int | None = None) -> list[Fragment]:
        return [*self._store.list(key_prefix=f"{folder}/", limit=limit)]

    def _files_at(self, path: str) -> list[Fragment]:
        """The file, or all that the folder holds, for a command that removes them."""
        if path == ROOT:
            raise ToolError(f"{ROOT} itself cannot be deleted or renamed")
        file = self._file(path)
        files = [file] if file else self._files_under(path)
        if not files:
            raise ToolError(f"{path} does not exist")
        return files

    def _listing(self, folder: str) -> str:
        files = self._files_under(folder)
        if not files and folder != ROOT:
            raise ToolError(f"{folder} does not exist")
        sizes = Counter({f"{folder}/": 0})
        for file in files:
            names = (file.key or "").removeprefix(f"{folder}/").split("/")
            for depth in range(min(len(names), 2) + 1):
                entry = "/".join([folder, *names[:depth]]) + ("/" if depth < len(names) else "")
                sizes[entry] += len(_text(file).encode())
        entries = "\n".join(f"{size}\t{entry}" for entry, size in sorted(sizes.items()))
        return f"{folder}, two levels deep, with sizes in bytes:\n{entries}"

    def _check_free(self, path: str) -> None:
        if path == ROOT or self._files_under(path, limit=1):
            raise ToolError(f"{path} already exists, as a folder")
        parent = path
        while (parent := parent.rpartition("/")[0]) != ROOT:
            if self._file(parent):
                raise ToolError(f"{parent} is a file, so it cannot hold {path}")

    def _add(self, path: str, text: str) -> Fragment:
        """Creates a file and returns its first revision. It never replaces one, which could be another agent's."""
        declare_lasting_type(self._store, TYPE)
        old = find(self._store, path)
        if old and not is_live(old):
            self._discard(old)
        content, metadata = _stored_form(text)
        added = self._store.add(content, key=path, type=TYPE, metadata=metadata, on_conflict="keep")
        if added.outcome == "skipped":
            raise ToolError("nothing was stored: the text is all private, or the store's filters forbid it")
        if added.outcome != "created":
            raise ToolError(f"{path} already exists; edit it, or delete it first")
        return min(self._store.history(added.id), key=lambda revision: revision.revision)

    def _write(self, file: Fragment, text: str) -> Fragment:
        """Fails with `ConflictError` if the file has changed since it was read."""
        content, metadata = _stored_form(text)
        kept = {name: value for name, value in file.metadata.items() if name != "blank"}
        return self._store.update(file.id, content, metadata={**kept, **metadata}, expected_revision=file.revision)

    def _edit(self, path: str, change: Callable[[str], str]) -> str:
        # Each conflict means that another writer has finished, so trying again always makes progress.
        while file := self._file(path):
            text = change(_text(file))
            with suppress(ConflictError, NotFoundError):
                return f"Edited {path}." + ("" if _text(self._write(file, text)) == text else MASKED)
        raise ToolError(f"{path} does not exist, or is a folder")

    def _move(self, file: Fragment, path: str) -> None:
        """A key cannot change, so this copies first: a crash leaves both files, and never neither."""
        copy = self._add(path, _text(file))
        while True:
            try:
                # `delete` takes no revision. Closing the original does, and ends the edits to it.
                self._store.update(file.id, status="done", expected_revision=file.revision)
                break
            except NotFoundError:
                return
            except ConflictError:
                file = self._store.get(file.id, touch=False)
                copy = self._write(copy, _text(file))
        self._discard(file)

    def _discard(self, file: Fragment) -> None:
        with suppress(NotFoundError):
            self._store.delete(file.id)


class AsyncMemoryTool(BetaAsyncAbstractMemoryTool):
    """`MemoryTool` for `AsyncAnthropic`. Each command runs on a thread."""

    def __init__(self, store: AnyStore, *, cache_control: beta.BetaCacheControlEphemeralParam | None = None) -> None:
        super().__init__(cache_control=cache_control)
        self._store = store

    async def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).view(command))

    async def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).create(command))

    async def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).str_replace(command))

    async def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).insert(command))

    async def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).delete(command))

    async def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return await in_thread(self._store, lambda store: MemoryTool(store).rename(command))

    async def clear_all_memory(self) -> str:
        """Deletes every file. The project's other fragments stay."""
        return await in_thread(self._store, lambda store: MemoryTool(store).clear_all_memory())


def _required(name: str, value: object) -> str:
    # The SDK builds a command from the model's input without validating it.
    if not isinstance(value, str):
        raise ToolError(f"{name} is missing or is not a text")
    return value


def _path(given: object) -> str:
    """The path without doubled or trailing slashes, which is the file's key."""
    path = _required("the path", given)
    if not f"{path}/".startswith(f"{ROOT}/") or _UNSAFE_IN_PATH.search(path):
        raise ToolError(f"a path must be in {ROOT}, without `.`, `..`, backslashes or escapes such as %2e")
    return re.sub("/+", "/", path).rstrip("/")


def _lines(text: str) -> list[str]:
    # `splitlines` also splits at form feeds and the like, which an insert would then turn into newlines.
    return text.removesuffix("\n").split("\n") if text else []


def _text(file: Fragment) -> str:
    return str(file.metadata.get("blank", BLANK)) if file.content == BLANK else file.content


def _stored_form(text: str) -> tuple[str, dict[str, str]]:
    """The content and the metadata of a file with this text."""
    depth = 0
    for slash in _PRIVATE_TAG.findall(text):
        depth = max(depth - 1, 0) if slash else depth + 1
    if depth:
        raise ToolError("a <private> tag is not closed, which would drop the rest of the file; close or remove it")
    return (text, {}) if text.strip() else (BLANK, {"blank": text})
