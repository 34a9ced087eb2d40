import json
import subprocess
import time


def test_the_browser_runs_in_tmux_and_gives_the_terminal_back(program, environment, repository, tmp_path):
    def run(*words):
        return subprocess.check_output(words, env=environment, cwd=repository, text=True)

    def tmux(*words):
        return run("tmux", "-u", "-S", tmp_path / "tmux", *words)

    def await_screen(wanted):
        for _ in range(600):
            if wanted in (screen := tmux("capture-pane", "-p")):
                return screen
            time.sleep(0.1)
        raise AssertionError(screen)

    for note in ["订单表不加外键约束", "Invoices are rendered with Typst"]:
        run(program, "add", note)
    tmux("new-session", "-d", "-x", "120", "-y", "30", f"{program}; echo ended with $?; cat")
    try:
        assert "订单表不加外键约束" in await_screen("1 of 2")
        tmux("send-keys", "/", "外键", "Enter")
        await_screen("1 of 1 ")
        tmux("send-keys", "p")
        await_screen("never archived")
        tmux("send-keys", "q")
        assert "Memories" not in await_screen("ended with 0")
    finally:
        tmux("kill-server")
    pinned = json.loads(run(program, "list", "--pinned", "--json"))
    assert [each["content"] for each in pinned] == ["订单表不加外键约束"]
