"""Claude takes a note with its memory tool, and memcore finds it. Without ANTHROPIC_API_KEY, a script plays Claude."""

import os

import anthropic
import httpx2
import memcore
from memcore.anthropic import MemoryTool


def scripted_client() -> anthropic.Anthropic:
    command = {"command": "create", "path": "/memories/team.md", "file_text": "We deploy on Tuesdays.\n"}
    replies = [
        {"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "1", "name": "memory", "input": command}]},
        {"stop_reason": "end_turn", "content": [{"type": "text", "text": "Noted."}]},
    ]
    message = {"role": "assistant", "usage": {"input_tokens": 0, "output_tokens": 0}}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={**message, **replies.pop(0)}))
    return anthropic.Anthropic(api_key="unused", http_client=httpx2.Client(transport=transport))


client = anthropic.Anthropic() if os.environ.get("ANTHROPIC_API_KEY") else scripted_client()

with memcore.open("agent.db", project="assistant") as store:
    client.beta.messages.tool_runner(
        model=os.environ.get("ANTHROPIC_MODEL", "claude-sonnet-5-6"),
        max_tokens=1024,
        tools=[MemoryTool(store)],
        messages=[{"role": "user", "content": "Remember that we deploy on Tuesdays."}],
    ).until_done()
    for hit in store.search("when do we deploy?"):
        print(hit.fragment.key, hit.fragment.content.strip())
