"""A stub model that calls each declared tool once, then replies with the tool results."""

import json
import uuid
from http.server import BaseHTTPRequestHandler


def choose_next_action(tools, called, results):
    """Returns `(name, None)` for the first tool not in `called`, or else `(None, final_text)`."""
    unused = [name for name in tools if name not in called]
    return (unused[0], None) if unused else (None, "The tools said: " + " ".join(results))


def build_arguments(name):
    return json.dumps({} if name.startswith("transfer_to") else {"order_id": "8790"})


def generate_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def build_chat_reply(body):
    messages = body["messages"]
    calls = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls", [])}
    results = {m["tool_call_id"]: m["content"] for m in messages if m["role"] == "tool"}
    assert list(calls) == list(results), "tool call ids and tool result ids must match"
    tools = [tool["function"]["name"] for tool in body["tools"]]
    name, text = choose_next_action(tools, calls.values(), results.values())
    message = {"role": "assistant", "content": text}
    if name:
        function = {"name": name, "arguments": build_arguments(name)}
        message["tool_calls"] = [
            {"id": generate_id("call"), "type": "function", "function": function}
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if name else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def build_responses_reply(body):
    def index_by_call_id(item_type, field):
        return {
            item["call_id"]: item[field] for item in body["input"] if item.get("type") == item_type
        }

    calls, results = (
        index_by_call_id("function_call", "name"),
        index_by_call_id("function_call_output", "output"),
    )
    assert list(calls) == list(results), "tool call ids and tool result ids must match"
    tools = [tool["name"] for tool in body["tools"]]
    name, text = choose_next_action(tools, calls.values(), results.values())
    if name:
        item = {"type": "function_call", "name": name, "arguments": build_arguments(name)}
        item["call_id"] = generate_id("call")
    else:
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [{**item, "id": generate_id("item"), "status": "completed"}],
        "usage": usage,
        "tools": body["tools"],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    }


class StubModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({"key": self.headers["authorization"], **body})
        is_responses_api = self.path.endswith("/responses")
        build_reply = build_responses_reply if is_responses_api else build_chat_reply
        reply = json.dumps(
            {"id": generate_id("reply"), "model": body["model"], **build_reply(body)}
        ).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass
