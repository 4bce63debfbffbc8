"""mock_models.py FOLDER COMMAND...: the agents' APIs, over TLS.

Each model asks once for a shell command, and then says that it is finished. The command is in
FOLDER/command, and what the agents send is kept in FOLDER/bodies.
"""

import base64
import hashlib
import json
import struct
from typing import Any

from own_network import FOLDER, Handler, serve_and_run

Json = dict[str, Any]
TASK = (FOLDER / "command").read_text()
ANSWER = "the mock is finished"


def anthropic_events(request: Json) -> list[Json]:
    tools = [tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"]
    calls = tools and '"tool_result"' not in json.dumps(request["messages"])
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": ANSWER}
    if calls:
        block = {"type": "tool_use", "id": "toolu_1", "name": tools[0], "input": {}}
        arguments = json.dumps({"command": TASK, "description": "the task"})
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(request: Json) -> list[Json]:
    content = [{"type": "output_text", "text": ANSWER}]
    item: Json = {"type": "message", "role": "assistant", "id": "msg_1", "content": content}
    if "function_call_output" not in json.dumps(request["input"]):
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command"}
        item["arguments"] = json.dumps({"cmd": TASK})
    only_warms_up = request.get("generate") is False
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        *([] if only_warms_up else [{"type": "response.output_item.done", "item": item}]),
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def gemini_events(request: Json) -> list[Json]:
    part: Json = {"text": ANSWER}
    if "tools" in request and "functionResponse" not in json.dumps(request["contents"]):
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": TASK}}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def parse_and_keep(body: bytes) -> Json:
    with (FOLDER / "bodies").open("ab") as log:
        log.write(body + b"\n")
    request: Json = json.loads(body)
    return request


class Models(Handler):
    def do_POST(self) -> None:
        self.record()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith("/messages"):
            self.stream(anthropic_events(parse_and_keep(body)))
        elif path.endswith(":streamGenerateContent"):
            self.stream(gemini_events(parse_and_keep(body)))
        else:
            self.reply(b"{}", status=404)

    def do_GET(self) -> None:
        self.record()
        if "Sec-WebSocket-Key" not in self.headers:
            self.reply(b"{}", status=404)
            return
        proof = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        digest = hashlib.sha1(proof.encode()).digest()
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        while text := self.read_text_frame():
            for event in openai_events(parse_and_keep(text)):
                data = json.dumps(event).encode().ljust(126)
                self.wfile.write(struct.pack("!BBH", 0x81, 126, len(data)) + data)
        self.close_connection = True

    def read_text_frame(self) -> bytes:
        """Empty at the end of the connection."""
        head = self.rfile.read(2)
        if len(head) < 2 or head[0] != 0x81:
            return b""
        size = head[1] & 0x7F
        if size >= 126:
            size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
        mask = self.rfile.read(4)
        return bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size)))

    def stream(self, events: list[Json]) -> None:
        text = ""
        for event in events:
            text += f"event: {event['type']}\n" if "type" in event else ""
            text += f"data: {json.dumps(event)}\n\n"
        self.reply(text.encode(), "text/event-stream")


serve_and_run(
    Models, ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"], 443
)
