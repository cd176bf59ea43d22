"""The steps of a scripted reply as the events of each protocol."""
import itertools
import json
import zlib


class Ledger:
    """What the server has issued, to compare with what comes back."""

    def __init__(self):
        self.serial = itertools.count(1)
        self.reasoning = {}  # (protocol, call id): the reasoning that came before the call


def sign(text):
    return f"{zlib.crc32(text.encode(errors='replace')):08x}" * 3


def pieces(text):
    size = max(8, min(len(text) // 4, 1024))
    return [text[at:at + size] for at in range(0, len(text), size)]


class Stream:
    def __init__(self, write, request, size, dialect, ledger):
        self.write, self.request, self.dialect, self.ledger = write, request, dialect, ledger
        self.number = next(ledger.serial)
        self.fresh, self.output, self.cached = size // 4, 10, 0
        self.thought, self.calls, self.index = "", 0, 0

    def begin(self, steps):
        if "usage" in steps:
            self.fresh, self.output, self.cached = map(int, (steps["usage"].split() + [0])[:3])
        self.start()

    def event(self, kind, **members):
        self.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n")

    def say(self, text):
        self.text(pieces(text))

    def flood(self, argument):
        count, _, text = argument.partition(" ")
        self.text([text] * int(count))

    def think(self, text):
        self.thought += text
        self.reason(text)

    def call(self, argument):
        name, _, arguments = argument.partition(" ")
        call = f"call{next(self.ledger.serial):05}"
        if self.thought and not self.calls:
            self.ledger.reasoning[self.protocol, call] = self.thought
        self.invoke(call, name, arguments)
        self.calls += 1


class Chat(Stream):
    protocol = "completions"

    def chunk(self, choices, **members):
        self.write("data: %s\n\n" % json.dumps({
            "id": f"chatcmpl-{self.number}", "object": "chat.completion.chunk", "created": 1,
            "model": self.request.get("model"), "choices": choices, **members}))

    def delta(self, finish=None, **delta):
        self.chunk([{"index": 0, "delta": delta, "finish_reason": finish}])

    def start(self):
        self.delta(role="assistant", content="")

    def text(self, parts):
        for part in parts:
            self.delta(content=part)

    def reason(self, text):
        detail = {"type": "reasoning.text", "index": 0}
        for part in pieces(text):
            if self.dialect == "openrouter":
                self.delta(reasoning=part, reasoning_details=[{**detail, "text": part}])
            elif self.dialect == "mistral":
                self.delta(content=[
                    {"type": "thinking", "thinking": [{"type": "text", "text": part}]}])
            elif self.dialect not in ("google", "openai"):
                self.delta(**{reasoning_field(self.dialect): part})
        if self.dialect == "openrouter":
            self.delta(reasoning_details=[{**detail, "signature": sign(text)}])

    def invoke(self, call, name, arguments):
        place = {"index": 0 if self.dialect == "ollama" else self.calls}
        if self.dialect == "google":
            place = {}
        self.delta(tool_calls=[
            {**place, "id": call, "type": "function", "function": {"name": name, "arguments": ""}}])
        for part in pieces(arguments):
            self.delta(tool_calls=[{**place, "function": {"arguments": part}}])
        if self.dialect == "google" and not self.calls:
            self.delta(tool_calls=[
                {"extra_content": {"google": {"thought_signature": sign(call)}}}])

    def overload(self, _):
        self.chunk([], error={"code": 503, "message": "Overloaded"})

    def end(self, finish):
        called = self.calls and self.dialect not in ("google", "ollama")
        self.delta({"length": "length", "refusal": "content_filter"}.get(
            finish, "tool_calls" if called else "stop"))
        if self.request.get("stream_options") or self.dialect == "mistral":
            prompt = self.fresh + self.cached
            self.chunk([], usage={
                "prompt_tokens": prompt, "completion_tokens": self.output,
                "total_tokens": prompt + self.output,
                "prompt_tokens_details": {"cached_tokens": self.cached}})
        self.write("data: [DONE]\n\n")


def reasoning_field(dialect):
    return "reasoning" if dialect in ("vllm", "ollama", "groq", "cerebras") else "reasoning_content"


class Responses(Stream):
    protocol = "responses"

    def response(self, status, **members):
        return {"id": f"resp_{self.number}", "object": "response", "created_at": 1,
                "status": status, "model": self.request.get("model"), "output": self.items,
                **members}

    def start(self):
        self.items = []
        self.event("response.created", response=self.response("in_progress"))

    def item(self, prefix, empty, whole, kind, parts):
        name, index = f"{prefix}_{self.number}_{len(self.items)}", len(self.items)
        self.event("response.output_item.added", output_index=index, item={**empty, "id": name})
        for part in parts:
            self.event(f"response.{kind}.delta", item_id=name, output_index=index,
                       content_index=0, summary_index=0, delta=part)
        self.items.append({**empty, **whole, "id": name})
        self.event("response.output_item.done", output_index=index, item=self.items[-1])

    def text(self, parts):
        content = [{"type": "output_text", "text": "".join(parts), "annotations": []}]
        self.item("msg", {"type": "message", "role": "assistant", "content": []},
                  {"content": content, "status": "completed"}, "output_text", parts)

    def reason(self, text):
        whole = {"summary": [{"type": "summary_text", "text": text}]}
        if "reasoning.encrypted_content" in self.request.get("include", []):
            whole["encrypted_content"] = sign(text)
        self.item("rs", {"type": "reasoning", "summary": []}, whole,
                  "reasoning_summary_text", pieces(text))

    def invoke(self, call, name, arguments):
        self.item("fc", {"type": "function_call", "call_id": call, "name": name, "arguments": ""},
                  {"arguments": arguments, "status": "completed"},
                  "function_call_arguments", pieces(arguments))

    def overload(self, _):
        self.event("response.failed", response=self.response(
            "failed", error={"code": "server_error", "message": "Overloaded"}))

    def end(self, finish):
        reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(finish)
        status, prompt = "incomplete" if reason else "completed", self.fresh + self.cached
        self.event(f"response.{status}", response=self.response(
            status, incomplete_details=reason and {"reason": reason},
            usage={"input_tokens": prompt, "output_tokens": self.output,
                   "total_tokens": prompt + self.output,
                   "input_tokens_details": {"cached_tokens": self.cached},
                   "output_tokens_details": {"reasoning_tokens": 0}}))


class Messages(Stream):
    protocol = "messages"

    def start(self):
        self.event("message_start", message={
            "id": f"msg_{self.number}", "type": "message", "role": "assistant", "content": [],
            "model": self.request.get("model"),
            "usage": {"input_tokens": self.fresh, "cache_read_input_tokens": self.cached,
                      "cache_creation_input_tokens": 0, "output_tokens": 1}})
        self.event("ping")

    def block(self, start, deltas):
        self.event("content_block_start", index=self.index, content_block=start)
        for kind, member, value in deltas:
            self.event("content_block_delta", index=self.index, delta={"type": kind, member: value})
        self.event("content_block_stop", index=self.index)
        self.index += 1

    def text(self, parts):
        self.block({"type": "text", "text": ""}, [("text_delta", "text", part) for part in parts])

    def reason(self, text):
        self.block({"type": "thinking", "thinking": "", "signature": ""},
                   [("thinking_delta", "thinking", part) for part in pieces(text)] +
                   [("signature_delta", "signature", sign(text))])

    def invoke(self, call, name, arguments):
        self.block({"type": "tool_use", "id": call, "name": name, "input": {}},
                   [("input_json_delta", "partial_json", part) for part in pieces(arguments)])

    def overload(self, _):
        self.event("error", error={"type": "overloaded_error", "message": "Overloaded"})

    def end(self, finish):
        reason = {"length": "max_tokens", "refusal": "refusal"}.get(
            finish, "tool_use" if self.calls else "end_turn")
        self.event("message_delta", delta={"stop_reason": reason, "stop_sequence": None},
                   usage={"output_tokens": self.output})
        self.event("message_stop")


STREAMS = {stream.protocol: stream for stream in (Chat, Responses, Messages)}
