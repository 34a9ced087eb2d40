-- Row-level security. The tables' owner is not bound by it. Any other role reaches only the projects
-- in its grants, and reads `global`.

-- These views run as the owner, and decide by the role that asks.
CREATE VIEW own_grants WITH (security_barrier) AS
SELECT project, can_write FROM grants WHERE pg_has_role(role::oid, 'USAGE')
UNION ALL SELECT 'global', FALSE FROM grants WHERE pg_has_role(role::oid, 'USAGE')
UNION ALL SELECT '', TRUE FROM pg_class WHERE oid = 'grants'::regclass AND pg_has_role(relowner, 'USAGE');
CREATE VIEW own_projects WITH (security_barrier) AS
SELECT id, can_write FROM own_grants JOIN projects ON name = project
UNION ALL SELECT id, can_write FROM own_grants CROSS JOIN projects WHERE project = '';

-- The setting `exclude` names projects, so a role sees only the entries that bear on its own.
CREATE VIEW visible_settings WITH (security_barrier) AS
SELECT project, name, CASE WHEN name <> 'exclude' THEN value ELSE (
    SELECT coalesce(json_agg(entry), '[]')::text FROM json_array_elements_text(value::json) AS entry
    WHERE EXISTS (
        SELECT FROM own_grants AS own
        WHERE own.project = '' OR starts_with(own.project || '/', rtrim(entry, '/') || '/')
            OR own.project IN (SELECT project FROM project_aliases WHERE alias = entry)
    )
) END AS value
FROM settings
WHERE EXISTS (SELECT FROM own_grants AS own WHERE settings.project = '' OR own.project IN ('', settings.project));

DECLARE
    -- Each of these takes a column, and leaves a place for TRUE to read or for can_write to write.
    by_id     constant text := '%s IN (SELECT id FROM own_projects WHERE %%s)';
    by_name   constant text := $$EXISTS (SELECT FROM own_grants AS own WHERE own.project IN ('', %s) AND %%s)$$;
    by_row    constant text := '(SELECT project FROM %s AS texts WHERE texts.row = %s)';
    any_grant constant text := 'EXISTS (SELECT FROM own_grants WHERE %s)';
    -- The low 40 bits of a slot are a row.
    slot_row  constant text := 'slot & 1099511627775';
    name      text;
    rule      text;
BEGIN
    FOREACH name IN ARRAY '{
        fragments, tombstones, verdict_keys, judgements, hunk_baselines, sessions, turns, unindexed_turns,
        passages, seen_events, command_runs, reflected, unannounced, injections, quotations, retros,
        retro_citations, milestones, postings, entries, term_totals, signs, sign_totals, passage_postings,
        passage_entries, passage_term_totals, passage_signs, passage_sign_totals, revisions, id_aliases,
        vectors, waiting, passage_vectors, passage_waiting, departures, projects, settings, project_aliases, bookmarks,
        receipts
    }'::text[] LOOP
        rule := CASE
            WHEN name = 'projects' THEN format(by_name, 'projects.name')
            WHEN name IN ('settings', 'project_aliases', 'bookmarks') THEN format(by_name, name || '.project')
            WHEN name IN ('revisions', 'id_aliases') THEN format(by_id, format(by_row, 'fragments', name || '.row'))
            WHEN name IN ('vectors', 'waiting') THEN format(by_id, format(by_row, 'fragments', slot_row))
            WHEN name IN ('passage_vectors', 'passage_waiting') THEN format(by_id, format(by_row, 'passages', slot_row))
            WHEN name = 'receipts' THEN any_grant
            ELSE format(by_id, 'project')
        END;
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY reads ON %I FOR SELECT USING (%s)', name, format(rule, 'TRUE'));
        -- An alias would send another project's writes here, so only the owner makes those.
        CONTINUE WHEN name = 'project_aliases';
        EXECUTE format('CREATE POLICY adds ON %I FOR INSERT WITH CHECK (%s)', name, format(rule, 'can_write'));
        CONTINUE WHEN name = 'projects';
        EXECUTE format('CREATE POLICY changes ON %I FOR UPDATE USING (%s)', name, format(rule, 'can_write'));
        EXECUTE format('CREATE POLICY removes ON %I FOR DELETE USING (%s)', name, format(rule, 'can_write'));
    END LOOP;
    FOREACH name IN ARRAY '{state, models, calibrations}'::text[] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY reads ON %I FOR SELECT USING (%s)', name, format(any_grant, 'TRUE'));
    END LOOP;
END;

-- The first writer describes the model, and any writer may change its own project's settings.
CREATE POLICY changes ON state FOR UPDATE USING (TRUE)
    WITH CHECK (EXISTS (SELECT FROM own_grants WHERE can_write));
CREATE POLICY identifies ON models FOR UPDATE USING (fingerprint IS NULL)
    WITH CHECK (EXISTS (SELECT FROM own_grants WHERE can_write));
CREATE POLICY adds ON calibrations FOR INSERT WITH CHECK (EXISTS (SELECT FROM own_grants WHERE can_write));
-- A peer's names are seen by the roles in whose projects that peer appears.
ALTER TABLE peer_aliases ENABLE ROW LEVEL SECURITY;
CREATE POLICY reads ON peer_aliases FOR SELECT USING (
    EXISTS (SELECT FROM own_grants WHERE project = '')
    OR EXISTS (SELECT FROM own_projects AS own, fragments WHERE project = own.id AND fragments.peer = peer_aliases.peer)
    OR EXISTS (SELECT FROM own_projects AS own, turns WHERE project = own.id AND turns.peer = peer_aliases.peer)
);
ALTER TABLE grants ENABLE ROW LEVEL SECURITY;
CREATE POLICY reads ON grants FOR SELECT USING (pg_has_role(role::oid, 'USAGE'));
