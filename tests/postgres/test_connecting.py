"""TLS, passwords, PgBouncer, schemas and what a server may lack."""

import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import memcore
import pytest
from servers import PASSWORD, Server


def opened(url, **options):
    return memcore.open(url, **{"project": "shop", "model": "none", **options})


def refusal(url, **options):
    with pytest.raises(memcore.MemcoreError) as failure:
        opened(url, **options)
    assert PASSWORD not in str(failure.value)
    return f"{failure.value.code}: {failure.value}"


def certificate(folder, name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    subprocess.run(
        ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *more], cwd=folder, check=True
    )
    return folder / f"{name}.crt"


def test_tls_is_verified_against_a_private_authority(server, tmp_path):
    assert "TLS" in refusal(server.url(sslmode="require"))
    authority, stranger = certificate(tmp_path, "authority"), certificate(tmp_path, "stranger")
    extensions = ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    certificate(tmp_path, "server", "-CA", "authority.crt", "-CAkey", "authority.key", *extensions)
    with Server() as secure:
        secure.stop()
        for name in ("server.crt", "server.key"):
            os.chown(shutil.copy(tmp_path / name, secure.folder / "data"), secure.folder.stat().st_uid, -1)
        secure.start("ssl = on")
        store = opened(secure.url(host="localhost", sslmode="verify-full", sslrootcert=authority))
        assert "the connection is encrypted" in [check.message for check in store.check()]
        opened(secure.url(sslmode="verify-ca", sslrootcert=authority)).add("Orders use ULIDs")
        assert "certificate" in refusal(secure.url(sslmode="verify-full", sslrootcert=authority))
        assert "certificate" in refusal(secure.url(host="localhost", sslmode="verify-full", sslrootcert=stranger))
        assert "certificate" in refusal(secure.url(host="localhost", sslmode="verify-full"))
        assert "sslrootcert" in refusal(secure.url(sslmode="verify-full", sslrootcert="missing.crt"))


def test_the_password_comes_from_the_environment_or_a_private_file(server, schema, tmp_path, monkeypatch):
    url = server.url(password=None, schema=schema)
    assert "PGPASSWORD" in refusal(url)
    assert "wrong-one" not in refusal(server.url(password="wrong-one"))
    file = tmp_path / ".pgpass"
    file.write_text(f"# team\r\nother:*:*:owner:no\r\n127.0.0.1:{server.port}:*:owner:{PASSWORD}\r\n")
    file.chmod(0o644)
    assert "only you can read" in refusal(url)
    file.chmod(0o600)
    opened(url)
    file.unlink()
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    opened(url)


def test_the_password_is_shown_and_saved_nowhere(server, schema, url, store, cli, tmp_path):
    assert store.path == server.url(password=None, schema=schema)
    (tmp_path / ".claude").mkdir()
    shown = [repr(store), repr(store.stats())]
    for command in (["init", "claude-code", "cursor"], ["stats"], ["doctor"], ["uninstall", "--dry-run"]):
        done = cli(*command, "--db", url, "--project", "shop")
        shown += [done.stdout, done.stderr]
    saved = [file.read_text(errors="replace") for file in tmp_path.rglob("*") if file.is_file()]
    assert store.path in str(saved) and ".pgpass" in str(shown)
    assert PASSWORD not in str([shown, saved, list(tmp_path.rglob("*"))])
    assert "a string such as" in refusal(type(tmp_path)(url))


def test_pgbouncer_in_transaction_mode(server, schema):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (server.folder / "users").write_text(f'"owner" "{PASSWORD}"\n')
    settings = server.folder / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\nmemcore = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {server.folder}/users\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    bouncer = subprocess.Popen(["/usr/sbin/pgbouncer", "-q", settings], user=server.folder.stat().st_uid)
    try:
        while socket.socket().connect_ex(("127.0.0.1", port)):
            assert bouncer.poll() is None
            time.sleep(0.05)

        def work(number):
            store = opened(server.url(port=port, schema=f"{schema}_{number % 2}"), model="external:2")
            for note in range(10):
                store.add(f"worker{number} note{note}", vector=[1, note], tags=[str(number)])
                assert len(store.search("worker", mode="keyword", tags=[str(number)], limit=20).hits) == note + 1
            return store

        with ThreadPoolExecutor(8) as threads:
            assert [store.stats().fragments for store in list(threads.map(work, range(8)))] == [40] * 8
    finally:
        bouncer.kill()
        bouncer.wait()


def test_a_schema_is_chosen_in_the_url_and_any_name_is_only_a_name(server):
    name = 'Team "A"; DROP'
    opened(server.url(schema=name).replace("+", "%20")).add("Orders use ULIDs")
    assert server.sql('SELECT content FROM "Team ""A""; DROP".memories') == "Orders use ULIDs"
    opened(server.url(options="-csearch_path=chosen")).add("In another schema")
    assert server.sql("SELECT count(*) FROM chosen.memories") == "1"
    assert refusal(server.url(schema="absent"), create=False).startswith("not_found")


def test_what_the_server_lacks_is_named(server):
    server.sql("CREATE DATABASE bare OWNER owner")
    assert "CREATE EXTENSION vector" in refusal(server.url(database="bare"))
    assert "CREATE SCHEMA" in refusal(server.url(server.add_role("powerless"), schema="wanted"))


def test_a_folder_without_a_remote_names_no_project(url):
    store = memcore.open(url, model="none")
    with pytest.raises(memcore.MemcoreError, match="MEMCORE_PROJECT"):
        store.add("Orders use ULIDs")


def test_another_versions_store_is_changed_only_on_command(server, schema, url, store, cli):
    store.add("Orders use ULIDs")
    server.sql(f"UPDATE {schema}.state SET analyzer = 0")
    assert "memcore db upgrade" in cli("search", "orders", "--db", url, "--project", "shop", status=1).stderr
    assert cli("db", "upgrade", "--db", url, "--json").json() == {"format": 2, "changed": True}
    assert store.search("orders").hits
    server.sql(f"UPDATE {schema}.state SET format = 3")
    assert refusal(url, model=None).startswith("newer_schema")
