#!/usr/bin/env atf-sh
# Where the prompt of a headless run comes from.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

agreeable_model() {
	model <<-'END'
		say ok
		+ repeat 5
	END
}

# Checks a jq expression against the text of the last message of the Nth request.
prompt_is() {
	request_is "$1" ".messages[-1].content | if type == \"array\" then map(.text) | add else . end | $2"
}

test_case piped_input_is_context
piped_input_is_context() {
	agreeable_model
	atf_check -o ignore sh -c 'echo "a diff" | kigi -p "review this"'
	prompt_is 1 'test("review this\\s*<stdin>\na diff\n</stdin>")'
	atf_check -o ignore sh -c 'echo "the whole task" | kigi -p ""'
	prompt_is 2 'endswith("the whole task\n") and (test("<stdin>") | not)'
	atf_check -o ignore sh -c 'kigi -p "closed input" <&-'
	prompt_is 3 'endswith("closed input")'
}

test_case verbatim_leaves_input_unread
verbatim_leaves_input_unread() {
	agreeable_model
	printf 'one\r\n' >prompt
	atf_check -o 'inline:ok\nfor the next command\n' sh -c \
	    'echo "for the next command" | { kigi --prompt-file prompt --verbatim; cat; }'
	prompt_is 1 'endswith("one\r\n")'
}

test_case a_windows_file_reads_like_a_clean_one
a_windows_file_reads_like_a_clean_one() {
	agreeable_model
	printf '\357\273\277one\r\ntwo\r\n' >prompt
	atf_check -o ignore kigi --prompt-file prompt
	prompt_is 1 'endswith("one\ntwo\n") and (contains("\ufeff") | not)'
	atf_check -o ignore sh -c 'kigi -p task <prompt'
	prompt_is 2 'contains("<stdin>\none\ntwo\n")'
	printf '@@\n+mixed\r\n' >mixed
	atf_check -o ignore sh -c 'kigi -p task <mixed'
	prompt_is 3 'contains("@@\n+mixed\r\n")'
}

test_case the_prompt_file_may_be_a_pipe_or_standard_input
the_prompt_file_may_be_a_pipe_or_standard_input() {
	agreeable_model
	atf_check -o ignore bash -c 'kigi --prompt-file <(sleep 0.1; echo slow)'
	prompt_is 1 'endswith("slow\n")'
	echo only-once >prompt
	atf_check -o ignore sh -c 'kigi --prompt-file /dev/stdin <prompt'
	prompt_is 2 '[scan("only-once")] | length == 1'
}

test_case prompt_json_carries_text_and_images
prompt_json_carries_text_and_images() {
	agreeable_model
	pixel=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==
	atf_check -o ignore kigi --prompt-json \
	    '[{"type":"text","text":"what is it"},{"type":"image","mimeType":"image/png","data":"'$pixel'"}]'
	prompt_is 1 'contains("what is it")'
	request_is 1 ".messages[-1].content | any(.image_url.url == \"data:image/png;base64,$pixel\")"
	atf_check -o ignore kigi --prompt-json '{"type":"text","text":"one block"}'
	prompt_is 2 'endswith("one block")'
}

test_case stray_bytes_are_replaced_with_a_warning
stray_bytes_are_replaced_with_a_warning() {
	agreeable_model
	printf 'caf\351' >prompt
	atf_check -o ignore -e 'match:prompt is not valid UTF-8' kigi --prompt-file prompt
	prompt_is 1 'endswith("caf\ufffd")'
}

test_case a_bad_prompt_is_refused_with_its_cause
a_bad_prompt_is_refused_with_its_cause() {
	agreeable_model
	printf '\377\376h\0i\0' >wide
	atf_check -s exit:1 -e 'match:prompt is empty' kigi -p ' '
	atf_check -s exit:1 -e 'match:missing.*No such file' -e not-match:empty kigi --prompt-file missing
	atf_check -s exit:1 -e 'match:Is a directory' kigi --prompt-file .
	atf_check -s exit:1 -e 'match:wide is UTF-16' kigi --prompt-file wide
	atf_check -s exit:1 -e 'match:not text' sh -c 'kigi -p task </bin/sh'
	atf_check -s exit:1 -e 'match:larger than 16 MiB' sh -c 'yes | kigi -p task'
	atf_check -s exit:1 -e 'match:only one of' kigi -p task --prompt-json '[]'
	atf_check -s exit:1 -e 'match:not JSON at byte' kigi --prompt-json '[{"type":'
	atf_check -s exit:1 -e 'match:block 1 needs a "type"' kigi --prompt-json '["hello"]'
	atf_check -s exit:1 -e 'match:block 1 .*mimeType' kigi --prompt-json '{"type":"image","data":""}'
	atf_check_equal 0 "$(model_count)"
}

test_case slow_input_is_waited_for
slow_input_is_waited_for() {
	agreeable_model
	# shellcheck disable=SC2094 # the writer watches for the reminder
	{
		wait_until grep -qs 'waiting for the end of standard input' "$TOP/err"
		echo late
	} | kigi -p task >/dev/null 2>"$TOP/err"
	prompt_is 1 'contains("<stdin>\nlate\n")'
}

test_case an_idle_pipe_is_given_up_with_a_warning
an_idle_pipe_is_given_up_with_a_warning() {
	agreeable_model
	mkfifo "$TOP/idle"
	atf_check -o 'inline:ok\n' -e 'match:going on without it' sh -c "kigi -p task <>'$TOP/idle'"
}

test_case an_idle_socket_is_given_up_with_a_warning
an_idle_socket_is_given_up_with_a_warning() {
	agreeable_model
	atf_check -o 'inline:ok\n' -e 'match:in 2 seconds; going on without it' /usr/bin/python3 -c \
	    'import socket, subprocess; ends = socket.socketpair()
subprocess.run(["kigi", "-p", "task"], stdin=ends[0], check=True)'
}
