-- Format 1. docs/storage-format.md describes it. Times are microseconds since 1970, in UTC.

-- This table stays first, and stamp its last column: stamp.rs reads it from the raw page.
CREATE TABLE state (
    id               INTEGER PRIMARY KEY CHECK (id = 1),
    changes          INTEGER NOT NULL DEFAULT 0,
    settings_version INTEGER NOT NULL DEFAULT 0,
    analyzer         INTEGER NOT NULL,
    model            INTEGER NOT NULL,
    next_model       INTEGER,
    purge_due        INTEGER,
    stamp            TEXT    NOT NULL
);

CREATE TABLE models (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL,
    width       INTEGER,
    fingerprint TEXT
);

CREATE TABLE settings (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (project, name)
) WITHOUT ROWID;

CREATE TABLE projects (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE project_aliases (
    alias   TEXT PRIMARY KEY,
    project TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE peer_aliases (
    alias TEXT PRIMARY KEY,
    peer  TEXT NOT NULL
) WITHOUT ROWID;

-- The long columns come last, so that a scan of the short ones never reads overflow pages.
CREATE TABLE fragments (
    row           INTEGER PRIMARY KEY AUTOINCREMENT,
    project       INTEGER NOT NULL,
    changed       INTEGER NOT NULL,
    status        TEXT    NOT NULL,
    type          TEXT    NOT NULL,
    weight        REAL    NOT NULL,
    pinned        INTEGER NOT NULL,
    idle_since    INTEGER NOT NULL,
    use_count     INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    stored_at     INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    last_used_at  INTEGER,
    expires_at    INTEGER,
    archived_at   INTEGER,
    archived_from TEXT,
    id            TEXT    NOT NULL UNIQUE,
    identity      BLOB,
    checksum      INTEGER NOT NULL,
    revision      INTEGER NOT NULL,
    revision_id   INTEGER NOT NULL,
    parent_id     INTEGER,
    edition       INTEGER NOT NULL DEFAULT 0,
    superseded_by TEXT,
    key           TEXT,
    topic         TEXT,
    session       TEXT,
    peer          TEXT,
    surface       TEXT    NOT NULL,
    turn          TEXT,
    tags          TEXT,
    files         TEXT,
    content       TEXT    NOT NULL,
    metadata      TEXT,
    CHECK ((key IS NULL) <> (identity IS NULL))
);
CREATE UNIQUE INDEX fragments_by_key ON fragments (project, key) WHERE key IS NOT NULL;
CREATE UNIQUE INDEX fragments_by_identity ON fragments (project, identity) WHERE identity IS NOT NULL;
CREATE UNIQUE INDEX fragments_by_topic ON fragments (project, topic, ifnull(peer, ''))
    WHERE topic IS NOT NULL AND status = 'active';
CREATE INDEX fragments_by_project ON fragments (project);
CREATE INDEX fragments_by_change ON fragments (changed);
CREATE INDEX fragments_by_time ON fragments (project, created_at);
CREATE INDEX fragments_by_session ON fragments (project, session, created_at) WHERE session IS NOT NULL;
CREATE INDEX fragments_by_peer ON fragments (project, peer) WHERE peer IS NOT NULL;
CREATE INDEX fragments_by_expiry ON fragments (project, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX fragments_by_successor ON fragments (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX fragments_by_turn ON fragments (project, turn) WHERE turn IS NOT NULL;
CREATE INDEX fragments_reviews ON fragments (project) WHERE type = 'review';
CREATE INDEX fragments_reflections ON fragments (project) WHERE surface = 'reflection';
CREATE INDEX fragments_closed ON fragments (project, updated_at) WHERE status = 'done' OR archived_from = 'done';
CREATE INDEX fragments_pinned ON fragments (project, pinned) WHERE pinned;
CREATE INDEX fragments_not_active ON fragments (project, status) WHERE status <> 'active';

CREATE TABLE revisions (
    row         INTEGER NOT NULL,
    revision    INTEGER NOT NULL,
    revision_id INTEGER NOT NULL,
    parent_id   INTEGER,
    fragment    TEXT    NOT NULL
);
CREATE INDEX revisions_by_row ON revisions (row, revision);

CREATE TABLE id_aliases (
    alias TEXT PRIMARY KEY,
    row   INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX id_aliases_by_row ON id_aliases (row);

CREATE TABLE tombstones (
    id      TEXT PRIMARY KEY,
    project INTEGER NOT NULL,
    fate    TEXT    NOT NULL,
    at      INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE sessions (
    project       INTEGER NOT NULL,
    name          TEXT    NOT NULL,
    touched_at    INTEGER NOT NULL,
    prompts       INTEGER NOT NULL DEFAULT 0,
    is_off_record INTEGER NOT NULL DEFAULT 0,
    last_prompt   TEXT,
    PRIMARY KEY (project, name)
) WITHOUT ROWID;

CREATE TABLE turns (
    row        INTEGER PRIMARY KEY AUTOINCREMENT,
    project    INTEGER NOT NULL,
    id         TEXT    NOT NULL,
    session    TEXT    NOT NULL,
    peer       TEXT,
    role       TEXT    NOT NULL,
    at         INTEGER NOT NULL,
    stored_at  INTEGER NOT NULL,
    is_pending INTEGER NOT NULL,
    standing   TEXT    NOT NULL,
    parent     TEXT,
    text       TEXT    NOT NULL,
    UNIQUE (project, id)
);
CREATE INDEX turns_by_session ON turns (project, session);
CREATE INDEX turns_by_time ON turns (project, at);
CREATE INDEX turns_by_peer ON turns (project, peer) WHERE peer IS NOT NULL;
CREATE INDEX turns_pending ON turns (project) WHERE is_pending;

-- These two hold hashes and no text, and outlive what they stand for.
CREATE TABLE seen_events (
    project INTEGER NOT NULL,
    id      TEXT    NOT NULL,
    PRIMARY KEY (project, id)
) WITHOUT ROWID;
CREATE TABLE command_runs (
    project INTEGER NOT NULL,
    command TEXT    NOT NULL,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (project, command)
) WITHOUT ROWID;

-- pair is a hash of two findings.
CREATE TABLE judgements (
    project INTEGER NOT NULL,
    pair    TEXT    NOT NULL,
    is_same INTEGER NOT NULL,
    PRIMARY KEY (project, pair)
) WITHOUT ROWID;

-- last_row is the peer's last turn that a reflection has read.
CREATE TABLE reflected (
    project  INTEGER NOT NULL,
    peer     TEXT    NOT NULL,
    last_row INTEGER NOT NULL,
    PRIMARY KEY (project, peer)
) WITHOUT ROWID;

CREATE TABLE retros (
    project INTEGER NOT NULL,
    period  TEXT    NOT NULL,
    digest  TEXT    NOT NULL,
    lines   TEXT    NOT NULL,
    UNIQUE (project, period)
);
CREATE TABLE retro_citations (
    project INTEGER NOT NULL,
    period  TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    PRIMARY KEY (project, period, id)
) WITHOUT ROWID;
CREATE INDEX retro_citations_by_id ON retro_citations (id);

CREATE TABLE injections (
    project    INTEGER NOT NULL,
    session    TEXT    NOT NULL,
    row        INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    is_in_view INTEGER NOT NULL,
    PRIMARY KEY (project, session, row)
) WITHOUT ROWID;

CREATE TABLE bookmarks (
    path     TEXT PRIMARY KEY,
    project  TEXT    NOT NULL,
    session  TEXT    NOT NULL,
    offset   INTEGER NOT NULL,
    checksum INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE milestones (
    project INTEGER NOT NULL,
    name    TEXT    NOT NULL,
    at      INTEGER NOT NULL,
    note    TEXT,
    PRIMARY KEY (project, name)
) WITHOUT ROWID;

-- In these two, slot = model << 40 | row.
CREATE TABLE vectors (
    slot INTEGER PRIMARY KEY,
    data BLOB NOT NULL
);
CREATE TABLE waiting (
    slot INTEGER PRIMARY KEY
);

-- The search index, derived from fragments and vectors. A rewritten block gets a new id.
CREATE TABLE term_blocks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    project  INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    is_full  INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    UNIQUE (project, last_row)
);
CREATE TABLE sign_blocks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    project  INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    model    INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    UNIQUE (project, last_row, model)
);

CREATE VIEW memories AS
SELECT f.id, f.type, f.content, p.name AS project, f.weight, f.pinned, f.status, f.key, f.topic,
       ifnull(f.tags, '[]') AS tags, ifnull(f.metadata, '{}') AS metadata, f.session, f.peer,
       f.surface AS source, ifnull(f.files, '[]') AS files, f.revision, f.use_count,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.created_at / 1000000, 'unixepoch') AS created_at,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.stored_at / 1000000, 'unixepoch') AS stored_at,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.updated_at / 1000000, 'unixepoch') AS updated_at,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.last_used_at / 1000000, 'unixepoch') AS last_used_at,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.expires_at / 1000000, 'unixepoch') AS expires_at
FROM fragments AS f JOIN projects AS p ON p.id = f.project;
