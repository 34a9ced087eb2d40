-- From format 1 to format 2. docs/storage-format.md describes it.

-- data is JSON: what was measured about the model on the built-in sample.
CREATE TABLE calibrations (
    model INTEGER PRIMARY KEY,
    data  TEXT NOT NULL
);

-- The parts of turns that conversation search ranks. They are derived from turns, and never synced.
-- peer is whom the exchange is private to. The first lead bytes of content repeat the request.
CREATE TABLE passages (
    row         INTEGER PRIMARY KEY AUTOINCREMENT,
    project     INTEGER NOT NULL,
    changed     INTEGER NOT NULL,
    turn        INTEGER NOT NULL,
    request     INTEGER,
    start       INTEGER NOT NULL,
    at          INTEGER NOT NULL,
    is_quotable INTEGER NOT NULL,
    lead        INTEGER NOT NULL,
    session     TEXT    NOT NULL,
    peer        TEXT,
    content     TEXT    NOT NULL,
    checksum    INTEGER NOT NULL
);
CREATE INDEX passages_by_project ON passages (project);
CREATE INDEX passages_by_turn ON passages (turn);
CREATE INDEX passages_by_request ON passages (request) WHERE request IS NOT NULL;
CREATE INDEX passages_by_session ON passages (project, session, at);
CREATE INDEX passages_by_time ON passages (project, at);
CREATE INDEX passages_by_peer ON passages (project, peer) WHERE peer IS NOT NULL;

-- The turns that have not been cut into passages yet.
CREATE TABLE unindexed_turns (
    project INTEGER NOT NULL,
    turn    INTEGER NOT NULL,
    PRIMARY KEY (project, turn)
) WITHOUT ROWID;
INSERT INTO unindexed_turns SELECT project, row FROM turns;

-- These four are to passages what the tables without the prefix are to fragments.
CREATE TABLE passage_vectors (
    slot     INTEGER PRIMARY KEY,
    data     BLOB    NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE TABLE passage_waiting (
    slot INTEGER PRIMARY KEY
);
CREATE TABLE passage_term_blocks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    project  INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    is_full  INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    UNIQUE (project, last_row)
);
CREATE TABLE passage_sign_blocks (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    project  INTEGER NOT NULL,
    last_row INTEGER NOT NULL,
    model    INTEGER NOT NULL,
    data     BLOB    NOT NULL,
    UNIQUE (project, last_row, model)
);

-- The passages that were injected into each session.
CREATE TABLE quotations (
    project    INTEGER NOT NULL,
    session    TEXT    NOT NULL,
    turn       INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    is_in_view INTEGER NOT NULL,
    PRIMARY KEY (project, session, turn, start)
) WITHOUT ROWID;

-- The fragments that capture stored or retired, and that the user has not been told of.
CREATE TABLE unannounced (
    project INTEGER NOT NULL,
    row     INTEGER NOT NULL,
    PRIMARY KEY (project, row)
) WITHOUT ROWID;

-- The migration fills these in. A later NULL is damage.
ALTER TABLE turns ADD COLUMN checksum INTEGER;
ALTER TABLE revisions ADD COLUMN checksum INTEGER;
ALTER TABLE vectors ADD COLUMN checksum INTEGER;

ALTER TABLE injections ADD COLUMN reason TEXT;
ALTER TABLE sessions ADD COLUMN compacted_at INTEGER;
CREATE INDEX turns_by_parent ON turns (project, session, parent) WHERE parent IS NOT NULL;
CREATE INDEX turns_pending_by_session ON turns (project, session) WHERE is_pending;

-- Finds the verdicts that may apply to a finding. subject and code are hashes, derived from fragments.
CREATE TABLE verdict_keys (
    project INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    code    INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    row     INTEGER NOT NULL,
    PRIMARY KEY (project, subject, code, at, row)
) WITHOUT ROWID;
CREATE INDEX verdict_keys_by_row ON verdict_keys (row);

-- data is JSON, and holds only numbers: how near each rule has been to the hunks seen so far.
CREATE TABLE hunk_baselines (
    project INTEGER PRIMARY KEY,
    data    TEXT NOT NULL
);

-- The ids that have left each project, for the feed of changes. seen_at is when a sweep first saw one.
CREATE TABLE departures (
    project INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    row     INTEGER NOT NULL,
    id      TEXT    NOT NULL,
    seen_at INTEGER,
    PRIMARY KEY (project, changed, row)
) WITHOUT ROWID;
