"""Shared long-term memory for coding agents, review bots and batch jobs, in one SQLite file.

import memcore

with memcore.open("team.db", project="github.com/acme/gateway") as store:
    store.add("Outbound calls declare a timeout", type="decision")
    hits = store.search("how long may a request hang?")
"""

from __future__ import annotations

from . import _native, _runtime
from ._async_store import AsyncMemoryStore, open_async
from ._errors import (
    BusyError,
    ConflictError,
    CorruptError,
    InternalError,
    InvalidInputError,
    IoError,
    MemcoreError,
    ModelError,
    NewerSchemaError,
    NotFoundError,
)
from ._native import project_id
from ._options import Filters, Item
from ._store import MemoryStore, open
from ._types import (
    Added,
    Answer,
    RelatedFragment,
    ChangedFile,
    CheckedFinding,
    Claim,
    Compacted,
    Context,
    Conversation,
    Deleted,
    DeletedSession,
    DiffMemories,
    Edited,
    Evidence,
    Explain,
    ExportReport,
    FileRef,
    FilteredSarif,
    HealthCheck,
    Fragment,
    Given,
    Hit,
    Ingested,
    ItemNote,
    MergedPeers,
    ModelInfo,
    PeerInfo,
    Progress,
    ProjectInfo,
    Reflection,
    Reindexed,
    Report,
    RetroFile,
    Retrospective,
    ReviewVerdict,
    Scrubbed,
    SearchResult,
    SessionInfo,
    Setting,
    Source,
    Stats,
    SweepReport,
    Swept,
    Synced,
    TidyReport,
    Turn,
    TurnHit,
    NearDuplicates,
    Warning,
)

__version__: str = _native.VERSION

# fmt: off
__all__ = [
    "Added", "Answer", "AsyncMemoryStore", "RelatedFragment", "BusyError", "ChangedFile", "CheckedFinding", "Claim",
    "Compacted", "ConflictError", "Context", "Conversation", "CorruptError", "Deleted", "DeletedSession",
    "DiffMemories", "Edited", "Evidence", "Explain", "ExportReport", "FileRef", "FilteredSarif", "Filters", "HealthCheck",
    "Fragment", "Given", "Hit", "Ingested", "InternalError", "InvalidInputError", "IoError", "Item", "ItemNote",
    "MemcoreError", "MemoryStore", "MergedPeers", "ModelError", "ModelInfo", "NewerSchemaError", "NotFoundError",
    "PeerInfo", "Progress", "ProjectInfo", "Reflection", "Reindexed", "Report", "RetroFile", "Retrospective",
    "ReviewVerdict", "Scrubbed", "SearchResult", "SessionInfo", "Setting", "Source", "Stats", "SweepReport", "Swept",
    "Synced", "TidyReport", "Turn", "TurnHit", "NearDuplicates", "Warning", "open", "open_async", "project_id",
]
# fmt: on

_runtime.offer_onnx_runtime()

# Former names.
Bearing = RelatedFragment
Finding = HealthCheck
Twins = NearDuplicates
__all__ += ["Bearing", "Finding", "Twins"]
