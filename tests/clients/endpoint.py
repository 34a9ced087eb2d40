"""A model on loopback that gives one fixed reply in the OpenAI and Gemini protocols, and keeps the requests."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLY = "Understood, I will keep to that."


def responses_stream():
    item = {"type": "message", "id": "m1", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": "r1", "usage": usage}},
    ]


def completion(**choice):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"id": "c1", "created": 1, "model": "scripted", "choices": [{"index": 0, **choice}], "usage": usage}


def candidate():
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": REPLY}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"object": "list", "data": [{"id": "scripted", "object": "model"}], "models": []})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        message = {"role": "assistant", "content": REPLY}
        if "/responses" in self.path:
            self.stream(responses_stream())
        elif ":streamGenerateContent" in self.path:
            self.stream([candidate()])
        elif ":generateContent" in self.path:
            self.answer(candidate())
        elif self.server.tool_calls and request.get("tools"):
            name, arguments = self.server.tool_calls.pop(0)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call{len(self.server.requests)}", "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
            self.stream([completion(delta=delta), completion(delta={}, finish_reason="tool_calls")])
        elif request.get("stream"):
            self.stream([completion(delta=message), completion(delta={}, finish_reason="stop")])
        else:
            self.answer(completion(message=message, finish_reason="stop"))

    def answer(self, value):
        self.send("application/json", json.dumps(value))

    def stream(self, events):
        self.send("text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))

    def send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # Calls to make before replying, as (name, arguments). Chat completions only.
        self.tool_calls = []
        threading.Thread(target=self.serve_forever, daemon=True).start()
