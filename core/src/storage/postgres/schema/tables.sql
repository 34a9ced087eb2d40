-- Format 2 on PostgreSQL. The tables are those of the SQLite file, which docs/storage-format.md
-- describes, except for the search index and the last two. Text sorts by its bytes, as it does there.

CREATE TABLE state (
    id               int PRIMARY KEY DEFAULT 1 CHECK (id = 1),
    store_id         text COLLATE "C" NOT NULL,
    format           bigint NOT NULL,
    settings_version bigint NOT NULL DEFAULT 0,
    analyzer         bigint NOT NULL,
    model            bigint NOT NULL,
    next_model       bigint
);
CREATE TABLE models (id bigserial PRIMARY KEY, name text COLLATE "C" NOT NULL, width bigint, fingerprint text COLLATE "C");
CREATE TABLE calibrations (model bigint PRIMARY KEY, data text COLLATE "C" NOT NULL);
CREATE TABLE settings (project text COLLATE "C", name text COLLATE "C", value text COLLATE "C" NOT NULL, PRIMARY KEY (project, name));
CREATE TABLE projects (id bigserial PRIMARY KEY, name text COLLATE "C" NOT NULL UNIQUE);
CREATE TABLE project_aliases (alias text COLLATE "C" PRIMARY KEY, project text COLLATE "C" NOT NULL);
CREATE TABLE peer_aliases (alias text COLLATE "C" PRIMARY KEY, peer text COLLATE "C" NOT NULL);

-- jsonb refuses an escaped NUL, so JSON is kept as text and converted for filters.
CREATE FUNCTION as_json(source text) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN replace(source, E'\\u0000', E'\\u0001\\u0001')::jsonb;

-- A key or a topic may be too long for an index, so its start and a hash stand in for it.
CREATE SEQUENCE fragment_rows;
CREATE TABLE fragments (
    row           bigint PRIMARY KEY,
    project       bigint NOT NULL,
    changed       bigint NOT NULL,
    status        text COLLATE "C" NOT NULL,
    type          text COLLATE "C" NOT NULL,
    weight        float8 NOT NULL,
    pinned        boolean NOT NULL,
    idle_since    bigint NOT NULL,
    use_count     bigint NOT NULL,
    created_at    bigint NOT NULL,
    stored_at     bigint NOT NULL,
    updated_at    bigint NOT NULL,
    last_used_at  bigint,
    expires_at    bigint,
    archived_at   bigint,
    archived_from text COLLATE "C",
    id            text COLLATE "C" NOT NULL UNIQUE,
    identity      bytea,
    checksum      bigint NOT NULL,
    revision      bigint NOT NULL,
    revision_id   bigint NOT NULL,
    parent_id     bigint,
    edition       bigint NOT NULL DEFAULT 0,
    superseded_by text COLLATE "C",
    key           text COLLATE "C",
    key_start     text COLLATE "C" GENERATED ALWAYS AS (left(key, 200)) STORED,
    topic         text COLLATE "C",
    topic_start   text COLLATE "C" GENERATED ALWAYS AS (left(topic, 200)) STORED,
    session       text COLLATE "C",
    peer          text COLLATE "C",
    surface       text COLLATE "C" NOT NULL,
    turn          text COLLATE "C",
    tags          text COLLATE "C",
    files         text COLLATE "C",
    content       text COLLATE "C" NOT NULL,
    metadata      text COLLATE "C",
    CHECK ((key IS NULL) <> (identity IS NULL))
) WITH (fillfactor = 90);
CREATE UNIQUE INDEX fragments_by_key ON fragments (project, key_start, hashtextextended(key, 0))
    WHERE key_start IS NOT NULL;
CREATE UNIQUE INDEX fragments_by_identity ON fragments (project, identity) WHERE identity IS NOT NULL;
CREATE UNIQUE INDEX fragments_by_topic
    ON fragments (project, topic_start, hashtextextended(topic, 0), hashtextextended(coalesce(peer, ''), 0))
    WHERE topic_start IS NOT NULL AND status = 'active';
CREATE INDEX fragments_by_project ON fragments (project, row);
CREATE INDEX fragments_by_change ON fragments (project, changed, row);
CREATE INDEX fragments_by_time ON fragments (project, created_at, row);
CREATE INDEX fragments_by_session ON fragments (project, session, created_at, row) WHERE session IS NOT NULL;
CREATE INDEX fragments_by_peer ON fragments (project, peer, row) WHERE peer IS NOT NULL;
CREATE INDEX fragments_by_successor ON fragments (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX fragments_by_turn ON fragments (project, turn) WHERE turn IS NOT NULL;
CREATE INDEX fragments_with_files ON fragments (project) WHERE files IS NOT NULL;
CREATE INDEX fragments_reviews ON fragments (project) WHERE type = 'review';
CREATE INDEX fragments_reflections ON fragments (project) WHERE surface = 'reflection';
CREATE INDEX fragments_closed ON fragments (project, updated_at) WHERE status = 'done' OR archived_from = 'done';
CREATE INDEX fragments_pinned ON fragments (project) WHERE pinned;
CREATE INDEX fragments_not_active ON fragments (project, status, row) WHERE status <> 'active';

CREATE TABLE revisions (
    rowid       bigserial PRIMARY KEY,
    row         bigint NOT NULL,
    revision    bigint NOT NULL,
    revision_id bigint NOT NULL,
    parent_id   bigint,
    fragment    text COLLATE "C" NOT NULL,
    checksum    bigint NOT NULL
);
CREATE INDEX revisions_by_row ON revisions (row, revision);
CREATE TABLE id_aliases (alias text COLLATE "C" PRIMARY KEY, row bigint NOT NULL);
CREATE INDEX id_aliases_by_row ON id_aliases (row);
CREATE TABLE tombstones (id text COLLATE "C" PRIMARY KEY, project bigint NOT NULL, fate text COLLATE "C" NOT NULL, at bigint NOT NULL);
CREATE INDEX tombstones_by_project ON tombstones (project);

CREATE TABLE departures (
    project bigint,
    changed bigint,
    row     bigint,
    id      text COLLATE "C" NOT NULL,
    seen_at bigint,
    PRIMARY KEY (project, changed, row)
);

CREATE TABLE verdict_keys (
    project bigint,
    subject bigint,
    code    bigint,
    at      bigint,
    row     bigint,
    PRIMARY KEY (project, subject, code, at, row)
);
CREATE INDEX verdict_keys_by_row ON verdict_keys (row);
CREATE TABLE judgements (project bigint, pair text COLLATE "C", is_same boolean NOT NULL, PRIMARY KEY (project, pair));
CREATE TABLE hunk_baselines (project bigint PRIMARY KEY, data text COLLATE "C" NOT NULL);

CREATE TABLE sessions (
    project       bigint,
    name          text COLLATE "C",
    touched_at    bigint NOT NULL,
    prompts       bigint NOT NULL DEFAULT 0,
    is_off_record boolean NOT NULL DEFAULT FALSE,
    last_prompt   text COLLATE "C",
    compacted_at  bigint,
    PRIMARY KEY (project, name)
);
CREATE TABLE turns (
    row        bigserial PRIMARY KEY,
    project    bigint NOT NULL,
    id         text COLLATE "C" NOT NULL,
    session    text COLLATE "C" NOT NULL,
    peer       text COLLATE "C",
    role       text COLLATE "C" NOT NULL,
    at         bigint NOT NULL,
    stored_at  bigint NOT NULL,
    is_pending boolean NOT NULL,
    standing   text COLLATE "C" NOT NULL,
    parent     text COLLATE "C",
    text       text COLLATE "C" NOT NULL,
    checksum   bigint NOT NULL,
    UNIQUE (project, id)
);
CREATE INDEX turns_by_session ON turns (project, session, row);
CREATE INDEX turns_by_time ON turns (project, at);
CREATE INDEX turns_by_peer ON turns (project, peer) WHERE peer IS NOT NULL;
CREATE INDEX turns_by_parent ON turns (project, session, parent) WHERE parent IS NOT NULL;
CREATE INDEX turns_pending ON turns (project, session, row) WHERE is_pending;
CREATE TABLE unindexed_turns (project bigint, turn bigint, PRIMARY KEY (project, turn));
CREATE TABLE passages (
    row         bigserial PRIMARY KEY,
    project     bigint NOT NULL,
    changed     bigint NOT NULL,
    turn        bigint NOT NULL,
    request     bigint,
    start       bigint NOT NULL,
    at          bigint NOT NULL,
    is_quotable boolean NOT NULL,
    lead        bigint NOT NULL,
    session     text COLLATE "C" NOT NULL,
    peer        text COLLATE "C",
    content     text COLLATE "C" NOT NULL,
    checksum    bigint NOT NULL
);
CREATE INDEX passages_by_project ON passages (project, row);
CREATE INDEX passages_by_turn ON passages (turn);
CREATE INDEX passages_by_request ON passages (request) WHERE request IS NOT NULL;
CREATE INDEX passages_by_time ON passages (project, at);
CREATE INDEX passages_by_peer ON passages (project, peer) WHERE peer IS NOT NULL;

CREATE TABLE seen_events (project bigint, id text COLLATE "C", PRIMARY KEY (project, id));
CREATE TABLE command_runs (project bigint, command text COLLATE "C", runs bigint NOT NULL, PRIMARY KEY (project, command));
CREATE TABLE reflected (project bigint, peer text COLLATE "C", last_row bigint NOT NULL, PRIMARY KEY (project, peer));
CREATE TABLE unannounced (project bigint, row bigint, PRIMARY KEY (project, row));
CREATE TABLE injections (
    project    bigint,
    session    text COLLATE "C",
    row        bigint,
    at         bigint NOT NULL,
    is_in_view bigint NOT NULL,
    reason     text,
    PRIMARY KEY (project, session, row)
);
CREATE TABLE quotations (
    project    bigint,
    session    text COLLATE "C",
    turn       bigint,
    start      bigint,
    is_in_view bigint NOT NULL,
    PRIMARY KEY (project, session, turn, start)
);
CREATE TABLE retros (
    project bigint,
    period  text COLLATE "C",
    digest  text COLLATE "C" NOT NULL,
    lines   text COLLATE "C" NOT NULL,
    PRIMARY KEY (project, period)
);
CREATE TABLE retro_citations (project bigint, period text COLLATE "C", id text COLLATE "C", PRIMARY KEY (project, period, id));
CREATE INDEX retro_citations_by_id ON retro_citations (id);

-- A bookmark's path, and the name of the milestone for a checkout, start with the host's name.
CREATE TABLE bookmarks (
    path     text COLLATE "C" PRIMARY KEY,
    project  text COLLATE "C" NOT NULL,
    session  text COLLATE "C" NOT NULL,
    "offset" bigint NOT NULL,
    checksum bigint NOT NULL
);
CREATE TABLE milestones (project bigint, name text COLLATE "C", at bigint NOT NULL, note text COLLATE "C", PRIMARY KEY (project, name));

CREATE TABLE vectors (slot bigint PRIMARY KEY, data bytea NOT NULL, checksum bigint NOT NULL);
CREATE TABLE waiting (slot bigint PRIMARY KEY);

-- The keyword index. A project's passages are numbered as they are indexed, and a bucket is a range of
-- those numbers. terms lists a text's term hashes, by which its postings are found to remove them.
CREATE TABLE postings (
    project bigint,
    term    bigint,
    bucket  bigint,
    data    bytea NOT NULL,
    PRIMARY KEY (project, term, bucket)
) WITH (toast_tuple_target = 8160, fillfactor = 80);
CREATE TABLE entries (
    project  bigint,
    row      bigint,
    bucket   bigint NOT NULL,
    passages bigint NOT NULL,
    length   bigint NOT NULL,
    terms    bytea NOT NULL,
    PRIMARY KEY (project, row)
);
CREATE TABLE term_totals (
    project   bigint PRIMARY KEY,
    numbered  bigint NOT NULL,
    passages  bigint NOT NULL,
    length    bigint NOT NULL,
    languages bigint NOT NULL
);

-- The vector index: the signs of each vector less its project's centre.
CREATE TABLE signs (project bigint NOT NULL, model bigint NOT NULL, row bigint NOT NULL, bits varbit NOT NULL);
CREATE INDEX signs_by_row ON signs (project, model, row);
CREATE TABLE sign_totals (
    project    bigint,
    model      bigint,
    count      bigint NOT NULL,
    sum        bytea NOT NULL,
    centred_at bigint NOT NULL,
    centre     real[] NOT NULL,
    PRIMARY KEY (project, model)
) WITH (toast_tuple_target = 8160);

CREATE TABLE passage_vectors (LIKE vectors INCLUDING ALL);
CREATE TABLE passage_waiting (LIKE waiting INCLUDING ALL);
CREATE TABLE passage_postings (LIKE postings INCLUDING ALL) WITH (toast_tuple_target = 8160, fillfactor = 80);
CREATE TABLE passage_entries (LIKE entries INCLUDING ALL);
CREATE TABLE passage_term_totals (LIKE term_totals INCLUDING ALL);
CREATE TABLE passage_signs (LIKE signs INCLUDING ALL);
CREATE TABLE passage_sign_totals (LIKE sign_totals INCLUDING ALL) WITH (toast_tuple_target = 8160);

-- A random token of each recent commit, for a client that lost its connection before the answer.
CREATE TABLE receipts (token bigint PRIMARY KEY, at timestamptz NOT NULL DEFAULT now());
CREATE INDEX receipts_by_time ON receipts (at);

-- The projects that a role may use. The project '' stands for all of them.
CREATE TABLE grants (role regrole, project text COLLATE "C", can_write boolean NOT NULL, PRIMARY KEY (role, project));

CREATE VIEW memories WITH (security_invoker) AS
SELECT f.id, f.type, f.content, p.name AS project, f.weight, f.pinned, f.status, f.key, f.topic,
       as_json(coalesce(f.tags, '[]')) AS tags, as_json(coalesce(f.metadata, '{}')) AS metadata,
       f.session, f.peer, f.surface AS source, as_json(coalesce(f.files, '[]')) AS files, f.revision,
       f.use_count, to_timestamp(f.created_at / 1e6) AS created_at, to_timestamp(f.stored_at / 1e6) AS stored_at,
       to_timestamp(f.updated_at / 1e6) AS updated_at, to_timestamp(f.last_used_at / 1e6) AS last_used_at,
       to_timestamp(f.expires_at / 1e6) AS expires_at
FROM fragments AS f JOIN projects AS p ON p.id = f.project;
