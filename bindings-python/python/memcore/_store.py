"""The blocking store: opening, streams and callbacks. Its other methods are generated, in `_operations.py`."""

from __future__ import annotations

import builtins
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from . import _options as o
from . import _types as t
from ._embedder import Embedder
from ._errors import error_for
from ._operations import Operations

if TYPE_CHECKING:
    import pathlib

    from typing_extensions import Unpack


def open(path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> MemoryStore:
    """Opens the store at a path or a `postgres://` URL, by default the user's own, and creates it if it is missing.

    The project is `project`, else MEMCORE_PROJECT, else derived from the working directory. `model` applies
    only to a new store. `timeout` is how many seconds a write waits for another writer. `embedder` makes the
    vectors of a store whose model is `external:DIM`.
    """
    return MemoryStore(path, **options)


class MemoryStore(Operations):
    """A handle on a store and one project in it.

    It may be shared by threads, used on both sides of a fork, and pickled. Calls release the GIL, and a
    write is on disk when it returns. Failures are subclasses of `MemcoreError`.
    """

    def __init__(self, path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> None:
        request: dict[str, object] = {"path": path, **options}
        function = request.pop("embedder", None)
        self._embedder = None if function is None else Embedder(function)
        # The garbage collector cannot see a native reference, so a strong one would leak an embedder that holds
        # its store, as a bound method often does.
        self._native = _native.Store(request, self._embedder and weakref.proxy(self._embedder))
        self._options = options
        # A pickled handle needs a server's password, which `path` leaves out.
        self._location = (path or os.environ.get("MEMCORE_DB")) if self._native.is_on_server else self._native.path

    def _with(self, native: _native.Store) -> MemoryStore:
        """A copy of this handle that calls another native one."""
        copy = object.__new__(type(self))
        copy._native = native
        copy._options = self._options
        copy._embedder = self._embedder
        copy._location = self._location
        return copy

    @property
    def path(self) -> pathlib.Path | Any:
        """The store's file or, as a `str`, its server's URL without the password."""
        import pathlib

        return self._native.path if self._native.is_on_server else pathlib.Path(self._native.path)

    @property
    def project(self) -> str | None:
        """The project that this handle works in."""
        return self._native.project

    def scoped(self, project: str) -> MemoryStore:
        """A cheap handle on another project, sharing this one's connections and model."""
        return self._with(self._native.scoped(project))

    def add_many(
        self,
        items: Iterable[str | Mapping[str, Any]],
        *,
        progress: o.OnProgress | None = None,
        **defaults: Unpack[o.BulkOptions],
    ) -> t.Report:
        """Streams items, each a text or a mapping of `add`'s arguments. A bad one is reported and stops nothing.

        If the iterable raises, the items before that are stored. After Ctrl-C, what was committed is kept;
        running it again finishes the load.
        """
        loader = self._loader(items, defaults, progress)
        try:
            for item in items:
                if loader.stage(item):
                    loader.drain()
        except Exception:
            loader.finish()
            raise
        return loader.finish()

    def _loader(self, items: object, defaults: o.BulkOptions, progress: o.OnProgress | None) -> _native.Loader:
        if isinstance(items, (str, Mapping)):
            raise error_for("invalid_input", "add_many takes an iterable of items; use add for a single one")
        return self._native.loader(defaults, progress)

    def list(
        self,
        *,
        limit: int | None = None,
        order: o.Order | None = None,
        **filters: Unpack[o.Filters],
    ) -> Iterator[t.Fragment]:
        """Iterates lazily over the fragments that match, newest first."""
        cursor = self._native.list({"limit": limit, "order": order, **filters})
        return (fragment for page in iter(cursor.page, []) for fragment in page)

    def check_findings(
        self,
        findings: Iterable[Mapping[str, Any]],
        judge: o.Judge | None = None,
        *,
        root: o.Path | None = None,
        **options: Unpack[o.InProject],
    ) -> builtins.list[t.CheckedFinding]:
        """For each `{finding, path, rule, code}`, the current verdict on it, and verdicts on related findings.

        Similarity alone never suppresses a finding. `judge(finding, earlier)`, or else the configured LLM, says whether
        a related finding is the same one reworded. Its answers are remembered.
        """
        listed = [*findings]
        request = {"findings": listed, "root": root, **options}
        answers = None
        if judge:
            questions = self._judge_questions(request)
            answers = [(each.id, judge(listed[each.position], each.earlier)) for each in questions]
        return self._check_answered(request, answers)

    def _judge_questions(self, request: Mapping[str, object]) -> builtins.list[t.JudgeQuestion]:
        questions: builtins.list[t.JudgeQuestion] = self._native.call("judge_questions", request)
        return questions

    def _check_answered(self, request: Mapping[str, object], answers: object) -> builtins.list[t.CheckedFinding]:
        checked: builtins.list[t.CheckedFinding] = self._native.call("check_findings", {**request, "answers": answers})
        return checked

    def __enter__(self) -> MemoryStore:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # The process that unpickles the handle may have another working directory, so the project is passed by name.
        # It must not create a new store if this one is gone.
        options = {**self._options, "project": self.project, "model": None, "create": False}
        return _reopen, (self._location, options)

    def __repr__(self) -> str:
        return f"MemoryStore({os.fspath(self.path)!r}, project={self.project!r})"


def _reopen(path: str, options: o.OpenOptions) -> MemoryStore:
    return MemoryStore(path, **options)
