"""Masking, both ways, and its time on the worst input: `masking.py DATA_FOLDER WORK_FOLDER`."""

import csv
import json
import random
import re
import string
import sys
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memcore
from common import latency, report

EACH = 20
RANDOM = random.Random(1)
MIXED, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
UPPER, URL_SAFE, BASE64 = string.ascii_uppercase + string.digits, MIXED + "-_", MIXED + "+/"
WORDS = ["amber", "canyon", "falcon", "garden", "harbor", "lantern", "meadow", "orchid", "pepper", "river", "walnut"]


def run(alphabet: str, length: int) -> str:
    return "".join(RANDOM.choices(alphabet, k=length))


def shaped(prefix: str, alphabet: str, length: int) -> Callable[[], str]:
    return lambda: prefix + run(alphabet, length)


# Each by the name that it would be given. All are made up here, in the shapes that their issuers use.
KINDS: dict[str, Callable[[], str]] = {
    "anthropic api key": shaped("sk-ant-api03-", URL_SAFE, 95),
    "openai api key": shaped("sk-proj-", URL_SAFE, 120),
    "github token": shaped("ghp_", MIXED, 36),
    "github fine grained token": shaped("github_pat_", MIXED, 82),
    "gitlab token": shaped("glpat-", URL_SAFE, 20),
    "aws access key id": shaped("AKIA", UPPER, 16),
    "aws secret access key": shaped("", BASE64, 40),
    "azure account key": lambda: run(BASE64, 86) + "==",
    "google api key": shaped("AIza", URL_SAFE, 35),
    "google client secret": shaped("GOCSPX-", URL_SAFE, 28),
    "slack bot token": lambda: f"xoxb-{run(string.digits, 12)}-{run(string.digits, 13)}-{run(MIXED, 24)}",
    "stripe secret key": shaped("sk_live_", MIXED, 24),
    "sendgrid api key": lambda: f"SG.{run(URL_SAFE, 22)}.{run(URL_SAFE, 43)}",
    "twilio auth token": shaped("", HEX, 32),
    "npm token": shaped("npm_", MIXED, 36),
    "pypi token": shaped("pypi-AgEIcHlwaS5vcmc", URL_SAFE, 80),
    "huggingface token": shaped("hf_", string.ascii_letters, 34),
    "digitalocean token": shaped("dop_v1_", HEX, 64),
    "shopify access token": shaped("shpat_", HEX, 32),
    "databricks token": shaped("dapi", HEX, 32),
    "docker token": shaped("dckr_pat_", URL_SAFE, 27),
    "vault token": shaped("hvs.", URL_SAFE, 90),
    "telegram bot token": lambda: f"{run(string.digits, 10)}:AA{run(URL_SAFE, 33)}",
    "discord bot token": lambda: f"M{run(MIXED, 25)}.{run(URL_SAFE, 6)}.{run(URL_SAFE, 38)}",
    "alibaba access key": shaped("LTAI", MIXED, 20),
    "deepseek api key": shaped("sk-", HEX, 32),
    "kakao rest api key": shaped("", HEX, 32),
    "naver client secret": shaped("", MIXED, 10),
    "mailgun api key": shaped("key-", HEX, 32),
    "datadog app key": shaped("", HEX, 40),
    "cloudflare api token": shaped("", URL_SAFE, 40),
    "heroku api key": lambda: str(uuid.UUID(int=RANDOM.getrandbits(128))),
    "sentry auth token": shaped("sntryu_", HEX, 64),
    "session token": lambda: f"eyJ{run(URL_SAFE, 33)}.eyJ{run(URL_SAFE, 70)}.{run(URL_SAFE, 43)}",
    "django secret key": shaped("", string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
    "db password": shaped("", MIXED + "!#%*", 14),
    "admin password": lambda: RANDOM.choice(WORDS).title() + run(string.digits, 4) + "!",
    "wifi password": lambda: RANDOM.choice(WORDS) + RANDOM.choice(WORDS),
    "backup passphrase": lambda: " ".join(RANDOM.sample(WORDS, 4)),
}


def camel(name: str) -> str:
    return re.sub(r" (.)", lambda letter: letter[1].upper(), name)


def plain(secret: str) -> str:
    return f"'{secret}'" if re.search(r"[ #&*!(%@]", secret) else secret


FORMS: dict[str, Callable[[str, str], str]] = {
    "env": lambda name, secret: f"DEBUG=1\n{name.upper().replace(' ', '_')}={plain(secret)}\nPORT=80",
    "json": lambda name, secret: json.dumps({"region": "eu", camel(name): secret}),
    "yaml": lambda name, secret: f"service:\n  {name.replace(' ', '_')}: {plain(secret)}\n  retries: 3",
    "shell": lambda name, secret: f"deploy --env prod --{name.replace(' ', '-')} {plain(secret)} --wait",
    "url": lambda name, secret: f"https://example.com/v1?{name.replace(' ', '_')}={secret.replace(' ', '+')}&page=2",
    "prose": lambda name, secret: f"For staging, the {name} is {secret} until Friday.",
    "unnamed": lambda _, secret: f"Try again with {secret} and tell me",
}


def masked(store: memcore.MemoryStore, project: str, texts: list[str]) -> list[str]:
    store = store.scoped(project)
    assert store.add_many({"content": text, "key": str(place)} for place, text in enumerate(texts)).failed == 0
    return [fragment.content for fragment in sorted(store.list(), key=lambda fragment: int(fragment.key or 0))]


def caught(store: memcore.MemoryStore, form: str) -> dict[str, Any]:
    """A secret counts as missed if six characters in a row of its second half are left."""
    secrets = [(name, make()) for name, make in KINDS.items() for _ in range(EACH)]
    texts = masked(store, form, [FORMS[form](name, secret) for name, secret in secrets])
    missed = Counter(
        name
        for (name, secret), text in zip(secrets, texts)
        if any(secret[at : at + 6] in text for at in range(min(len(secret) // 2, len(secret) - 6), len(secret) - 5))
    )
    return {"caught": round(1 - missed.total() / len(secrets), 3), "missed": dict(missed)}


def alarms(store: memcore.MemoryStore, data: Path, work: Path) -> dict[str, Any]:
    csv.field_size_limit(1 << 30)
    with (data / "hadoop-bugs.csv").open(encoding="utf-8", newline="") as file:
        reports = [f"{row['Summary']}\n{row['Description']}"[:200_000] for row in csv.DictReader(file)]
    changed = [(before, after) for before, after in zip(reports, masked(store, "hadoop", reports)) if before != after]
    (work / "masking-alarms.json").write_text(json.dumps(changed, indent=1))
    kinds = Counter(kind for _, after in changed for kind in set(re.findall(r"\[REDACTED:(\w+)\]", after)))
    return {"reports": len(reports), "changed": len(changed), "by kind": dict(kinds)}


WORST = [
    *["a", "aB3", "password ", "password=", 'password="', "token: a1 ", "密码是", "캐시", "<private>", "[REDACTED:"],
    *["-----BEGIN PRIVATE KEY-----", "eyJ", "://a:", "curl ", "mysql ", "Bearer ", "sk-", "a_B-", "e\u0301\u0301", "ﷺ"],
]


def growth(store: memcore.MemoryStore) -> dict[str, Any]:
    """A write of 100 kB over one of 10 kB: masking, analysis and indexing. Linear work gives 10 or less."""

    def time(unit: str, size: int) -> float:
        texts = [f"{number} " + unit * (size // len(unit.encode())) for number in range(7)]
        return latency(lambda text: store.add_many([text]), texts)["median"]

    times = {unit: (time(unit, 10_000), time(unit, 100_000)) for unit in WORST}
    ratio, unit = max((round(long / short, 1), unit) for unit, (short, long) in times.items())
    return {"worst ratio": ratio, "on": unit, "slowest, ms": max((long, unit) for unit, (_, long) in times.items())}


def main(data: Path, work: Path) -> None:
    with (
        tempfile.TemporaryDirectory(dir=work) as folder,
        memcore.open(f"{folder}/store.db", project="worst", model="none") as store,
    ):
        results: dict[str, Any] = {"kinds": len(KINDS), **{form: caught(store, form) for form in FORMS}}
        results |= {"false alarms": alarms(store, data, work), "ten times the size": growth(store)}
    report(work, "masking", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
