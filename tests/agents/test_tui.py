import subprocess
import time
import unicodedata

import pytest
from simulated import Codex

NO_KEYS = "订单表不加外键约束"
TYPST = "Invoices are rendered with Typst"


class Terminal:
    """The browser in tmux, at 80 columns by 24 rows."""

    def __init__(self, machine):
        self.machine, self.socket = machine, None

    def tmux(self, *words):
        options = {"env": self.machine.environment, "cwd": self.machine.repository, "text": True}
        return subprocess.check_output(["tmux", "-u", "-S", self.socket, *words], **options)

    def open(self, wanted):
        self.socket = self.machine.home / "tmux"
        visits = f"while :; do {self.machine.program}; echo ended with $?; read again; clear; done"
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", visits)
        return self.press(until=wanted)

    def press(self, *keys, until, seconds=20):
        """Returns the screen once it shows `until`."""
        if keys:
            self.tmux("send-keys", *keys)
        deadline = time.monotonic() + seconds
        while until not in self.tmux("capture-pane", "-p"):
            assert time.monotonic() < deadline, self.tmux("capture-pane", "-p")
            time.sleep(0.02)
        # The capture that matched may have been of half a frame.
        time.sleep(0.03)
        return self.tmux("capture-pane", "-p")


@pytest.fixture
def terminal(machine):
    terminal = Terminal(machine)
    yield terminal
    if terminal.socket:
        terminal.tmux("kill-server")


def has_straight_borders(screen):
    boxed = [line for line in screen.splitlines() if line.startswith(("│", "┌", "└"))]
    widths = {sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in line) for line in boxed}
    return widths == {80} and all(line.endswith(("│", "┐", "┘")) for line in boxed)


def test_the_browser_runs_in_tmux_and_gives_the_terminal_back(machine, terminal):
    for note in [NO_KEYS, TYPST]:
        machine.add(note)
    assert NO_KEYS in terminal.open("1 of 2")
    terminal.press("/", "外键", "Enter", until="1 of 1 ")
    terminal.press("p", until="never archived")
    assert "Memories" not in terminal.press("q", until="ended with 0")
    assert machine.memories("--pinned") == [NO_KEYS]


def test_what_is_new_since_the_last_visit_is_marked_deleted_and_brought_back(machine, terminal):
    def listed():
        return [(each["id"], each["content"], each["tags"]) for each in machine.json("list")]

    machine.add(TYPST)
    terminal.open("1 of 1")
    terminal.press("q", until="ended with 0")
    notes = [NO_KEYS, "请求超时时间设置为六十秒，所有的服务都必须遵守这个约定，任何团队都不得例外", "Ship refunds"]
    for note in notes:
        machine.add(note, "--tag", "weekly")
    before = listed()
    terminal.press("Enter", until="3 new since your last visit")
    assert TYPST not in terminal.press("n", until="1 of 3")
    assert has_straight_borders(terminal.press("Space", "Space", until="2 marked"))
    terminal.press("d", until="Delete these 2")
    terminal.press("y", until="Deleted.")
    assert machine.memories() == [TYPST, NO_KEYS]
    terminal.press("u", until="Back again")
    assert listed() == before
    terminal.press("a", until="3 marked")
    terminal.press("p", until="Pinned.")
    assert machine.memories("--pinned") == sorted(notes)
    terminal.press("u", until="Undone.")
    assert machine.memories("--pinned") == []
    terminal.press("u", until="nothing to undo")


def test_what_was_said_earlier_and_captured_since_the_last_visit_is_new(machine, terminal):
    machine.add(TYPST)
    terminal.open("1 of 1")
    terminal.press("q", until="ended with 0")
    machine.add(NO_KEYS, "--created-at", "2d")
    terminal.press("Enter", until="1 of 2")
    assert NO_KEYS in terminal.press("n", until="time: new")


def test_one_key_chooses_between_a_conflicting_pair(machine, terminal):
    del machine.environment["MEMCORE_MODEL"]
    old, new = "The request timeout is 30 s", "The request timeout is 60 s"
    machine.add(old, "--type", "decision", "--created-at", "20d")
    machine.add(new, "--type", "decision")
    terminal.open("1 of 2")
    screen = terminal.press("Tab", until="Pair 1 of 1")
    assert has_straight_borders(screen) and any(0 < line.find(old) < line.find(new) for line in screen.splitlines())
    for key, kept in [("1", old), ("2", new)]:
        terminal.press(key, until="No memories conflict")
        assert machine.memories() == [kept]
        terminal.press("u", until="Pair 1 of 1")
    terminal.press("b", until="Both stay")
    terminal.press("q", until="ended with 0")
    terminal.press("Enter", until="1 of 2")
    terminal.press("Tab", until="No memories conflict")


def test_a_conversation_is_found_and_read_with_what_was_injected_and_why(machine, terminal):
    machine.run("init", "codex")
    machine.add(NO_KEYS, "--type", "decision")
    codex = Codex(machine)
    codex.start()
    machine.add(TYPST, "--type", "decision")
    codex.say("How are invoices rendered?")
    codex.say("我们决定用 pnpm 管理前端依赖。")
    Codex(machine, "later").say("结账超时是因为连接池耗尽了，后来把上限从十个调到了五十个，问题就再也没有出现过")
    terminal.open("Memories")
    assert has_straight_borders(terminal.press("Tab", "Tab", until="Conversations: 2"))
    screen = terminal.press("j", "Enter", until="Injected")
    assert has_straight_borders(screen) and "Remembered: 我们决定用 pnpm" in screen
    assert screen.index("main memories") < screen.index(NO_KEYS) < screen.index("for the prompt") < screen.index(TYPST)
    terminal.press("Escape", until="Conversations: 2")
    terminal.press("/", "连接池", until="Enter search")
    assert "invoices" not in terminal.press("Enter", until="Enter read")
    assert "再也没有出现过" in terminal.press("Enter", until=" Conversation ")


@pytest.mark.parametrize("keys", [["j"] * 12, ["End"]], ids=["down", "end"])
def test_the_end_of_a_paragraph_that_is_longer_than_the_screen_can_be_read(keys, machine, terminal):
    codex = Codex(machine, hooked=False)
    codex.record("user", "结账超时是因为连接池耗尽了。" * 70 + "最后一句")
    machine.run("store", codex.transcript)
    terminal.open("Memories")
    assert "最后一句" not in terminal.press("Tab", "Tab", "Enter", until=" Conversation ")
    terminal.press(*keys, until="最后一句", seconds=2)
