"""A scratch home in which each real client talks to the scripted endpoint."""

import json
import os
import socket
import subprocess
import tempfile

CLIENTS = ["codex", "gemini", "opencode", "copilot", "cline"]

PROMPT_COMMANDS = {
    "codex": ["codex", "exec"],
    # With nobody to ask, Gemini leaves out the tools that need approval.
    "gemini": ["gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt"],
    "opencode": ["opencode", "run"],
    "copilot": ["copilot", "--prompt"],
    "cline": ["cline", "--act"],
}

CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""


class Machine:
    def __init__(self, home, endpoint):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("clients may run only where loopback is the one network; use scripts/test-clients")
        self.home = home
        self.endpoint = endpoint
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "MEMCORE_HOME": str(home / "memcore"),
            "MEMCORE_MODEL": "none",
            "MEMCORE_OFFLINE": "1",
            "DO_NOT_TRACK": "1",
            "npm_config_offline": "true",
            "GEMINI_API_KEY": "scripted",
            "GOOGLE_GEMINI_BASE_URL": endpoint.url,
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{endpoint.url}/v1",
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_TELEMETRY_DISABLED": "1",
        }
        self.write("bin/claude", "#!/bin/sh\nexit 1\n").chmod(0o755)
        self.repository = home / "shop"
        self.repository.mkdir()
        self.run("git", "init", "--quiet")
        self.run("git", "remote", "add", "origin", "https://example.com/acme/shop.git")
        self.point_clients_at(endpoint.url)

    def point_clients_at(self, url):
        self.write(".codex/config.toml", CODEX_CONFIG.format(url=url))
        gemini = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.write(".gemini/settings.json", json.dumps(gemini))
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.repository): "TRUST_FOLDER"}))
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"scripted": {}}}
        opencode = {"model": "scripted/scripted", "share": "disabled", "provider": {"scripted": provider}}
        self.write(".config/opencode/opencode.json", json.dumps(opencode))
        self.write(".cline/data/settings/global-settings.json", json.dumps({"telemetryOptOut": True}))
        self.run("cline", "auth", "openai-compatible", "-k", "scripted", "-m", "scripted", "-b", f"{url}/v1")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *command, cwd=None, **variables):
        cwd = cwd or self.repository
        # Files, since a daemon that a client leaves behind would hold a pipe open.
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            status = subprocess.call(
                command,
                cwd=cwd,
                env={**self.environment, "PWD": str(cwd), **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                timeout=120,
            )
            output.seek(0)
            errors.seek(0)
            assert status == 0, f"{command} failed:\n{output.read()}\n{errors.read()}"
            return output.read()

    def memcore(self, *args, **options):
        return json.loads(self.run(os.environ["MEMCORE_TEST_CLI"], *args, "--json", **options))

    def say(self, client, prompt, *flags):
        """Runs one turn, and returns the main request for it as text. Some clients also ask for a title."""
        self.endpoint.requests.clear()
        if client == "cline":
            # Cline takes context only from the hooks around a tool call.
            self.endpoint.tool_calls.append(("read_files", {"files": [{"path": str(self.repository / ".git/HEAD")}]}))
        self.run(*PROMPT_COMMANDS[client], *flags, prompt)
        requests = [json.dumps(request, ensure_ascii=False) for request in self.endpoint.requests]
        return max((request for request in requests if prompt in request), key=len)

    def trust_codex_hooks(self):
        """Records what Codex does when the user approves each hook in /hooks."""
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        calls = [("initialize", hello), ("hooks/list", {"cwds": [str(self.repository)]})]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            ["codex", "app-server"], cwd=self.repository, env=self.environment, stdin=pipe, stdout=pipe, text=True
        ) as server:
            for method, params in calls:
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)
        (listed,) = reply["result"]["data"]
        with open(self.home / ".codex/config.toml", "a") as config:
            for hook in listed["hooks"]:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
        assert not listed["warnings"] + listed["errors"]
