"""Every place where a binding differs from what the operation table alone would give.

Most entries keep a name or a shape that was released before the bindings were generated. A new operation needs no
entry, unless it belongs in `REPORTS_PROGRESS`, `READS_CODE`, `STORE_WIDE` or `REQUIRED`.

Names are the table's. A field is written `Struct.field`, or `operation.argument` if it belongs to no struct.
The generator fails on a name that the table lacks.
"""

from __future__ import annotations

from .model import Callback, Enum

# All languages: what the table does not say

#: Their methods take a progress callback.
REPORTS_PROGRESS = {
    *("add_many", "check", "copy_to", "export", "import_file", "ingest_files", "reindex"),
    *("mirror", "scrub", "set_model", "sync", "tidy", "warm_up"),
}
#: They read the project's code, so their methods take `root`.
READS_CODE = {
    *("add", "check_findings", "confirm", "context", "filter_sarif"),
    *("for_diff", "mirror", "record_review", "search", "search_many", "stale", "update"),
}
#: They are `Scoped` in the table but act on the whole store, so their methods take no `project`.
STORE_WIDE = {
    *("alias_peer", "backup", "check", "close", "embed", "merge_peers", "merge_projects", "model"),
    "recover",
    *("copy_to", "erase_peer", "grants", "upgrade"),
    *("projects", "reindex", "set_model", "unalias_peer", "unalias_project", "warm_up"),
}
#: These are not single calls, so the table has only their request structs. They are hand-written in every language.
OUTSIDE_THE_TABLE = {"open": "OpenOptions", "list": "List", "add_many": "BulkOptions"}
#: Only `check_findings` uses these.
INTERNAL_OPERATIONS = {"judge_questions"}
INTERNAL_RESULTS = {"JudgeQuestion"}
#: The binding fills these in, not its caller.
HIDDEN = {"OpenOptions.surface", "check_findings.answers"}
#: Fields of a shared request that one operation does not take.
NOT_TAKEN = {"search_many": {"query", "vector"}}
#: Serde has a default for these, but a call makes no sense without them.
REQUIRED = {
    *("Ask.question", "ConversationSearch.query", "Ingest.messages", "Inject.session"),
    *("NewFragment.content", "TurnSearch.query", "set_config.value"),
}
#: Their result is an `Option` in the table, but is always present.
NEVER_NULL = {"session_for"}
#: Results that hold another struct with `#[serde(flatten)]`.
EXTENDS = {"Edited": "Fragment"}
#: Functions among the options in Python and Node, which hand-written code takes out. Swift has a parameter for each.
CALLBACKS = {
    "OpenOptions": (
        Callback("embedder", "Embedder", "The function that makes the vectors. The model must be `external:DIM`."),
    ),
}

#: Python has `logging` for this.
NODE_CALLBACKS = {
    "OpenOptions": (Callback("on_span", "OnSpan", "Called after each call with each step that it took."),)
}

#: Structs whose doc comment is about Rust, and what to say instead.
DESCRIPTIONS = {
    "Edit": "Changes to a fragment. A field that is left out stays as it is."
    " A null in Python and Node, or `clearing` in Swift, empties the topic, session, peer or expiry.",
    "Edited": "A fragment after an edit, with the edit's warnings.",
    "NewFragment": "A fragment to add. Only `content` is needed.",
    "Target": "One fragment, by id or by key.",
}

#: Core keeps a fragment's type as text, because the settings can declare more types.
FRAGMENT_TYPE = Enum(
    "FragmentType",
    "A built-in type, or one declared in the settings.",
    ("insight", "decision", "code", "todo", "tool_probability", "session_summary", "review"),
)
HOLDS_FRAGMENT_TYPE = {
    *("BulkOptions.type", "Edit.type", "Edited.type", "Filter.types"),
    *("Fragment.type", "Import.type", "NewFragment.type"),
}

# All languages: released names and shapes

#: The former name of each renamed result, which stays as a deprecated alias.
FORMER_NAMES = {"NearDuplicates": "Twins", "RelatedFragment": "Bearing", "HealthCheck": "Finding"}
#: Enums that the bindings treat as another one with the same values.
MERGED_ENUMS = {"ExportFormat": "ImportFormat"}
#: An optional argument that comes first and is positional, as required ones are.
LEADING = {
    *("ContextRequest.query", "Retro.period", "Scrub.literal", "Search.query", "SyncRequest.target"),
    *("peer_card.peer", "reflect.peer", "resolve_peer.name"),
}

# Python

PYTHON_HAND_WRITTEN = {"check_findings"}
PYTHON_NAMES = {"ImportFormat": "Format", "Level": "Period"}
#: Enums that are a plain `str` in requests too. The others are a `Literal` there.
PYTHON_TEXT_ENUMS = {"FragmentType", "Status"}
#: Request structs whose optional fields are taken as `**options`, and the name of that TypedDict.
PYTHON_OPTIONS = {
    "BulkOptions": "BulkOptions",
    "Edit": "EditOptions",
    "Filter": "Filters",
    "Import": "ImportOptions",
    "NewFragment": "AddOptions",
    "OpenOptions": "OpenOptions",
    "Review": "ReviewOptions",
    "Target": "TargetOptions",
}
#: Optional arguments that may be passed by position too, in order, after the required and leading ones.
PYTHON_POSITIONAL = {
    "ask": ("peer", "depth"),
    "compact": ("budget",),
    "context": ("budget",),
    "find_to_forget": ("limit",),
    "for_diff": ("budget",),
    "ingest": ("session",),
    "inject": ("prompt",),
    "open": ("path",),
    "peer_card": ("budget",),
    "retro": ("date",),
    "search": ("limit",),
    "search_many": ("limit",),
    "changes": ("cursor", "limit"),
    "search_conversations": ("limit",),
    "search_turns": ("limit",),
    "session_for": ("peer",),
    "sweep": ("dry_run", "now"),
    "tidy": ("limit",),
    "update": ("content",),
}
#: Flags whose default is not the one that their Rust type gives: None for an `Option<bool>`, else False.
PYTHON_DEFAULTS_TO_FALSE = {
    *("check.fix", "delete_session.with_memories", "delete_where.dry_run", "peers.all_projects", "reflect.force"),
    *("reindex.rebuild", "sessions.all_projects", "set_config.for_project", "stats.all_projects"),
    "unset_config.for_project",
}
PYTHON_DEFAULTS_TO_NONE = {"Search.rerank"}
#: `o` is the module `_options`, and `t` is `_types`.
PYTHON_TYPES = {
    "Edit.files": "Sequence[o.Path | t.FileRef]",
    "Import.map_projects": "Mapping[str, o.Path]",
    "Ingest.messages": "Iterable[Mapping[str, Any]]",
    "NewFragment.files": "Sequence[o.Path | t.FileRef]",
    "NewFragment.source": "str | t.Source",
    "Review.path": "o.Path",
    "SyncRequest.target": "o.Path",
    "for_diff.diff": "str | bytes",
    "ingest_files.paths": "o.Path | Iterable[o.Path]",
}
#: The function of `_convert.py` that an argument goes through.
PYTHON_CONVERSIONS = {"Ingest.messages": "item_list", "for_diff.diff": "text", "ingest_files.paths": "path_list"}
#: Request structs for which callers pass a result class or any mapping, so that they need no TypedDict.
PYTHON_WITHOUT_TYPED_DICT = {"FileFields", "Message", "ReviewFinding", "SourceFields"}
#: The class of `_mixins.py` that gives a result its special methods. One that ends in `Repr` replaces `__repr__`.
PYTHON_MIXINS = {
    "Context": "TextAsStr",
    "ConversationHits": "QuotationSequence",
    "Fragment": "FragmentRepr",
    "Hit": "HitRepr",
    "SearchResult": "HitSequence",
    "Warning": "MessageAsStr",
}
#: Results that callers construct too, so that their nullable fields default to None.
PYTHON_CONSTRUCTED = {"FileRef", "Source"}

# TypeScript

TYPESCRIPT_HAND_WRITTEN = {"add", "check_findings", "close", "compact", "record_review", "scrub"}
TYPESCRIPT_NAMES = {"Filter": "Filters", "ImportFormat": "Format", "Level": "Period"}
TYPESCRIPT_FIELD_NAMES = {"OpenOptions.path": "dbPath"}
#: The name of a method's options, where it is not the method's name and `Options`.
TYPESCRIPT_OPTIONS = {"add_many": "BulkOptions", "import_file": "ImportOptions", "update": "Edit"}
#: Methods that take a whole request struct instead of options of their own.
TYPESCRIPT_WHOLE_REQUESTS = {"add": "NewFragment", "record_review": "Review"}
TYPESCRIPT_NEEDS_OPTIONS = {"delete_where", "update"}
#: By default an enum is closed in a request, and open to later values in a result.
TYPESCRIPT_ALWAYS_OPEN = {"FragmentType", "Status"}
TYPESCRIPT_ALWAYS_CLOSED = {"FileOutcome", "Freshness", "Level", "Verdict"}
#: Optional fields of requests that also accept `null`.
TYPESCRIPT_NULLABLE = {
    *("Edit.expires_at", "Edit.peer", "Edit.session", "Edit.topic"),
    *("FileFields.end_line", "FileFields.fingerprint", "FileFields.start_line", "Message.content"),
    *("NewFragment.expires_at", "NewFragment.peer", "NewFragment.session", "NewFragment.topic", "SourceFields.turn"),
}
TYPESCRIPT_TYPES = {
    "Ask.depth": "1 | 2 | 3",
    "Edit.status": '"active" | "candidate" | "done"',
    "Filter.status": 'Status | "all" | readonly Status[]',
    "Message.content": "string | readonly object[]",
    "Message.role": '"user" | "assistant" | "system" | "tool" | (string & {})',
    "NewFragment.source": "string | Source",
    "NewFragment.status": '"active" | "candidate" | "done"',
}

# Swift

SWIFT_HAND_WRITTEN = {"check_findings", "import_file", "record_review", "update"}
SWIFT_NAMES = {
    "Import": "ImportOptions",
    "ImportFormat": "FileFormat",
    "Level": "Period",
    "Progress": "StageProgress",
}
SWIFT_METHOD_NAMES = {"delete_where": "delete"}
#: Request structs that a method takes whole, and the name of that parameter. Others become separate parameters.
SWIFT_WHOLE_REQUESTS = {
    "BulkOptions": "defaults",
    "Edit": "edit",
    "Filter": "filter",
    "Import": "options",
    "NewFragment": "fragment",
    "OpenOptions": "options",
    "Target": "target",
}
#: Fields that the struct lacks, because the method takes them in another parameter.
SWIFT_OMITTED = {"Import.embed", "Import.on_conflict", "Import.project", "Import.type", "OpenOptions.path"}
#: The first parameters of a method or an initializer, as `name` or `label name`. The rest keep the table's order.
SWIFT_PARAMETERS = {
    "alias_peer": "_ alias, to peer",
    "alias_project": "_ alias, to project",
    "backup": "to path",
    "recover": "to path",
    "context": "_ query, budget, vector, touch, filter, card, conversations",
    "delete_where": "where filter",
    "export": "to path",
    "search": "_ query, limit, mode, vector, min_similarity, rerank, touch, filter",
    "set_config": "_ name, _ value",
    "supersede": "_ target, by",
    "Edit": "content, type, project, topic, weight, pinned, status, tags, metadata, session, peer, files, created_at,"
    " expires_at, vector, embed",
    "Filter": "project, projects, all_projects, include_global, types, tags, session, peer, topic, key_prefix, pinned,"
    " metadata, since, until, status",
    "NewFragment": "_ content, type, key, project, topic, weight, pinned, status, tags, metadata, session, peer, files,"
    " created_at, expires_at, vector, embed, source",
    "OpenOptions": "project, directory, require_project, model, create, read_only, offline, timeout, runtime",
    "ReviewFinding": "_ finding",
}
SWIFT_REQUIRED = {"Message.content"}
#: By default an enum is a `Word`, which is open to later values. These are an `enum`, or a plain `String`.
SWIFT_CLOSED_ENUMS = {"DateOrder", "Freshness", "ImportFormat", "Level", "Mode", "OnConflict", "Order", "Verdict"}
SWIFT_TEXT_ENUMS = {
    *("Engine", "EvidenceKind", "FileChange", "FileOutcome", "Health"),
    *("Language", "Link", "Origin", "Reason", "Role", "Stage"),
}
SWIFT_TYPES = {
    "Edit.files": "[FileRef]",
    "NewFragment.files": "[FileRef]",
    "NewFragment.source": "String",
    "OpenOptions.timeout": "TimeInterval",
    "Retro.date": "String",
}
#: Request structs that `SWIFT_TYPES` replaces everywhere.
SWIFT_WITHOUT_STRUCT = {"FileFields", "SourceFields"}


def mentioned() -> set[str]:
    """The name of every operation, type and field that has an entry above."""
    lists = [value for name, value in globals().items() if name.isupper() and isinstance(value, (set, dict))]
    return {name for entries in lists for name in entries} - MERGED_ENUMS.keys()
