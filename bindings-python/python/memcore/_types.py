"""Results. The native module fills each class from the core struct of the same name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, overload

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Warning:
    """Something to know about a call that succeeded."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class FileRef:
    path: str
    start_line: int | None = None
    end_line: int | None = None
    fingerprint: str | None = None
    freshness: str | None = None
    moved_to: str | None = None


@dataclass(frozen=True)
class Source:
    surface: str
    turn: str | None = None


@dataclass(frozen=True)
class Fragment:
    """One remembered thing. Times are aware, in UTC."""

    id: str
    type: str
    content: str
    project: str
    weight: float
    pinned: bool
    status: str
    key: str | None
    topic: str | None
    tags: list[str]
    metadata: dict[str, Any]
    session: str | None
    peer: str | None
    source: Source
    files: list[FileRef]
    revision: int
    created_at: datetime
    stored_at: datetime
    updated_at: datetime
    last_used_at: datetime | None
    use_count: int
    expires_at: datetime | None
    idle_since: datetime
    archived_at: datetime | None
    superseded_by: str | None
    #: `fresh`, `moved`, `changed` or `gone`, where search, context or review could read its code.
    freshness: str | None

    def __repr__(self) -> str:
        content = self.content if len(self.content) <= 70 else self.content[:69] + "…"
        key = "" if self.key is None else f", key={self.key!r}"
        status = "" if self.status == "active" else f", status={self.status!r}"
        return f"{type(self).__name__}(id={self.id!r}, type={self.type!r}, content={content!r}{key}{status})"


@dataclass(frozen=True, repr=False)
class Edited(Fragment):
    """A fragment after an edit."""

    warnings: list[Warning]


@dataclass(frozen=True)
class Added:
    """`outcome` is `created`, `updated`, `duplicate` or `skipped`; a skipped write has no id."""

    id: str | None
    outcome: str
    warnings: list[Warning]


@dataclass(frozen=True)
class ItemNote:
    """An error or a warning about one item. `position` counts from 0, and `line` from 1."""

    position: int
    file: str | None
    line: int | None
    key: str | None
    code: str
    message: str


@dataclass(frozen=True)
class Report:
    """What a bulk load or an import did."""

    created: int
    updated: int
    duplicate: int
    skipped: int
    failed: int
    turns: int
    projects: list[str]
    dry_run: bool
    #: In a dry run, the first fragments that would be stored.
    preview: list[Fragment]
    errors: list[ItemNote]
    warnings: list[ItemNote]


@dataclass(frozen=True)
class Deleted:
    """`purged` says whether the text is gone from every file; if not, `remaining_in` says what holds it."""

    deleted: int
    ids: list[str]
    purged: bool
    remaining_in: list[str]


@dataclass(frozen=True)
class Explain:
    """What a score is made of."""

    keyword: float | None
    coverage: float | None
    terms: list[str]
    similarity: float | None
    relevance: float
    boost: float
    survival: float
    rerank: float | None


@dataclass(frozen=True)
class Hit:
    fragment: Fragment
    score: float
    explain: Explain

    def __repr__(self) -> str:
        return f"Hit(score={self.score:.3f}, fragment={self.fragment!r})"


@dataclass(frozen=True)
class SearchResult(Sequence[Hit]):
    """The hits, best first, as a sequence. `warnings` says if recall ran on less than it should."""

    hits: list[Hit]
    warnings: list[Warning]

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)


@dataclass(frozen=True)
class Context:
    """What a prompt should hold. `omitted` counts what the budget had no room for."""

    text: str
    fragments: list[Fragment]
    omitted: int
    warnings: list[Warning]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Swept:
    id: str
    reason: str
    detail: str
    survival: float
    fragment: Fragment


@dataclass(frozen=True)
class SweepReport:
    dry_run: bool
    archived: list[Swept]
    deleted: list[Swept]
    turns_deleted: int
    remaining_in: list[str]
    warnings: list[Warning]


@dataclass(frozen=True)
class Scrubbed:
    """How much was masked. `purged` says that a search of the files' bytes then found none of it."""

    dry_run: bool
    fragments: int
    revisions: int
    turns: int
    deleted: int
    scanned_bytes: int
    purged: bool
    remaining_in: list[str]
    warnings: list[Warning]


@dataclass(frozen=True)
class NearDuplicates:
    newer: Fragment
    older: Fragment
    similarity: float
    reversal: bool


@dataclass(frozen=True)
class TidyReport:
    pairs: list[NearDuplicates]
    truncated: bool


@dataclass(frozen=True)
class Stats:
    path: str
    project: str | None
    fragments: int
    by_type: dict[str, int]
    by_status: dict[str, int]
    pinned: int
    waiting: int
    model: str
    bytes: int
    format: int
    purge_pending: bool


@dataclass(frozen=True)
class ExportReport:
    fragments: int
    revisions: int
    turns: int
    projects: list[str]
    other_projects: int


@dataclass(frozen=True)
class ModelInfo:
    name: str
    width: int | None
    ready: bool
    runtime: str | None
    waiting: int
    changing_to: str | None


@dataclass(frozen=True)
class Reindexed:
    model: str
    embedded: int
    waiting: int


@dataclass(frozen=True)
class Setting:
    name: str
    value: Any
    origin: str
    help: str


@dataclass(frozen=True)
class ProjectInfo:
    name: str
    fragments: int
    last_write: datetime | None
    aliases: list[str]
    excluded: bool


@dataclass(frozen=True)
class Progress:
    """How far a long call has come. `stage` is `download`, `file`, `write`, `embed` or `read`."""

    stage: str
    done: int
    total: int | None


@dataclass(frozen=True)
class Turn:
    """One thing said in a conversation, after masking. `role` is `user` or `assistant`."""

    id: str
    project: str
    session: str
    peer: str | None
    role: str
    at: datetime
    text: str


@dataclass(frozen=True)
class Ingested:
    """What taking in messages or transcripts did. `fragments` are the first 1,000 new ones."""

    turns: int
    duplicate: int
    skipped: int
    created: int
    fragments: list[Fragment]
    pending: int
    files: int
    failed: int
    warnings: list[Warning]


@dataclass(frozen=True)
class Compacted:
    """A conversation in short. `text` is ready for a prompt."""

    text: str
    fragments: list[Fragment]
    turns: list[Turn]
    omitted: int
    warnings: list[Warning]


@dataclass(frozen=True)
class SessionInfo:
    session: str
    project: str
    opening: str | None
    turns: int
    pending: int
    started_at: datetime
    last_at: datetime


@dataclass(frozen=True)
class Given:
    """A memory that a conversation was given, and when."""

    at: datetime
    fragment: Fragment


@dataclass(frozen=True)
class Conversation:
    session: str
    project: str
    turns: list[Turn]
    injected: list[Given]
    fragments: list[Fragment]


@dataclass(frozen=True)
class TurnHit:
    turn: Turn
    excerpt: str


@dataclass(frozen=True)
class DeletedSession:
    session: str
    turns: int
    fragments: int
    purged: bool
    remaining_in: list[str]


@dataclass(frozen=True)
class HealthCheck:
    """`status` is `ok`, `warning` or `error`, and `remedy` says what to run."""

    check: str
    status: str
    message: str
    remedy: str | None


@dataclass(frozen=True)
class ReviewVerdict:
    """A recorded verdict: `accepted`, `dismissed` or `fixed`."""

    fragment: Fragment
    verdict: str
    reason: str | None
    finding: str


@dataclass(frozen=True)
class CheckedFinding:
    """`verdict` stands on the same finding. `related` are on similar ones, which may be other problems."""

    suppress: bool
    regression: bool
    verdict: ReviewVerdict | None
    related: list[ReviewVerdict]
    warnings: list[Warning]


@dataclass(frozen=True)
class RelatedFragment:
    """A memory that bears on a file, `by` its `path` or by `meaning`."""

    fragment: Fragment
    by: str


@dataclass(frozen=True)
class ChangedFile:
    """`change` is `modified`, `added`, `deleted` or `renamed`."""

    path: str
    old_path: str | None
    change: str
    binary: bool
    memories: list[RelatedFragment]


@dataclass(frozen=True)
class DiffMemories:
    """`sampled` says that some hunks were not compared by meaning."""

    files: list[ChangedFile]
    markdown: str
    sampled: bool
    omitted: int
    warnings: list[Warning]


@dataclass(frozen=True)
class FilteredSarif:
    """`sarif` is the log, as JSON text."""

    sarif: str
    results: int
    suppressed: int
    regressions: int
    warnings: list[Warning]


@dataclass(frozen=True)
class JudgeQuestion:
    id: str
    position: int
    earlier: ReviewVerdict


@dataclass(frozen=True)
class PeerInfo:
    peer: str
    aliases: list[str]
    agent: bool
    default: bool
    fragments: int
    turns: int
    last_at: datetime | None


@dataclass(frozen=True)
class MergedPeers:
    peer: str
    fragments: int
    turns: int


@dataclass(frozen=True)
class Evidence:
    """A stored text that a statement may rest on. `kind` is `fragment` or `turn`."""

    id: str
    kind: str
    text: str
    at: datetime
    peer: str | None


@dataclass(frozen=True)
class Claim:
    """A statement with the ids that it rests on."""

    text: str
    citations: list[str]


@dataclass(frozen=True)
class Answer:
    """`text` has the LLM's cited statements, or without one the evidence. `dropped` did not check out."""

    text: str
    known: bool
    statements: list[Claim]
    evidence: list[Evidence]
    passes: int
    dropped: int
    warnings: list[Warning]


@dataclass(frozen=True)
class Reflection:
    """New candidates. `ran` is false if reflection is off, or not due."""

    peer: str
    ran: bool
    conclusions: list[Fragment]
    contradictions: list[Fragment]
    dropped: int
    warnings: list[Warning]


@dataclass(frozen=True)
class RetroFile:
    """`outcome` is `written`, `unchanged`, or `kept` for a file that someone has edited."""

    path: str
    outcome: str


@dataclass(frozen=True)
class Retrospective:
    """`rebuilt` counts the days that were new or had changed."""

    period: str
    name: str
    markdown: str
    projects: list[str]
    rebuilt: int
    files: list[RetroFile]
    warnings: list[Warning]


@dataclass(frozen=True)
class Synced:
    """What came in, and in `pushed` how many of the target's files changed."""

    created: int
    updated: int
    deleted: int
    turns: int
    retros: int
    pushed: int
    failed: int
    warnings: list[Warning]
