#!/usr/bin/env atf-sh
# kigi-keyd, started by socket activation under its own account, and used by several users.
. "$KIGI_SOURCE/regress/cmdline/users.sh"

SOCKET=/run/kigi-key/test.sock
KEYD=$KIGI_BUILD/libexec/kigi/kigi-keyd
CLIENT=$KIGI_BUILD/regress/standin/keyclient

# Serves the script on standard input, with the key that the model server wants.
# usage: share_key [VARIABLE=VALUE...]
share_key() {
	users_start
	model_serve
	mkdir /run/kigi-key
	install -d -o kigi-key -m 500 /run/credentials
	printf '\357\273\277%s\r\n' "$MODEL_KEY" | install -o kigi-key -m 400 /dev/stdin /run/credentials/key
	"$KIGI_SOURCE/regress/server/activate.py" $SOCKET kigi-users 660 "$TOP/pid" as_kigi-key \
	    CREDENTIALS_DIRECTORY=/run/credentials BASE_URL="$MODEL_URL" "$@" "$KEYD" \
	    >>"$TOP/journal" 2>&1 || atf_fail "no socket"
	for user in alice bob mallory nameless; do
		point_at_socket $user chat_completions
	done
}

point_at_socket() {
	configure_user "$1" <<-EOF
		[model.shared]
		model = "scripted"
		base_url = "unix:$SOCKET"
		api_backend = "$2"
		max_retries = ${3:-0}
	EOF
}

logged() {
	wait_until grep -qE "$1" "$TOP/journal"
	atf_check -o "not-match:$MODEL_KEY|Sanitizer|runtime error" cat "$TOP/journal"
}

test_case members_work_with_a_key_that_they_never_hold
members_work_with_a_key_that_they_never_hold() {
	share_key <<-END
		run echo hello >greeting; ls $SOCKET
		say One.
		error 400 The key was $MODEL_KEY
	END
	atf_check -o 'inline:One.\n' as_alice kigi -p task --yolo
	atf_check -o 'inline:hello\n' cat /home/alice/project/greeting
	result_has 1 'No such file'
	atf_check -s exit:1 -e 'match:The key was \[redacted\]' as_bob kigi -p task
	atf_check -o "match:Bearer $MODEL_KEY" cat "$MODEL/3.head"
	logged '^user=bob uid=1002 pid=[0-9]+ route=infer status=400 sent=[1-9][0-9]* received=[1-9]'
	atf_check -o 'inline:2\n' grep -c '^user=alice .*route=infer status=200' "$TOP/journal"
	atf_check -s exit:1 grep -r "$MODEL_KEY" /home /run/kigi.log
}

test_case the_service_is_confined_and_closed_to_its_users
the_service_is_confined_and_closed_to_its_users() {
	share_key </dev/null
	atf_check -o match:scripted as_alice "$CLIENT" $SOCKET models
	pid=$(cat "$TOP/pid")
	atf_check -o 'match:^Uid:.900' -o 'match:^Seccomp:.2' -o 'match:^NoNewPrivs:.1' cat "/proc/$pid/status"
	atf_check -o ignore as_kigi-key cat /run/credentials/key
	for user in alice kigi-key; do
		atf_check -s exit:1 -e match:denied as_$user cat "/proc/$pid/environ"
	done
	atf_check -s exit:1 -e match:denied as_alice cat /run/credentials/key
}

test_case others_are_refused_by_the_socket_and_by_the_service
others_are_refused_by_the_socket_and_by_the_service() {
	echo 'say Done.' >script
	share_key <script
	atf_check -s exit:1 -e "match:not in the socket's group" as_mallory kigi -p task
	chmod 666 $SOCKET
	atf_check -s exit:1 -e 'match:serves the group kigi-users' as_mallory kigi -p task
	logged 'uid=1003 .* refused=group'
	atf_check -s exit:1 -e 'match:has no account' as_nameless kigi -p task
	atf_check_equal 0 "$(model_count)"
	atf_check -o 'inline:Done.\n' as_alice kigi -p task
}

test_case a_primary_group_counts
a_primary_group_counts() {
	share_key GROUP=mallory </dev/null
	chmod 666 $SOCKET
	atf_check -o 'match:status 200' as_mallory "$CLIENT" $SOCKET models
	atf_check -s exit:1 -o match:refused -e ignore as_alice "$CLIENT" $SOCKET models
}

test_case only_inference_and_the_model_list_are_served
only_inference_and_the_model_list_are_served() {
	share_key </dev/null
	for route in files /v1/files "GET $MODEL_URL/files" models/../files; do
		atf_check -s exit:1 -o match:ready -e 'match:hung up' as_alice "$CLIENT" $SOCKET "$route"
	done
	atf_check test ! -s "$MODEL/log"
	logged '^user=alice .* broke the protocol'
	atf_check -o 'match:status 200' as_alice "$CLIENT" $SOCKET models
}

test_case the_rate_is_each_users_own
the_rate_is_each_users_own() {
	share_key REQUESTS_PER_MINUTE=1 <<-'END'
		say One.
		say Two.
	END
	atf_check -o 'inline:One.\n' as_alice kigi -p task
	atf_check -s exit:1 -e 'match:429.*each user 1 request a minute' as_alice kigi -p task
	logged '^user=alice .* refused=rate'
	atf_check -o 'inline:Two.\n' as_bob kigi -p task
	atf_check_equal 2 "$(model_count)"
}

test_case a_user_who_stalls_holds_up_nobody_else
a_user_who_stalls_holds_up_nobody_else() {
	share_key CONNECTIONS_PER_USER=2 <<-END
		touch $TOP/waiting
		+ stall
		say Done.
	END
	as_alice kigi -p task >/dev/null 2>&1 &
	wait_until test -e "$TOP/waiting"
	as_alice "$CLIENT" $SOCKET infer stall >stalled &
	stalled=$!
	wait_until grep -q ready stalled
	atf_check -s exit:1 -e 'match:too many of your sessions' as_alice kigi -p task
	atf_check -o 'inline:Done.\n' as_bob kigi -p task
	kill $stalled
	wait_until as_alice "$CLIENT" $SOCKET models
}

test_case a_session_outlives_a_restart_of_the_service
a_session_outlives_a_restart_of_the_service() {
	share_key <<-END
		touch $TOP/waiting
		+ stall
		say Done.
	END
	point_at_socket alice chat_completions 3
	as_alice kigi -p task >answer &
	session=$!
	wait_until test -e "$TOP/waiting"
	kill "$(cat "$TOP/pid")"
	wait $session || atf_fail "the session failed"
	atf_check -o 'inline:Done.\n' cat answer
}

test_case the_entry_must_name_the_protocol_of_the_service
the_entry_must_name_the_protocol_of_the_service() {
	echo 'say Done.' >script
	share_key API_BACKEND=messages <script
	atf_check -s exit:1 -e 'match:needs api_backend = "messages"' as_alice kigi -p task
	point_at_socket alice messages
	atf_check -o 'inline:Done.\n' as_alice kigi -p task
	atf_check -o "match:[Xx]-[Aa]pi-[Kk]ey: $MODEL_KEY" cat "$MODEL/1.head"
}

test_case a_rejected_key_and_a_missing_service_are_explained
a_rejected_key_and_a_missing_service_are_explained() {
	share_key </dev/null
	echo a-revoked-key >/run/credentials/key
	atf_check -s exit:1 -e 'match:tell your administrator' -e not-match:login as_alice kigi -p task
	logged '^user=alice .* status=401'
	rm $SOCKET
	atf_check -s exit:1 -e "match:$SOCKET: No such file" as_alice kigi -p task
}

# usage: refuses_to_start PATTERN VARIABLE=VALUE...
refuses_to_start() {
	pattern=$1
	shift
	rm -f socket
	"$KIGI_SOURCE/regress/server/activate.py" socket "$(id -gn)" 600 pid env GROUP="$(id -gn)" \
	    CREDENTIALS_DIRECTORY="$PWD" BASE_URL=http://127.0.0.1:1 "$@" "$KEYD" >said 2>&1
	atf_check -s exit:1 -e ignore "$CLIENT" socket models
	atf_check -o "match:$pattern" cat said
}

test_case a_wrong_setting_stops_the_service_with_its_name
a_wrong_setting_stops_the_service_with_its_name() {
	atf_check -s exit:1 -e 'match:started by its socket unit' "$KEYD"
	refuses_to_start 'BASE_URL must' BASE_URL=
	refuses_to_start 'REQUESTS_PER_MINUTE must' REQUESTS_PER_MINUTE=0
	refuses_to_start 'no group absent' GROUP=absent
	refuses_to_start 'cannot read .*/key'
	printf 'KEY = dummy\n' >key
	refuses_to_start 'everyone can read'
	chmod 600 key
	refuses_to_start 'the key alone'
}
