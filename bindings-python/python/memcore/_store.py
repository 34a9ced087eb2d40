"""The blocking store. Each method hands its arguments to core, which holds every default and rule."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _native
from . import _options as o
from . import _types as t
from ._errors import error_for

if TYPE_CHECKING:
    import pathlib

    from typing_extensions import Unpack

T = TypeVar("T")


def open(path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> MemoryStore:
    """Opens the store at `path`, by default the user's own, and creates it if it is missing.

    The project is `project`, else MEMCORE_PROJECT, else derived from the working directory. `model` counts
    when the store is created. `timeout` is how many seconds a write waits for another writer.
    """
    return MemoryStore(path, **options)


class MemoryStore:
    """A handle on a store and one project in it.

    It may be shared by threads, used on both sides of a fork, and pickled. Calls release the GIL, and a
    write is on disk when it returns. Failures are subclasses of `MemcoreError`.
    """

    def __init__(self, path: o.Path | None = None, **options: Unpack[o.OpenOptions]) -> None:
        self._native = _native.Store({"path": path, **options})
        self._options = options

    def _with(self, native: _native.Store) -> MemoryStore:
        twin = object.__new__(type(self))
        twin._native, twin._options = native, self._options
        return twin

    def _call(self, _: type[T], operation: str, /, progress: o.OnProgress | None = None, **arguments: object) -> T:
        result: T = self._native.call(operation, arguments, progress)
        return result

    @property
    def path(self) -> pathlib.Path:
        return self._native.path

    @property
    def project(self) -> str | None:
        return self._native.project

    def scoped(self, project: str) -> MemoryStore:
        """A cheap handle on another project, sharing this one's connections and model."""
        return self._with(self._native.scoped(project))

    def add(self, content: str, *, root: o.Path | None = None, **options: Unpack[o.AddOptions]) -> t.Added:
        """Stores a fragment, unless it is already there. Adding the same thing twice is safe."""
        return self._call(t.Added, "add", content=content, root=root, **options)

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

    def get(self, id: str | None = None, *, touch: bool | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        """One fragment, by id or `key=`, or `NotFoundError`. It counts as use unless `touch` is False."""
        return self._call(t.Fragment, "get", id=id, touch=touch, **target)

    def list(
        self,
        *,
        limit: int | None = None,
        order: Literal["newest", "oldest", "survival"] | None = None,
        **filters: Unpack[o.Filters],
    ) -> Iterator[t.Fragment]:
        """Iterates lazily over the fragments that match, newest first."""
        cursor = self._native.list({"limit": limit, "order": order, **filters})
        return (fragment for page in iter(cursor.page, []) for fragment in page)

    def history(self, id: str | None = None, **target: Unpack[o.Target]) -> builtins.list[t.Fragment]:
        """The fragment as it is, its earlier revisions, and what it superseded."""
        return self._call(list, "history", id=id, **target)

    def update(
        self,
        id: str | None = None,
        content: str | None = None,
        *,
        root: o.Path | None = None,
        **edit: Unpack[o.EditOptions],
    ) -> t.Edited:
        """Makes a new revision. None clears `topic`, `session`, `peer` or `expires_at`; `project` moves it."""
        return t.Edited(**self._call(dict, "update", id=id, content=content, root=root, **edit))

    def pin(self, id: str | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        """Keeps a fragment from fading, and puts it first in context."""
        return self._call(t.Fragment, "pin", id=id, **target)

    def unpin(self, id: str | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        return self._call(t.Fragment, "unpin", id=id, **target)

    def confirm(self, id: str | None = None, *, root: o.Path | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        """Makes a candidate active, and anchors a fragment to its code as that is now."""
        return self._call(t.Fragment, "confirm", id=id, root=root, **target)

    def restore(self, id: str | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        """Brings back an archived, done or superseded fragment."""
        return self._call(t.Fragment, "restore", id=id, **target)

    def done(self, id: str | None = None, **target: Unpack[o.Target]) -> t.Fragment:
        """Closes a todo."""
        return self._call(t.Fragment, "done", id=id, **target)

    def mark_used(self, ids: Sequence[str]) -> None:
        self._call(object, "mark_used", ids=ids)

    def delete(self, id: str | None = None, **target: Unpack[o.Target]) -> t.Deleted:
        """Removes a fragment, with its history, from every file of the store."""
        return self._call(t.Deleted, "delete", id=id, **target)

    def delete_where(self, *, dry_run: bool = False, **filters: Unpack[o.Filters]) -> t.Deleted:
        """Deletes what `list` gives for the same filters."""
        return self._call(t.Deleted, "delete_where", dry_run=dry_run, **filters)

    def wipe(self, *, project: str | None = None) -> t.Deleted:
        """Deletes everything in one project."""
        return self._call(t.Deleted, "wipe", project=project)

    def search(
        self,
        query: str | None = None,
        limit: int | None = None,
        *,
        mode: Literal["hybrid", "keyword", "vector"] | None = None,
        vector: o.Vector | None = None,
        min_similarity: float | None = None,
        rerank: bool | None = None,
        touch: bool | None = None,
        root: o.Path | None = None,
        **filters: Unpack[o.Filters],
    ) -> t.SearchResult:
        """The best fragments for a query, by keywords and by meaning. An unrelated query gets none."""
        ranking = {"mode": mode, "min_similarity": min_similarity, "rerank": rerank, "root": root}
        request = {"query": query, "limit": limit, "vector": vector, "touch": touch, **ranking, **filters}
        result: t.SearchResult = self._native.call("search", request)
        return result

    def context(
        self,
        query: str | None = None,
        budget: int | None = None,
        *,
        vector: o.Vector | None = None,
        touch: bool | None = None,
        card: bool = False,
        root: o.Path | None = None,
        **filters: Unpack[o.Filters],
    ) -> t.Context:
        """What a prompt should hold, within `budget` tokens: pinned fragments, then the most relevant."""
        return self._call(
            t.Context,
            "context",
            query=query,
            budget=budget,
            vector=vector,
            touch=touch,
            card=card,
            root=root,
            **filters,
        )

    def find_to_forget(self, query: str, limit: int | None = None) -> t.SearchResult:
        """What a request to forget `query` most likely means, to confirm before deleting."""
        return self._call(t.SearchResult, "find_to_forget", query=query, limit=limit)

    def tidy(self, limit: int | None = None) -> t.TidyReport:
        """Pairs of near twins, of which one may be out of date. Nothing is changed."""
        return self._call(t.TidyReport, "tidy", limit=limit)

    def ingest(
        self,
        messages: Iterable[Mapping[str, Any]],
        session: str | None = None,
        *,
        peer: str | None = None,
        project: str | None = None,
    ) -> t.Ingested:
        """Stores messages, each with a `role` and `content`, as turns, and keeps what is worth remembering."""
        listed = messages if isinstance(messages, (str, Mapping)) else [*messages]
        return self._call(t.Ingested, "ingest", messages=listed, session=session, peer=peer, project=project)

    def ingest_files(self, paths: o.Path | Iterable[o.Path], *, progress: o.OnProgress | None = None) -> t.Ingested:
        """As `ingest`, from transcripts of Claude Code and Codex, or folders of them."""
        listed = [paths] if isinstance(paths, (str, os.PathLike)) else [*paths]
        return self._call(t.Ingested, "ingest_files", progress, paths=listed)

    def inject(
        self,
        session: str,
        prompt: str | None = None,
        *,
        reset: bool = False,
        max_length: int | None = None,
        peer: str | None = None,
    ) -> t.Context:
        """The memories to put into a conversation at its start or for a prompt, none of which it has had before."""
        return self._call(
            t.Context, "inject", session=session, prompt=prompt, reset=reset, max_length=max_length, peer=peer
        )

    def compact(self, session: str, budget: int | None = None) -> t.Compacted:
        """A conversation within `budget` tokens: its conclusions and open todos, then its latest turns."""
        return self._call(t.Compacted, "compact", session=session, budget=budget)

    def sessions(self, *, all_projects: bool = False) -> builtins.list[t.SessionInfo]:
        return self._call(list, "sessions", all_projects=all_projects)

    def session(self, session: str) -> t.Conversation:
        """One conversation: its turns, the memories that it was given, and those that came from it."""
        return self._call(t.Conversation, "session", session=session)

    def turn(self, id: str) -> t.Turn:
        """The turn that a fragment's `source` names."""
        return self._call(t.Turn, "turn", id=id)

    def search_turns(
        self,
        query: str,
        limit: int | None = None,
        *,
        session: str | None = None,
        for_peer: str | None = None,
        all_projects: bool = False,
    ) -> builtins.list[t.TurnHit]:
        """The turns that hold all of these very words."""
        return self._call(
            list,
            "search_turns",
            query=query,
            limit=limit,
            session=session,
            for_peer=for_peer,
            all_projects=all_projects,
        )

    def delete_session(self, session: str, *, with_memories: bool = False) -> t.DeletedSession:
        """Deletes a conversation's turns and summary for good."""
        return self._call(t.DeletedSession, "delete_session", session=session, with_memories=with_memories)

    def peers(self, *, all_projects: bool = False) -> builtins.list[t.PeerInfo]:
        return self._call(list, "peers", all_projects=all_projects)

    def resolve_peer(self, name: str | None = None) -> str | None:
        """The peer who speaks under a channel's name for them, or under none."""
        return self._call(str, "resolve_peer", name=name)

    def alias_peer(self, alias: str, peer: str) -> None:
        self._call(object, "alias_peer", alias=alias, peer=peer)

    def unalias_peer(self, alias: str) -> None:
        self._call(object, "unalias_peer", alias=alias)

    def merge_peers(self, source: str, into: str) -> t.MergedPeers:
        """Gives all of one peer's fragments, turns and aliases, in every project, to another."""
        return self._call(t.MergedPeers, "merge_peers", source=source, into=into)

    def peer_card(self, peer: str | None = None, budget: int | None = None) -> t.Context:
        """A peer's stable facts and preferences, within `budget` tokens."""
        return self._call(t.Context, "peer_card", peer=peer, budget=budget)

    def ask(self, question: str, peer: str | None = None, depth: int | None = None) -> t.Answer:
        """Answers from what is stored: with the configured LLM in cited statements, else with the evidence."""
        return self._call(t.Answer, "ask", question=question, peer=peer, depth=depth)

    def reflect(self, peer: str | None = None, *, force: bool = False) -> t.Reflection:
        """Derives conclusions and flags contradictions, as candidates, if that is due or forced."""
        return self._call(t.Reflection, "reflect", peer=peer, force=force)

    def session_for(self, conversation: str, peer: str | None = None) -> str:
        """The session in which `ingest` stores a conversation, by `session.strategy`."""
        return self._call(str, "session_for", conversation=conversation, peer=peer)

    def retro(
        self,
        period: Literal["daily", "weekly", "monthly", "quarterly", "yearly"] | None = None,
        date: o.When | None = None,
        *,
        out: o.Path | None = None,
        language: Literal["en", "zh", "ko"] | None = None,
        **scope: Unpack[o.Scope],
    ) -> t.Retrospective:
        """What was done, decided and left open in the period that holds `date`. With `out`, it is written there too."""
        return self._call(t.Retrospective, "retro", period=period, date=date, out=out, language=language, **scope)

    def sync(
        self,
        target: o.Path | None = None,
        *,
        turns: bool = False,
        allow_public: bool = False,
        projects: Sequence[str] | None = None,
        progress: o.OnProgress | None = None,
    ) -> t.Synced:
        """Pulls from a folder or a git remote, merges, and pushes: all projects, or those named."""
        return self._call(
            t.Synced, "sync", progress, target=target, turns=turns, allow_public=allow_public, projects=projects
        )

    def record_review(
        self, finding: str, verdict: Literal["accepted", "dismissed", "fixed"], **options: Unpack[o.ReviewOptions]
    ) -> t.Added:
        """Stores what the team made of a finding. `path` may be a glob; `rule` without `code` covers the whole rule."""
        return self._call(t.Added, "record_review", finding=finding, verdict=verdict, **options)

    def check_findings(
        self, findings: Iterable[Mapping[str, Any]], judge: o.Judge | None = None, **where: Unpack[o.InCheckout]
    ) -> builtins.list[t.CheckedFinding]:
        """For each `{finding, path, rule, code}`, its standing verdict and related ones. Similarity never suppresses.

        `judge(finding, earlier)`, else the configured LLM, says whether a related finding is the same one reworded.
        Its answers are remembered.
        """
        listed = [*findings]
        answers = judge and [
            (each.id, judge(listed[each.position], each.earlier)) for each in self._questions(listed, where)
        ]
        return self._checked(listed, answers, where)

    def _questions(self, findings: object, where: o.InCheckout) -> builtins.list[t.JudgeQuestion]:
        return self._call(list, "judge_questions", findings=findings, **where)

    def _checked(self, findings: object, answers: object, where: o.InCheckout) -> builtins.list[t.CheckedFinding]:
        return self._call(list, "check_findings", findings=findings, answers=answers, **where)

    def for_diff(self, diff: str | bytes, budget: int | None = None, **where: Unpack[o.InCheckout]) -> t.DiffMemories:
        """The decisions, conventions and verdicts that bear on each file of a unified diff."""
        text = diff.decode(errors="replace") if isinstance(diff, bytes) else diff
        return self._call(t.DiffMemories, "for_diff", diff=text, budget=budget, **where)

    def filter_sarif(self, sarif: str, **where: Unpack[o.InCheckout]) -> t.FilteredSarif:
        """Marks the dismissed results of a SARIF 2.1.0 log, given as JSON text, with `suppressions`."""
        return self._call(t.FilteredSarif, "filter_sarif", sarif=sarif, **where)

    def stale(self, **where: Unpack[o.InCheckout]) -> builtins.list[t.Fragment]:
        """The fragments that are anchored to code, each with its `freshness`, worst first."""
        return self._call(list, "stale", **where)

    def check(self, *, fix: bool = False) -> builtins.list[t.HealthCheck]:
        """The store's part of `memcore doctor`."""
        return self._call(list, "check", fix=fix)

    def sweep(self, dry_run: bool = False, now: o.When | None = None, **scope: Unpack[o.Scope]) -> t.SweepReport:
        """Archives what has expired or faded, and deletes what has been archived for the grace period."""
        return self._call(t.SweepReport, "sweep", dry_run=dry_run, now=now, **scope)

    def stats(self, *, project: str | None = None, all_projects: bool = False) -> t.Stats:
        return self._call(t.Stats, "stats", project=project, all_projects=all_projects)

    def export(
        self,
        path: o.Path,
        *,
        format: o.Format | None = None,
        progress: o.OnProgress | None = None,
        **scope: Unpack[o.Scope],
    ) -> t.ExportReport:
        """Writes this project, with history, vectors and settings, in a form that `import_file` reads back."""
        return self._call(t.ExportReport, "export", progress, path=path, format=format, **scope)

    def import_file(
        self, path: o.Path, *, progress: o.OnProgress | None = None, **options: Unpack[o.ImportOptions]
    ) -> t.Report:
        """Adds the rows of a JSON, JSON Lines or CSV file. `map` names each field's column."""
        return self._call(t.Report, "import_file", progress, path=path, **options)

    def scrub(
        self, literal: str | None = None, *, dry_run: bool = False, progress: o.OnProgress | None = None
    ) -> t.Scrubbed:
        """Applies today's privacy rules, and masks `literal`, in all that is stored in every project."""
        return self._call(t.Scrubbed, "scrub", progress, literal=literal, dry_run=dry_run)

    def backup(self, path: o.Path) -> None:
        """Copies the whole store to a new file, while others go on writing."""
        self._call(object, "backup", path=path)

    def model(self) -> t.ModelInfo:
        return self._call(t.ModelInfo, "model")

    def warm_up(self, *, progress: o.OnProgress | None = None) -> t.ModelInfo:
        """Fetches and loads the model now, so that no later call waits for it."""
        return self._call(t.ModelInfo, "warm_up", progress)

    def set_model(self, name: str, *, progress: o.OnProgress | None = None) -> t.Reindexed:
        """Changes the model and re-embeds every project. Search goes on meanwhile."""
        return self._call(t.Reindexed, "set_model", progress, name=name)

    def reindex(self, *, rebuild: bool = False, progress: o.OnProgress | None = None) -> t.Reindexed:
        """Fills in missing vectors. `rebuild` also builds the search index anew."""
        return self._call(t.Reindexed, "reindex", progress, rebuild=rebuild)

    def embed(self, texts: Sequence[str]) -> builtins.list[builtins.list[float]]:
        """The unit vector that the store's model gives each text."""
        return self._call(list, "embed", texts=texts)

    def config(self) -> builtins.list[t.Setting]:
        """Every setting, with the value in force for this project."""
        return self._call(list, "config")

    def get_config(self, name: str) -> t.Setting:
        return self._call(t.Setting, "get_config", name=name)

    def set_config(self, name: str, value: object, *, for_project: bool = False) -> t.Setting:
        """Sets a value for every project, or with `for_project` for this one."""
        return self._call(t.Setting, "set_config", name=name, value=value, for_project=for_project)

    def unset_config(self, name: str, *, for_project: bool = False) -> None:
        self._call(object, "unset_config", name=name, for_project=for_project)

    def projects(self) -> builtins.list[t.ProjectInfo]:
        return self._call(list, "projects")

    def alias_project(self, alias: str, project: str) -> None:
        self._call(object, "alias_project", alias=alias, project=project)

    def unalias_project(self, alias: str) -> None:
        self._call(object, "unalias_project", alias=alias)

    def merge_projects(self, source: str, into: str) -> int:
        """Moves all of `source` into another project, and returns how many fragments it had."""
        return self._call(int, "merge_projects", source=source, into=into)

    def exclude_project(self, project: str) -> None:
        """Gives a project, and all below its name, no context."""
        self._call(object, "exclude_project", project=project)

    def include_project(self, project: str) -> None:
        self._call(object, "include_project", project=project)

    def close(self) -> None:
        """Closes the store, for its scoped handles too. On a scoped handle it leaves the store open."""
        self._call(object, "close")

    def __enter__(self) -> MemoryStore:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # The other process has its own working directory, and must not make a new store if this one is gone.
        options = {**self._options, "project": self.project, "model": None, "create": False}
        return _reopen, (os.fspath(self.path), options)

    def __repr__(self) -> str:
        return f"MemoryStore({os.fspath(self.path)!r}, project={self.project!r})"


def _reopen(path: str, options: o.OpenOptions) -> MemoryStore:
    return MemoryStore(path, **options)
