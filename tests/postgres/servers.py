"""A scratch PostgreSQL server, and a proxy that counts, delays or cuts what passes through it."""

import contextlib
import os
import queue
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

SCRIPT = Path(__file__).parents[2] / "scripts" / "scratch-postgres"
PASSWORD = "scratch-secret"
# The tests replace HOME, under which the script looks for its tools.
ENVIRONMENT = dict(os.environ)


class Server:
    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp())
        self.start(*settings)
        self.port = int((self.folder / "port").read_text())

    def _run(self, action, *arguments):
        return subprocess.run(
            [SCRIPT, action, self.folder, *arguments], text=True, capture_output=True, env=ENVIRONMENT
        )

    def start(self, *settings):
        done = self._run("start", *settings)
        assert done.returncode == 0, done.stderr

    def stop(self, mode="fast"):
        self._run("stop", mode)

    def try_sql(self, *statements, role="admin"):
        return self._run("sql", "--username", role, *(f"--command={each}" for each in statements))

    def sql(self, *statements, role="admin"):
        done = self.try_sql(*statements, role=role)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def add_role(self, name):
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
        return name

    def url(self, role="owner", password=PASSWORD, host="127.0.0.1", port=None, database="memcore", **parameters):
        user = f"{role}:{password}" if password else role
        return f"postgres://{user}@{host}:{port or self.port}/{database}?{urlencode(parameters)}".rstrip("?")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)


class Proxy:
    """Every answer arrives `delay` seconds late. `cut` is "before" or "after" the next COMMIT reaches the server."""

    def __init__(self, target):
        self.target = target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.delay = 0
        self.cut = None
        self.is_silent = False
        self.round_trips = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                Link(self, client, socket.create_connection(("127.0.0.1", self.target)))

    def count(self, work):
        """How often `work` waits for the server. The delay lets each batch leave whole before its answer."""
        self.delay, self.round_trips = 0.05, 0
        work()
        self.delay = 0
        return self.round_trips

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Link:
    def __init__(self, proxy, client, server):
        self.proxy, self.client, self.server = proxy, client, server
        self.answers = queue.SimpleQueue()
        self.is_answered = True
        self.is_cut = False
        for each in (client, server):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for work in (self._forward, self._receive, self._answer):
            threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work):
        with contextlib.suppress(OSError):
            work()

    def _forward(self):
        while data := self.client.recv(1 << 24):
            # A read ends with a ROLLBACK, for whose answer nobody waits.
            if self.is_answered and data != b"Q\0\0\0\x0dROLLBACK\0":
                self.is_answered = False
                self.proxy.round_trips += 1
            if self.proxy.cut and b"COMMIT\0" in data:
                when, self.proxy.cut, self.is_cut = self.proxy.cut, None, True
                self.server.sendall({"before": b"", "during": data[: data.index(b"COMMIT\0")], "after": data}[when])
                time.sleep(0.2)
                self.client.shutdown(socket.SHUT_RDWR)
                break
            if not self.proxy.is_silent:
                self.server.sendall(data)
        self.server.shutdown(socket.SHUT_RDWR)

    def _receive(self):
        while data := self.server.recv(1 << 20):
            self.answers.put((time.monotonic() + self.proxy.delay, data))
        self.answers.put((0, b""))

    def _answer(self):
        while True:
            due, data = self.answers.get()
            time.sleep(max(0, due - time.monotonic()))
            if not data:
                return self.client.shutdown(socket.SHUT_RDWR)
            if not self.is_cut:
                # Only a batch's last answer lets the client go on.
                self.is_answered |= (
                    data.endswith((b"Z\0\0\0\5T", b"Z\0\0\0\5I"))
                    and self.answers.empty()
                    and b"ROLLBACK" not in data[-20:]
                )
                self.client.sendall(data)
