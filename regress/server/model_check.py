"""What hosted services demand of a request, by protocol and by provider."""
import base64
import json
import re

from model_stream import reasoning_field, sign

CHAT_FIELDS = "model messages stream tools tool_choice parallel_tool_calls temperature top_p "
CHAT_EXTRAS = {
    "openai": "stream_options max_completion_tokens reasoning_effort prompt_cache_key store",
    "mistral": "max_tokens",
    "openrouter": "stream_options max_tokens reasoning cache_control",
    "deepseek": "stream_options max_tokens reasoning_effort thinking",
    "moonshot": "stream_options max_tokens thinking prompt_cache_key",
}
SEARCH_TOOLS = {"chat": "openrouter:web_search", "responses": "web_search",
                "messages": "web_search_20250305"}
CHAT_USUAL = "stream_options max_tokens max_completion_tokens reasoning_effort"
RESPONSES_FIELDS = ("model input instructions stream store include tools tool_choice temperature "
                    "top_p parallel_tool_calls max_output_tokens reasoning prompt_cache_key")
MESSAGES_FIELDS = ("model messages system stream max_tokens tools tool_choice temperature top_p "
                   "thinking output_config metadata")
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Rejected(Exception):
    def __init__(self, message, status=400):
        self.message, self.status = message, status

    def body(self, dialect):
        if dialect == "mistral":
            return json.dumps({"object": "error", "message": {"detail": [{"msg": self.message}]}})
        return json.dumps({"type": "error", "error": {"message": self.message}})


def demand(condition, message):
    if not condition:
        raise Rejected(message)


def only(members, names):
    extra = sorted(members.keys() - set(names.split()))
    demand(not extra, f"unknown fields: {extra}")


class Conversation:
    """A request as plain text. Checks that each call gets exactly one result, at once."""

    def __init__(self, request, fields):
        only(request, fields)
        demand(request["model"] and request["stream"] is True, "a model and a stream are needed")
        demand(request.get("tools", True), "tools must not be empty")
        self.lines, self.results, self.open = [], [], []

    def tool(self, name, schema):
        demand(re.fullmatch(r"[\w-]{1,64}", name) and schema["type"] == "object", "invalid tool")

    def say(self, role, text):
        demand(isinstance(text, str), "text must be a string")
        self.settled()
        self.lines.append((role, text))

    def call(self, call, name, arguments):
        demand(isinstance(call, str) and call and call not in self.open, f"bad call id {call!r}")
        demand(name and isinstance(json.loads(arguments), dict), "arguments must be an object")
        self.open.append(call)
        self.lines.append(("call", f"{name} {arguments}"))

    def result(self, call, text):
        demand(call in self.open, f"result for {call}, which is not an open call")
        self.open.remove(call)
        self.results.append((call, text))
        self.lines.append(("result", text))

    def settled(self):
        demand(not self.open, f"calls without a result: {self.open}")

    def finished(self):
        self.settled()
        demand(self.lines[-1][0] in ("user", "result"), "the last turn must be the user's")
        return self


def image(media_type, data):
    demand(media_type in IMAGE_TYPES, f"unsupported image type {media_type}")
    return f"[{media_type}, {len(base64.b64decode(data, validate=True))} bytes]"


def image_url(url):
    return image(*re.fullmatch(r"data:([^;]*);base64,(.*)", url).groups())


def flatten(content, readers):
    """Content as text. readers maps each permitted type of part to a function."""
    if isinstance(content, str):
        return content
    demand(content, "content must not be empty")
    return "\n".join(readers[part["type"]](part) for part in content)


def part_text(part):
    return part["text"]


def check_chat_reasoning(message, dialect, issued):
    calls, field = message.get("tool_calls"), reasoning_field(dialect)
    allowed = {"openai": "", "google": "", "mistral": "", "openrouter": "reasoning_details"}
    only(message, "role content tool_calls " + allowed.get(dialect, field))
    if dialect == "deepseek":
        demand(field in message, "reasoning_content must be passed back")
    if dialect == "moonshot" and calls:
        demand(message.get(field), "reasoning_content is missing in assistant tool call message")
    if dialect == "google" and calls:
        signature = calls[0]["extra_content"]["google"]["thought_signature"]
        demand(signature in (sign(calls[0]["id"]), "skip_thought_signature_validator"),
               "invalid thought_signature")
    if issued and dialect == "openrouter":
        demand(message["reasoning_details"] == [
            {"type": "reasoning.text", "index": 0, "text": issued, "signature": sign(issued)}],
            "reasoning_details were altered")
    elif issued and dialect == "mistral":
        demand(message["content"][0]["thinking"][0]["text"] == issued, "thinking was altered")
    elif issued and dialect not in allowed:
        demand(message.get(field) == issued, f"{field} is missing or altered")


def check_chat_assistant(seen, message, dialect, ledger):
    calls = message.get("tool_calls", [])
    demand(calls or message["content"], "an assistant message needs content or tool_calls")
    demand(calls or "tool_calls" not in message, "tool_calls must not be empty")
    check_chat_reasoning(
        message, dialect, calls and ledger.reasoning.get(("completions", calls[0]["id"])))
    readers = {"text": part_text, **({"thinking": lambda part: ""} if dialect == "mistral" else {})}
    seen.say("assistant", flatten(message.get("content") or "", readers))
    for call in calls:
        only(call, "id type function" + " extra_content" * (dialect in ("google", "")))
        demand(call["type"] == "function", "a call's type must be function")
        demand(dialect != "mistral" or re.fullmatch("[a-zA-Z0-9]{9}", call["id"]),
               "Tool call id must be a-z, A-Z, 0-9, with a length of 9")
        demand(dialect != "openai" or len(call["id"]) <= 40, "a call id is too long")
        seen.call(call["id"], call["function"]["name"], call["function"]["arguments"])


def client_tools(request, protocol):
    return [tool for tool in request.get("tools", []) if tool.get("type") != SEARCH_TOOLS[protocol]]


def check_chat(request, headers, dialect, ledger):
    seen = Conversation(request, CHAT_FIELDS + CHAT_EXTRAS.get(dialect, CHAT_USUAL))
    for tool in client_tools(request, "chat"):
        seen.tool(tool["function"]["name"], tool["function"]["parameters"])
    follows = {"system": [None], "assistant": ["user", "tool"], "tool": ["assistant", "tool"],
               "user": [None, "system", "assistant"] + ["tool"] * (dialect != "mistral")}
    last = None
    for message in request["messages"]:
        role = message["role"]
        demand(last in follows[role], f"Unexpected role '{role}' after role '{last}'")
        last = role
        if role == "assistant":
            check_chat_assistant(seen, message, dialect, ledger)
        elif role == "tool":
            only(message, "role content tool_call_id name")
            seen.result(message["tool_call_id"], flatten(message["content"], {"text": part_text}))
        else:
            only(message, "role content")
            seen.say(role, flatten(message["content"], {
                "text": part_text, "image_url": lambda part: image_url(part["image_url"]["url"])}))
    return seen.finished()


def check_responses(request, headers, dialect, ledger):
    seen = Conversation(request, RESPONSES_FIELDS)
    demand(request["store"] is False, "this server stores nothing")
    for tool in client_tools(request, "responses"):
        seen.tool(tool["name"], tool["parameters"])
    seen.say("system", request.get("instructions", ""))
    inputs = {"input_text": part_text, "input_image": lambda part: image_url(part["image_url"])}
    thought = ""
    for item in request["input"]:
        if item["type"] == "reasoning":
            text = "".join(map(part_text, item["summary"]))
            demand("encrypted_content" in item, f"Item with id '{item.get('id')}' not found")
            demand(item["encrypted_content"] == sign(text), "encrypted content is not valid")
            thought += text
        elif item["type"] == "function_call":
            demand(ledger.reasoning.get(("responses", item["call_id"]), thought) == thought,
                   "a function_call was provided without its required reasoning item")
            demand(len(item["call_id"]) <= 64, "a call id is too long")
            seen.call(item["call_id"], item["name"], item["arguments"])
        elif item["type"] == "function_call_output":
            seen.result(item["call_id"], flatten(item["output"], inputs))
            thought = ""
        elif item["role"] == "assistant":
            seen.lines.append(("assistant", flatten(item["content"], {"output_text": part_text})))
        else:
            seen.say(item["role"], flatten(item["content"], inputs))
            thought = ""
    return seen.finished()


def block_text(block):
    only(block, "type text cache_control")
    demand(block["text"].strip(), "text content blocks must contain non-whitespace text")
    return block["text"]


BLOCKS = {"text": block_text,
          "image": lambda block: image(block["source"]["media_type"], block["source"]["data"])}


def check_messages_turn(seen, role, blocks, ledger, used):
    thought = ""
    for block in blocks:
        kind = role, block["type"]
        if kind == ("assistant", "thinking"):
            only(block, "type thinking signature")
            demand(block["signature"] == sign(block["thinking"]),
                   "Invalid `signature` in `thinking` block")
            thought += block["thinking"]
        elif kind == ("assistant", "tool_use"):
            call = block["id"]
            demand(re.fullmatch("[a-zA-Z0-9_-]+", call) and call not in used,
                   f"tool_use ids must be unique and plain: {call}")
            demand(ledger.reasoning.get(("messages", call), thought) == thought,
                   "an assistant message must keep its reasoning")
            used.add(call)
            seen.call(call, block["name"], json.dumps(block["input"]))
        elif kind == ("user", "tool_result"):
            seen.result(block["tool_use_id"], flatten(block.get("content", ""), BLOCKS))
        elif kind == ("assistant", "text"):
            seen.lines.append((role, block_text(block)))
        elif kind != ("assistant", "redacted_thinking"):
            seen.say(role, flatten([block], BLOCKS))


def check_messages(request, headers, dialect, ledger):
    seen = Conversation(request, MESSAGES_FIELDS)
    demand(headers["anthropic-version"], "anthropic-version: header is required")
    demand(json.dumps(request).count('"cache_control":') <= 4, "more than 4 cache marks")
    thinking = request.get("thinking", {})
    demand(request["max_tokens"] > thinking.get("budget_tokens", 0), "max_tokens is too small")
    demand(thinking.get("budget_tokens", 1024) >= 1024, "budget_tokens is too small")
    demand(thinking.get("type", "disabled") == "disabled" or request.get("temperature", 1) == 1,
           "temperature may only be 1 with thinking")
    for tool in client_tools(request, "messages"):
        seen.tool(tool["name"], tool["input_schema"])
    seen.say("system", flatten(request.get("system", ""), {"text": block_text}))
    used = set()
    for index, message in enumerate(request["messages"]):
        only(message, "role content")
        role, content = message["role"], message["content"]
        demand(role == ("user", "assistant")[index % 2], "roles must alternate")
        demand(content, "content must not be empty")
        if role == "assistant":
            seen.settled()
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        check_messages_turn(seen, role, content, ledger, used)
    return seen.finished()


CHECKS = {"completions": check_chat, "responses": check_responses, "messages": check_messages}
