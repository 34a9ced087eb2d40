#!/bin/sh
# Always exits with 0: a memcore that does not know --plugin exits with 2, which would block the prompt.
if command -v memcore >/dev/null 2>&1; then
    memcore hook --plugin
    exit 0
fi

# SessionStart also follows each resume, clear and compaction. Only a new session gets the notice.
if grep -Eq '"source" *: *"startup"'; then
    echo '{"systemMessage": "The memcore plugin remembers nothing until the memcore program is on PATH. In a clone of its repository, run: cargo install --locked --path cli. Then restart Claude Code."}'
fi
exit 0
