#!/usr/bin/env atf-sh
# Servers that fail: what is retried, and what the person is told.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Checks that a task fails with that message, after that many requests in all.
fails_with() {
	atf_check -s exit:1 -o ignore -e "match:$1" kigi -p task --yolo
	atf_check_equal "$2" "$(model_count)"
}

test_case passing_failures_are_retried_and_run_nothing
passing_failures_are_retried_and_run_nothing() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			say Void.
			+ run touch ran
			+ cut
			run touch ran
			+ overload
			+ header Retry-After: 0
			error 503
			+ header retry-after-ms: 1
			error 429 [{"error":{"details":[{"retryDelay":"0.01s"}]}}]
			say Done.
		EOF
		atf_check -o 'match:"text":"Done."' -e 'match:cut short.*retry 1 of 8' \
		    -e 'match:Overloaded.*retry 2' -e 'match:HTTP 429.*retry 4 of 8 in 0.0 s' \
		    kigi -p task --yolo --output-format json
		atf_check test ! -e ran
		atf_check cmp "$MODEL/1.json" "$MODEL/5.json"
	done
}

test_case the_named_delay_is_waited_out
the_named_delay_is_waited_out() {
	model <<-'EOF'
		error 429
		+ header Retry-After: 100
	EOF
	attend --yolo >screen <<-'EOF'
		prompt task
		await retry
		cancel
		await turn_end
	EOF
	atf_check -o 'match:^retry.*in 100.0 s' -o 'match:^turn_end Cancelled' cat screen
	atf_check_equal 1 "$(model_count)"
}

test_case a_stream_that_ends_early_is_a_failure
a_stream_that_ends_early_is_a_failure() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			say Almost
			+ cut
			data {"choices":[{"delta":{"content":"Almost"}}]}
			+ data {"type":"response.created"}
			+ data {"type":"message_start"}
		EOF
		echo 'max_retries = 0' | configure
		fails_with 'cut short' 1
		fails_with 'ended before the reply' 2
	done
}

test_case a_silent_server_times_out
a_silent_server_times_out() {
	model <<-'EOF'
		say Almost
		+ stall
	EOF
	printf 'max_retries = 0\ninference_idle_timeout_secs = 1\n' | configure
	fails_with 'nothing arrived' 1
}

test_case retries_are_limited
retries_are_limited() {
	model <<-'EOF'
		error 500 Broken
		+ header Retry-After: 0
		+ repeat 9
	EOF
	echo 'max_retries = 2' | configure
	fails_with 'HTTP 500: Broken$' 3
}

test_case a_wrong_key_names_the_origin_and_the_fix
a_wrong_key_names_the_origin_and_the_fix() {
	for protocol in $PROTOCOLS; do
		model "$protocol" --key another </dev/null
		fails_with 'http://127.0.0.1:[0-9]+.* HTTP 401: Incorrect API key.*; .*api_key' 1
	done
}

test_case an_unreachable_server_is_soon_given_up
an_unreachable_server_is_soon_given_up() {
	model </dev/null
	kill "$(cat "$MODEL/pid")"
	wait_until test ! -e "/proc/$(cat "$MODEL/pid")/fd/0"
	atf_check -s exit:1 -e 'match:retry 2 of 2' -e 'match:cannot reach http://127.0.0.1.*base_url' \
	    kigi -p task
}

test_case lasting_failures_are_not_retried
lasting_failures_are_not_retried() {
	model <<-'EOF'
		error 429 {"error":{"message":"No funds","code":"insufficient_quota"}}
		error 429
		+ header Retry-After: 3600
		error 500 {"error":{"message":"Too much","type":"exceed_context_size_error"}}
		raw ""
		raw "error: {\"code\":400,\"message\":\"Bad grammar\"}\n\ndata: [DONE]\n\n"
		error 422 {"object":"error","message":{"detail":[{"msg":"Extra inputs"}]}}
		raw <html>Sign in to the hotel network</html>
		error 404
	EOF
	fails_with 'No funds.*credit' 1
	fails_with 'wait of 60 minutes' 2
	fails_with 'Too much.*context window' 3
	fails_with 'empty answer.*context window' 4
	fails_with 'Bad grammar' 5
	fails_with 'HTTP 422.*Extra inputs' 6
	fails_with 'check base_url and api_backend' 7
	fails_with "HTTP 404.*model's name" 8
}

test_case a_failed_turn_can_be_followed_by_another
a_failed_turn_can_be_followed_by_another() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			error 400
			run true
			error 400
			say " "
			say Done.
		EOF
		fails_with 'HTTP 400' 1
		atf_check -s exit:1 -e ignore kigi -c -p second --yolo
		atf_check -o ignore -e 'match:without an answer' kigi -c -p third
		atf_check -o 'inline:Done.\n' kigi -c -p fourth
		atf_check -o match:task -o match:second -o match:third cat "$MODEL/5.text"
	done
}

test_case refused_reasoning_is_dropped_once_and_for_all
refused_reasoning_is_dropped_once_and_for_all() {
	model messages <<-'EOF'
		think Stale.
		+ run true
		forget
		+ error 400 Invalid `signature` in `thinking` block
		say Done.
		error 400 Invalid `signature` in `thinking` block
	EOF
	atf_check -o 'inline:Done.\n' -e 'match:without.*reasoning' kigi -p task --yolo
	atf_check -s exit:1 -e match:signature kigi -c -p more
	atf_check -o "inline:$MODEL/2.json\n" grep -l Stale "$MODEL"/?.json
	atf_check_equal 4 "$(model_count)"
}

test_case refused_extras_are_left_out
refused_extras_are_left_out() {
	model <<-'EOF'
		error 400 Unknown field stream_options
		error 400 Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.
		error 400 reasoning_effort is not supported by this model
		error 500 image input is not supported
		say Done.
	EOF
	echo 'max_completion_tokens = 99' | configure
	atf_check -o 'match:"usage_is_estimated":true' -e 'match:without a reasoning effort' \
	    -e 'match:without the images' kigi --effort high --output-format json \
	    --prompt-json '[{"type":"image","mimeType":"image/png","data":"AAAA"}]'
	request_is 5 'keys == ["max_completion_tokens", "messages", "model", "stream", "tools"]'
	request_is 5 '.messages[1].content | contains("left out")'
}

test_case a_server_that_drops_messages_is_noticed
a_server_that_drops_messages_is_noticed() {
	seq 9000 >prompt
	model <<-'EOF'
		say Done.
		say Done.
		+ usage 4096 5
	EOF
	atf_check -o ignore kigi --prompt-file prompt
	atf_check -o ignore -e 'match:read only 4096 of about' kigi --prompt-file prompt
}
