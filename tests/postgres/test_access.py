"""Row-level security, as a role meets it in plain SQL and through memcore."""

import memcore
import pytest

SECRET = "quokka"


@pytest.fixture
def owner(url):
    """A store in which the project `quokka` has rows in every table that it can."""
    with memcore.open(
        url, project="shop", model="external:4", embedder=lambda texts: [[1, 2, 3, 4]] * len(texts)
    ) as store:
        store.add("Orders use ULIDs")
        store.scoped("global").add("Answer in English")
        other = store.scoped(SECRET)
        first = other.add("The quokka launch is in May", key="quokka-key", peer="quokka-peer", tags=[SECRET]).id
        other.update(first, content="The quokka launch is in June")
        other.delete(other.add("A deleted quokka").id)
        other.record_review("quokka finding", "dismissed", path="quokka.py", code="quokka()")
        said = [
            {"role": "user", "content": "We decided to buy quokka."},
            {"role": "assistant", "content": "The quokka is bought."},
        ]
        other.ingest(said, session="quokka-session")
        other.inject("quokka-later", prompt="what did we decide about the quokka?")
        other.retro("daily")
        other.set_config("recall.limit", 3, for_project=True)
        other.add("No quokka vector yet", embed=False)
        store.alias_project("quokka-alias", SECRET)
        store.alias_peer("quokka-nickname", "quokka-peer")
        store.exclude_project("quokka-excluded")
        yield store


@pytest.fixture
def role(server, schema):
    return server.add_role(f"bot_{schema}")


def relations(server, schema):
    query = f"SELECT relname FROM pg_class WHERE relnamespace = '{schema}'::regnamespace AND relkind IN ('r', 'v')"
    return server.sql(query).split()


def dump(server, schema, role, tables):
    return server.sql(*(f"SELECT '{table}', whole FROM {schema}.{table} AS whole" for table in tables), role=role)


def test_plain_sql_reaches_nothing_of_another_project(server, schema, owner, role):
    owner.grant(role)
    tables = relations(server, schema)
    assert SECRET not in dump(server, schema, role, tables)
    with_rows = {line.split("|")[0] for line in dump(server, schema, "owner", tables).splitlines()}
    assert with_rows >= {"revisions", "postings", "signs", "waiting", "passage_vectors", "passage_postings", "retros"}

    # Terms and vectors hold no words, so compare with what the role sees once the project is gone.
    hashed = [table for table in tables if table not in ("state", "receipts")]
    seen = dump(server, schema, role, hashed)
    owner.scoped(SECRET).wipe()
    assert dump(server, schema, role, hashed) == seen


@pytest.mark.parametrize("read_only", [False, True])
def test_plain_sql_changes_nothing_beyond_the_grant(server, schema, owner, role, read_only):
    owner.grant(role, project="shop" if read_only else "empty", read_only=read_only)
    tables = [table for table in relations(server, schema) if table != "receipts"]
    before = dump(server, schema, "owner", tables)
    attempts = [f"{verb} {schema}.{table}" for table in tables for verb in ("DELETE FROM", "TRUNCATE")]
    attempts += [
        f"UPDATE {schema}.fragments SET content = 'changed'",
        f"UPDATE {schema}.state SET model = 9",
        f"INSERT INTO {schema}.grants VALUES ('{role}', '', TRUE)",
        f"INSERT INTO {schema}.settings VALUES ('', 'capture.mode', '\"off\"')",
        f"INSERT INTO {schema}.project_aliases VALUES ('quokka', 'empty')",
        f"INSERT INTO {schema}.postings VALUES (1, 1, 1, '')",
    ]
    tolerant = [f"DO $$ BEGIN {each}; EXCEPTION WHEN OTHERS THEN NULL; END $$" for each in attempts]
    server.sql(*tolerant, role=role)
    assert dump(server, schema, "owner", tables) == before


def test_a_role_does_everything_in_its_own_project(server, schema, owner, role):
    owner.grant(role, project="new")
    url = server.url(role, schema=schema)
    bot = memcore.open(url, project="new", embedder=lambda texts: [[4, 3, 2, 1]] * len(texts))
    added = bot.add("Invoices are numbered per year").id
    bot.update(added, content="Invoices are numbered per month")
    bot.ingest([{"role": "user", "content": "Remember this: in all my projects, use tabs."}], session="s")
    bot.set_config("recall.limit", 5, for_project=True)
    bot.record_review("unused import", "dismissed", path="a.py", code="import os")
    assert bot.search("invoices month").hits[0].fragment.id == added
    assert "English" in bot.context().text
    assert bot.search_conversations("tabs").hits
    for report in (bot.erase_peer("ada", dry_run=True), bot.scrub(dry_run=True)):
        assert "only_granted_projects" in [warning.code for warning in report.warnings]

    assert {fragment.project for fragment in bot.list(all_projects=True)} == {"new", "global"}
    assert [check.message for check in bot.check() if check.status == "error"] == []
    assert bot.delete(added).remaining_in == ["server"]
    bot.sweep()
    assert bot.wipe().deleted > 0
    for call in (lambda: bot.scoped(SECRET).search("launch"), lambda: bot.scoped(SECRET).add("mine now")):
        with pytest.raises(memcore.MemcoreError, match=f'{role}.*"{SECRET}"') as failure:
            call()
        assert failure.value.code == "io"
    for call in (lambda: bot.grant(role, all_projects=True), lambda: bot.scoped("global").add("for all")):
        with pytest.raises(memcore.MemcoreError, match=role):
            call()


def test_a_reader_is_refused_every_write_and_then_revoked(server, schema, url, owner, role, cli):
    assert cli("db", "grant", role, "--db", url, "--project", "shop", "--read-only").stdout == f"{role} reads shop\n"
    bot = memcore.open(server.url(role, schema=schema), project="shop")
    own = bot.search("orders ULIDs").hits[0].fragment.id
    assert "ULIDs" in bot.inject("s", prompt="what ids do orders use? ULIDs?").text
    writes = [
        lambda: bot.add("x y z"),
        lambda: bot.pin(own),
        lambda: bot.delete(own),
        bot.wipe,
        lambda: bot.mark_used([own]),
    ]
    for write in writes:
        with pytest.raises(memcore.MemcoreError, match=f"{role}.*shop"):
            write()
    assert cli("db", "revoke", role, "--db", url, "--json").json() == []
    with pytest.raises(memcore.MemcoreError, match=role):
        bot.search("orders")
    bot.close()
    server.sql(f"DROP ROLE {role}")


@pytest.mark.parametrize(
    ("name", "code"), [("admin", "invalid_input"), ("owner", "invalid_input"), ('x"; --', "not_found")]
)
def test_a_grant_that_could_not_limit_is_refused(store, name, code):
    with pytest.raises(memcore.MemcoreError) as failure:
        store.grant(name)
    assert failure.value.code == code
