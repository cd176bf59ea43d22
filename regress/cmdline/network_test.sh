#!/usr/bin/env atf-sh
# The network in a session: questions, grants, narrowing, the ceiling, and the proxy's death.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/origin.sh"

# Starts the origins. FETCH is a command that needs the one entry ENTRY.
prepare() {
	origins
	ENTRY=127.0.0.1:$HTTP
	FETCH="curl -s --noproxy '' http://$ENTRY/hello"
	KIGI=$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")
}

# Scripts the model to run each command.
runs() {
	{ printf 'run %s\n' "$@" && echo 'say Done.'; } >"$TOP/script"
	model chat_completions <"$TOP/script"
}

# Takes a turn in which the person gives these answers, and checks that there was no other question.
answering() {
	{ echo 'prompt go' && for answer; do echo "answer $answer"; done && echo 'await turn_end'; } |
	    with_etc "$KIGI" --yolo >"$TOP/frames" || atf_fail "$(cat "$TOP/frames")"
	atf_check_equal $# "$(grep -c '^ask' "$TOP/frames")"
}

# Starts a turn in the background. Further steps go to descriptor 9.
begin_turn() {
	mkfifo "$TOP/steps"
	with_etc "$KIGI" --yolo "$@" <"$TOP/steps" >"$TOP/frames" &
	exec 9>"$TOP/steps"
	echo 'prompt go' >&9
}

end_turn() {
	echo 'await turn_end' >&9
	exec 9>&-
	wait $! || atf_fail "$(cat "$TOP/frames")"
}

frames_have() { atf_check -o "match:$1" cat "$TOP/frames"; }
audit_has() { atf_check -o "match:$1" cat "$HOME/.kigi/sessions/sandbox-events.jsonl"; }

test_case with_nobody_to_ask_both_learn_the_smallest_grant
with_nobody_to_ask_both_learn_the_smallest_grant() {
	prepare
	runs "curl -s https://a.example.test:$TLS/" "$FETCH"
	atf_check -o ignore -e "match:--allow-host a.example.test:$TLS" \
	    with_etc kigi -p go --yolo --allow-host "$ENTRY"
	result_has 1 "blocked.*not on the allowlist.*--allow-host a.example.test:$TLS"
	result_has 2 hello
	audit_has "denial.*a.example.test:$TLS"
	audit_has "connection.*$ENTRY"
	runs "$FETCH"
	atf_check -o ignore -e ignore kigi -p go --yolo --network deny
	result_has 1 "--network allowlist --allow-host $ENTRY"
}

test_case once_and_no_last_for_one_command
once_and_no_last_for_one_command() {
	prepare
	runs "$FETCH; $FETCH" "$FETCH; $FETCH" "$FETCH"
	answering once no once
	frames_have "^ask .* host .*$ENTRY once=.* session=.* project=.* all=.* no="
	atf_check -o 'inline:2\n' grep -c '^hello' "$MODEL/result.1"
	result_lacks 2 '^hello'
	result_has 3 '^hello'
	atf_check -o 'inline:3\n' grep -c accepted "$ORIGIN/log"
}

test_case each_lasting_answer_has_its_reach
each_lasting_answer_has_its_reach() {
	prepare
	fetch_answering() {
		runs "$FETCH" "$FETCH"
		answering "$@"
		result_has 1 '^hello'
		result_has 2 '^hello'
	}
	mkdir ../second ../third
	fetch_answering session
	fetch_answering project
	fetch_answering
	cd ../second && fetch_answering all
	cd ../third && fetch_answering
	audit_has "grant.*$ENTRY.*project"
}

test_case parallel_connections_share_one_question
parallel_connections_share_one_question() {
	prepare
	runs "for n in 1 2 3 4; do $WIRE 'GET http://$ENTRY/hello HTTP/1.0\r\n\r\n' touch:sent\$n & done; wait"
	begin_turn
	wait_until test -e sent1 -a -e sent2 -a -e sent3 -a -e sent4
	origin_missed accepted
	echo 'answer session' >&9
	end_turn
	atf_check -o 'inline:1\n' grep -c '^ask' "$TOP/frames"
	atf_check -o 'inline:4\n' grep -c "^GET $ENTRY /hello" "$ORIGIN/log"
}

test_case a_request_that_was_given_up_is_not_made
a_request_that_was_given_up_is_not_made() {
	prepare
	runs "$FETCH/abandoned & until [ -e asked ]; do sleep 0.02; done; kill \$!; wait; touch gone; $FETCH"
	begin_turn
	wait_until grep -q '^ask' "$TOP/frames"
	touch asked
	wait_until test -e gone
	echo 'answer session' >&9
	end_turn
	result_has 1 '^hello'
	origin_missed abandoned
}

test_case a_local_address_is_a_question_of_its_own
a_local_address_is_a_question_of_its_own() {
	prepare
	runs "curl -s http://a.example.test:$HTTP/hello" "curl -s http://a.example.test:$HTTP/hello"
	answering session no once
	frames_have "^ask .*local address of a.example.test. $ENTRY"
	result_lacks 1 '^hello'
	result_has 2 '^hello'
}

test_case a_registry_is_one_question
a_registry_is_one_question() {
	prepare
	# The company proxy takes these names unresolved, and turns them down for want of a password.
	export https_proxy="http://127.0.0.1:$COMPANY"
	runs 'curl -s https://pypi.org/; curl -s https://files.pythonhosted.org/'
	answering once
	frames_have '^ask .*pypi.org.files.pythonhosted.org'
	origin_saw 'CONNECT files.pythonhosted.org:443'
}

test_case a_registry_question_leaves_out_what_the_ceiling_blocks
a_registry_question_leaves_out_what_the_ceiling_blocks() {
	prepare
	printf '[sandbox]\nallowed_hosts = ["index.crates.io", "static.crates.io"]\n' >"$TOP/etc-kigi/requirements.toml"
	runs 'curl -s https://index.crates.io/'
	answering no
	frames_have '^ask .*index.crates.io.static.crates.io once='
}

test_case a_remembered_host_can_be_revoked
a_remembered_host_can_be_revoked() {
	prepare
	for scope in project all; do
		runs "$FETCH"
		answering $scope
		atf_check -o 'inline:hello\n' kigi sandbox run -- sh -c "$FETCH"
		atf_check -o ignore kigi permissions revoke "$ENTRY"
		atf_check -o match:blocked -e ignore kigi sandbox run -- sh -c "$FETCH"
	done
}

test_case a_grant_settles_an_open_question
a_grant_settles_an_open_question() {
	prepare
	runs "$FETCH"
	begin_turn
	printf '%s\n' 'await ask' 'command network allow' 'await ask' 'say widened' >&9
	wait_until grep -q widened "$TOP/frames"
	origin_missed accepted
	echo "command network allow $ENTRY" >&9
	end_turn
	frames_have ^withdrawn
	result_has 1 '^hello'
}

test_case narrowing_cuts_what_it_forbids
narrowing_cuts_what_it_forbids() {
	prepare
	tunnel() { printf %s "$WIRE 'CONNECT $1.example.test:$RAW HTTP/1.1\\r\\n\\r\\n' until:ready touch:$1 >$1.out"; }
	runs "$(tunnel a) & $(tunnel b); wait"
	begin_turn --network allow --allow-host "127.0.0.1:$RAW" --allow-host "b.example.test:$RAW"
	wait_until test -e a -a -e b
	echo 'command network allowlist' >&9
	wait_until grep -q reset a.out
	atf_check -o not-match:reset cat b.out
	echo 'command network deny' >&9
	end_turn
	atf_check -o match:reset cat b.out
	result_has 1 "a.example.test:$RAW.*narrowed"
}

test_case no_answer_or_mode_lifts_the_ceiling
no_answer_or_mode_lifts_the_ceiling() {
	prepare
	printf '[sandbox]\nallowed_hosts = ["%s"]\n' "$ENTRY" >"$TOP/etc-kigi/requirements.toml"
	other="curl -s http://a.example.test:$HTTP/hello"
	runs "$FETCH" "$other"
	answering session
	result_has 1 '^hello'
	result_has 2 'administrator'
	result_lacks 2 allow-host
	runs "$other"
	atf_check -o ignore -e ignore with_etc kigi -p go --yolo --network allow
	result_has 1 'administrator'
	origin_missed a.example.test
}

test_case the_proxy_returns_with_the_same_policy
the_proxy_returns_with_the_same_policy() {
	prepare
	runs "$WIRE 'CONNECT 127.0.0.1:$RAW HTTP/1.1\r\n\r\n' until:ready touch:open" \
	    "until [ -e noticed ]; do sleep 0.02; done; $FETCH" "curl -s http://a.example.test:$HTTP/"
	begin_turn --allow-host "127.0.0.1:$RAW" --allow-host "$ENTRY"
	wait_until test -e open
	proxy=$(pgrep -P $! -x kigi-proxy)
	atf_check -o 'match:^Seccomp:.2' -o 'match:^NoNewPrivs:.1' cat "/proc/$proxy/status"
	kill -KILL "$proxy"
	wait_until grep -q 'the proxy ended' "$TOP/frames"
	touch noticed
	echo 'answer no' >&9
	end_turn
	result_has 1 'closed|reset'
	result_has 2 '^hello'
	result_has 3 blocked
}

test_case a_proxy_that_cannot_start_lets_nothing_out
a_proxy_that_cannot_start_lets_nothing_out() {
	prepare
	broken=$(kigi_with kigi-proxy /bin/false)
	atf_check -s not-exit:0 -e 'match:the proxy ended' \
	    "$broken" sandbox run --allow-host "$ENTRY" -- sh -c "$FETCH"
	origin_missed accepted
	atf_check -o 'inline:hello\n' kigi sandbox run --allow-host "$ENTRY" -- sh -c "$FETCH"
}

test_case narrowing_binds_the_tasks_that_go_on_running
narrowing_binds_the_tasks_that_go_on_running() {
	prepare
	held="$WIRE 'CONNECT $ENTRY HTTP/1.1\\\\r\\\\n\\\\r\\\\n' touch:open >held"
	model <<-END
		call monitor {"command":"$FETCH >before; $held; $FETCH >after; curl -s http://$ENTRY/hello >>after; touch over","description":"x"}
		say Started.
		+ repeat 2
	END
	begin_turn --allow-host "$ENTRY"
	wait_until test -e open
	echo 'command network deny' >&9
	wait_until test -e over
	end_turn
	atf_check -o match:^hello cat before
	atf_check -o not-match:^hello cat after
}
