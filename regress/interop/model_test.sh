#!/usr/bin/env atf-sh
# A tool round trip through real model servers. The model, from tiny_gguf.py, is a fixed script.
. "$KIGI_SOURCE/regress/interop/lib.sh"

make_model() {
	atf_check python3 "$KIGI_SOURCE/regress/interop/tiny_gguf.py" "$TOP/tiny.gguf"
}

# usage: round_trip FLAG...
round_trip() {
	atf_check -o save:"$TOP/answer" -e ignore kigi -p 'Write hello.txt.' --yolo --output-format json "$@"
	atf_check -o 'inline:hello\n' cat hello.txt
	atf_check -o ignore jq -e '(.text | contains("Done: wrote hello.txt.")) and .num_turns == 2 and
	    .usage.input_tokens > 0 and .usage_is_estimated == null' "$TOP/answer"
	rm hello.txt
}

# usage: start_llama PROTOCOL PORT CONTEXT
start_llama() {
	counterpart llama.cpp
	make_model
	llama-server -m "$TOP/tiny.gguf" --alias tiny --host 127.0.0.1 --port "$2" --jinja -c "$3" \
	    -np 1 -t 1 --offline --no-webui >"$TOP/server.log" 2>&1 &
	wait_until curl -fso /dev/null "http://127.0.0.1:$2/health"
	configure <<-EOF
		[model.tiny]
		base_url = "http://127.0.0.1:$2/v1"
		api_backend = "$1"
	EOF
}

# The second trip sends the first one's messages back, from the journal.
two_trips() {
	round_trip -m tiny
	round_trip -c
}

test_case llama_server_chat_completions
llama_server_chat_completions() {
	start_llama chat_completions 18080 32768
	two_trips
}

test_case llama_server_responses
llama_server_responses() {
	start_llama responses 18081 32768
	two_trips
}

test_case llama_server_messages
llama_server_messages() {
	start_llama messages 18082 32768
	two_trips
}

test_case llama_server_overflow_is_explained
llama_server_overflow_is_explained() {
	start_llama chat_completions 18083 1024
	atf_check -s exit:1 -e 'match:does not fit.*context window' -e not-match:retry \
	    kigi -m tiny -p hello
}

test_case ollama_with_its_own_list_of_models
ollama_with_its_own_list_of_models() {
	counterpart ollama
	make_model
	cp "$KIGI_SOURCE/regress/interop/Modelfile" "$TOP"
	OLLAMA_NO_CLOUD=1 ollama serve >"$TOP/server.log" 2>&1 &
	wait_until curl -fso /dev/null http://127.0.0.1:11434/
	atf_check -o ignore -e ignore ollama create tiny -f "$TOP/Modelfile"
	round_trip -m ollama
	round_trip -c
	kill $!
}
