"""Stand-ins for the coding agents. Each writes its transcript, and runs the hooks that `init` registered for it."""

import json
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

PROJECT = "example.com/acme/shop"
REPLY = "Understood, I will keep to that."


def now():
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds():
    return int(datetime.now(timezone.utc).timestamp() * 1000)


def blocks(text):
    return [{"type": "text", "text": text}]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Machine:
    """A scratch home with one checkout, whose store needs no model."""

    def __init__(self, program, environment, repository):
        self.program, self.repository = program, repository
        self.environment = {**environment, "MEMCORE_MODEL": "none"}
        self.home = Path(environment["HOME"])
        write(repository / ".git/config", f'[remote "origin"]\n\turl = https://{PROJECT}.git\n')

    def run(self, *words, status=0, **options):
        options = {"env": self.environment, "cwd": self.repository, "input": "", "timeout": 60, **options}
        done = subprocess.run([self.program, *words], capture_output=True, text=True, **options)
        assert status in (None, done.returncode), done
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options))

    def add(self, content, *flags):
        return self.json("add", content, *flags)["id"]

    def memories(self, *flags):
        return sorted(each["content"] for each in self.json("list", *flags))

    def turns(self):
        """What each conversation of the project holds."""
        names = [each["session"] for each in self.json("sessions")]
        return {name: [turn["text"] for turn in self.json("sessions", "show", name)["turns"]] for name in names}


class Agent:
    """One conversation. Without `hooked`, it only leaves a transcript."""

    variables = {}
    start_event, prompt_event, stop_event, end_event = "SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"

    def __init__(self, machine, session=None, hooked=True):
        self.machine, self.hooked = machine, hooked
        self.home, self.cwd = machine.home, str(machine.repository)
        self.session = session or f"{self.name}-1"
        self.said = 0
        self.begin_transcript()

    def begin_transcript(self):
        pass

    def append(self, line):
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            print(json.dumps(line), file=file)

    def commands(self, event, settings=None):
        entries = json.loads((settings or self.home / self.settings).read_text())["hooks"].get(event, [])
        return [handler["command"] for entry in entries for handler in entry.get("hooks", [entry])]

    def send(self, command, event):
        """Runs a hook outside the checkout, as some clients do, and returns its answer."""
        sent = event if isinstance(event, bytes) else json.dumps(event).encode()
        options = {"env": {**self.machine.environment, **self.variables}, "cwd": self.home, "timeout": 60}
        done = subprocess.run(command, shell=True, input=sent, capture_output=True, **options)
        assert done.returncode == 0, done
        return json.loads(done.stdout or "{}")

    def payload(self, event):
        paths = {"cwd": self.cwd, "transcript_path": str(self.transcript)}
        return {"hook_event_name": event, "session_id": self.session, **paths}

    def answers(self, event, fields):
        return [self.send(command, {**self.payload(event), **fields}) for command in self.commands(event)]

    def fire(self, event, **fields):
        """Returns what the model is given."""
        answers = self.answers(event, fields) if self.hooked else []
        return "".join(self.context(event, answer) for answer in answers)

    def context(self, event, answer):
        assert set(answer) <= {"hookSpecificOutput", "systemMessage"}, answer
        if "hookSpecificOutput" not in answer:
            return ""
        assert event in (self.start_event, self.prompt_event) and answer["hookSpecificOutput"]["hookEventName"] == event
        return answer["hookSpecificOutput"]["additionalContext"]

    def record(self, role, text):
        self.said += 1
        self.write_message(f"m{self.said}", role, text)

    def start(self):
        return self.fire(self.start_event, source="startup")

    def say(self, prompt):
        given = self.fire(self.prompt_event, prompt=prompt)
        self.record("user", prompt)
        self.record("assistant", REPLY)
        self.stop(prompt)
        return given

    def stop(self, prompt):
        self.fire(self.stop_event, last_assistant_message=REPLY)

    def end(self):
        self.fire(self.end_event, reason="other")

    def converse(self, *prompts):
        given = self.start() + "".join(self.say(prompt) for prompt in prompts)
        self.end()
        return given


class ClaudeCode(Agent):
    name, settings = "claude-code", ".claude/settings.json"

    def begin_transcript(self):
        self.transcript = self.home / f".claude/projects/shop/{self.session}.jsonl"
        write(self.transcript, "")

    def write_message(self, id, role, text):
        about = {"uuid": f"{self.session}-{id}", "sessionId": self.session, "cwd": self.cwd, "timestamp": now()}
        self.append({"type": role, **about, "message": {"role": role, "content": blocks(text)}})


class Codex(Agent):
    name, settings = "codex", ".codex/hooks.json"

    def begin_transcript(self):
        self.transcript = self.home / f".codex/sessions/2026/06/01/rollout-{self.session}.jsonl"
        self.append({"timestamp": now(), "type": "session_meta", "payload": {"id": self.session, "cwd": self.cwd}})

    def write_message(self, id, role, text):
        item = {"type": "UserMessage" if role == "user" else "AgentMessage", "id": id, "content": blocks(text)}
        self.append({"timestamp": now(), "type": "event_msg", "payload": {"type": "item_completed", "item": item}})


class Gemini(Agent):
    name, settings = "gemini", ".gemini/settings.json"
    prompt_event, stop_event = "BeforeAgent", "AfterAgent"
    opening = ""

    def begin_transcript(self):
        self.transcript = self.home / f".gemini/tmp/shop/chats/session-{self.session}.jsonl"
        write(self.home / ".gemini/tmp/shop/.project_root", self.cwd)
        self.append({"sessionId": self.session, "projectHash": "9f2c", "startTime": now(), "kind": "main"})

    def payload(self, event):
        return {**super().payload(event), "timestamp": now()}

    def write_message(self, id, role, text):
        kind, content = ("user", [{"text": text}]) if role == "user" else ("gemini", text)
        self.append({"id": id, "timestamp": now(), "type": kind, "content": content})

    def start(self):
        given = super().start()
        if given:
            self.opening = f"<hook_context>{given.replace('<', '&lt;').replace('>', '&gt;')}</hook_context>\n\n"
        return given

    def say(self, prompt):
        """Without a terminal, Gemini puts what the start was given before the first prompt."""
        opening, self.opening = self.opening, ""
        return super().say(opening + prompt)

    def stop(self, prompt):
        self.fire("AfterAgent", prompt=prompt, prompt_response=REPLY)


class Cursor(Agent):
    name, settings = "cursor", ".cursor/hooks.json"
    start_event, prompt_event, stop_event, end_event = "sessionStart", "beforeSubmitPrompt", "stop", "sessionEnd"
    claude_events = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "stop": "Stop",
        "sessionEnd": "SessionEnd",
    }
    hook_files = ("own",)

    def begin_transcript(self):
        slug = re.sub(r"[^A-Za-z0-9]+", "-", self.cwd).strip("-")
        self.transcript = self.home / f".cursor/projects/{slug}/agent-transcripts/{self.session}/{self.session}.jsonl"

    def payload(self, event):
        return {
            "hook_event_name": event,
            "conversation_id": self.session,
            "generation_id": f"g{self.said}",
            "cursor_version": "3.1.0",
            "workspace_roots": [self.cwd],
            "transcript_path": str(self.transcript) if self.transcript.exists() else None,
        }

    def commands(self, event):
        own = super().commands
        claude = self.claude_events.get(event), self.home / ClaudeCode.settings
        return [command for file in self.hook_files for command in (own(event) if file == "own" else own(*claude))]

    def context(self, event, answer):
        assert set(answer) <= {"additional_context", "continue"} and answer.get("continue", True), answer
        return answer.get("additional_context", "")

    def write_message(self, id, role, text):
        text = f"<user_query>\n{text}\n</user_query>" if role == "user" else text
        self.append({"role": role, "message": {"content": blocks(text)}})

    def stop(self, prompt):
        self.fire("afterAgentResponse", text=REPLY)
        self.append({"type": "turn_ended"})
        self.fire("stop", status="completed")


class CursorWithoutTranscripts(Cursor):
    def append(self, line):
        pass


class Copilot(Agent):
    name, settings, variables = "copilot", ".copilot/hooks/memcore.json", {"COPILOT_CLI": "1"}
    start_event, prompt_event, stop_event, end_event = "sessionStart", "userPromptSubmitted", "agentStop", "sessionEnd"
    claude_events = {
        "sessionStart": "SessionStart",
        "userPromptSubmitted": "UserPromptSubmit",
        "agentStop": "Stop",
        "sessionEnd": "SessionEnd",
    }
    hook_files = ("own",)

    def begin_transcript(self):
        self.transcript = self.home / f".copilot/session-state/{self.session}/events.jsonl"
        self.unflushed = []
        self.log("session.start", "start", sessionId=self.session, context={"cwd": self.cwd})

    def log(self, kind, id, **data):
        self.unflushed.append({"type": kind, "id": id, "timestamp": now(), "data": data})

    def payload(self, event):
        return {"sessionId": self.session, "timestamp": milliseconds(), "cwd": self.cwd}

    def answers(self, event, fields):
        return [answer for file in self.hook_files for answer in self.answers_of(file, event, fields)]

    def answers_of(self, file, event, fields):
        if file == "own":
            return super().answers(event, fields)
        name = self.claude_events[event]
        sent = {"hook_event_name": name, "session_id": self.session, "timestamp": now(), "cwd": self.cwd}
        sent |= {re.sub("([A-Z])", r"_\1", field).lower(): value for field, value in fields.items()}
        return [self.send(command, sent) for command in self.commands(name, self.home / ClaudeCode.settings)]

    def context(self, event, answer):
        assert set(answer) <= {"additionalContext"}, answer
        return answer.get("additionalContext", "")

    def write_message(self, id, role, text):
        self.log(f"{role}.message", id, content=text, transformedContent=f"<reminder>Be brief.</reminder>{text}")

    def stop(self, prompt):
        """Copilot has written nothing until its first turn is over."""
        while self.unflushed:
            self.append(self.unflushed.pop(0))
        self.fire("agentStop", transcriptPath=str(self.transcript), stopReason="end_turn")


class Cline(Agent):
    """The command line, which has no event for the user's prompt."""

    name, prompt_event = "cline", "PreToolUse"
    hook_names = {"TaskStart": "agent_start", "PreToolUse": "tool_call", "TaskComplete": "agent_end"}

    def begin_transcript(self):
        self.transcript = self.home / f".cline/data/sessions/{self.session}/{self.session}.messages.json"
        self.messages = []
        write(self.transcript.with_name(f"{self.session}.json"), json.dumps({"cwd": self.cwd}))

    def commands(self, event):
        return [shlex.quote(str(self.home / "Documents/Cline/Hooks" / event))]

    def payload(self, event):
        return {
            "hookName": self.hook_names[event],
            "timestamp": now(),
            "taskId": f"conv_{self.session}",
            "sessionContext": {"rootSessionId": self.session},
            "workspaceRoots": [self.cwd],
            "agent_id": "agent_1",
            "parent_agent_id": None,
        }

    def context(self, event, answer):
        assert answer["cancel"] is False and set(answer) <= {"cancel", "contextModification"}, answer
        assert event == "PreToolUse" or "contextModification" not in answer
        return answer.get("contextModification", "")

    def write_message(self, id, role, text, **more):
        text = f'<user_input mode="act">{text}</user_input>' if role == "user" and not more else text
        self.messages.append({"id": id, "role": role, "content": blocks(text), "ts": milliseconds(), **more})
        document = {"version": 1, "agent": "lead", "sessionId": self.session, "messages": self.messages}
        write(self.transcript, json.dumps(document))

    def start(self):
        return ""

    def say(self, prompt):
        self.fire("TaskStart")
        self.record("user", prompt)
        given = self.fire("PreToolUse", iteration=1) + self.fire("PreToolUse", iteration=2)
        if given:
            echo = f'<hook_context source="PreToolUse">{given}</hook_context>'
            self.write_message(f"hook{self.said}", "user", echo, metadata={"userRunSpan": 0})
        self.record("assistant", REPLY)
        self.fire("TaskComplete", iteration=3, turn={"outputText": REPLY, "status": "completed"})
        return given

    def end(self):
        pass


class ClineExtension(Cline):
    """The editor's extension, which tells the hooks what was said, and keeps no transcript that memcore reads."""

    def begin_transcript(self):
        pass

    def payload(self, event):
        moment = str(milliseconds())
        return {"hookName": event, "timestamp": moment, "taskId": self.session, "workspaceRoots": [self.cwd]}

    def say(self, prompt):
        self.fire("TaskStart")
        self.fire("UserPromptSubmit", userPromptSubmit={"prompt": prompt})
        given = self.fire("PreToolUse") + self.fire("PreToolUse")
        self.fire("TaskComplete", taskComplete={"taskMetadata": {"result": REPLY}})
        return given


class Opencode(Agent):
    """Sends what the plugin would, to the command that the plugin holds."""

    name = "opencode"

    def begin_transcript(self):
        self.transcript = self.home / ".local/share/opencode/opencode.db"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.messages = []
        self.insert("session", id=self.session, parent_id=None, directory=self.cwd)

    def insert(self, table, **row):
        with closing(sqlite3.connect(self.transcript)) as database, database:
            database.execute("pragma synchronous = off")
            database.execute(f"create table if not exists {table} ({', '.join(row)})")
            database.execute(f"insert into {table} values ({', '.join('?' * len(row))})", list(row.values()))

    def commands(self, event):
        plugin = (self.home / ".config/opencode/plugins/memcore.js").read_text()
        return [shlex.join(json.loads(re.search(r"^const LAUNCH = (.*);$", plugin, re.M)[1])["hook"])]

    def payload(self, event):
        return {"hook_event_name": event, "session_id": self.session, "cwd": self.cwd}

    def context(self, event, answer):
        assert set(answer) <= {"context"}, answer
        return answer.get("context", "")

    def write_message(self, id, role, text):
        id = f"msg_{self.session}_{id}"
        about = json.dumps({"role": role})
        self.insert("message", id=id, session_id=self.session, time_created=milliseconds(), data=about)
        self.insert("part", id=f"prt_{id}", message_id=id, data=json.dumps(blocks(text)[0]))
        self.messages.append({"id": id, "role": role, "content": text, "at": now()})

    def stop(self, prompt):
        self.fire("Stop", messages=self.messages)

    def end(self):
        pass


AGENTS = [ClaudeCode, Codex, Gemini, Cursor, Copilot, Cline, Opencode]
NAMES = [agent.name for agent in AGENTS]
