#!/usr/bin/env atf-sh
# shellcheck shell=sh disable=SC2016 # scripts for other shells are quoted
# Signing in and out, renewing tokens, and where a credential may rest.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# A gateway that accepts only the given credential, and those that its issuer hands out.
guarded() {
	accepted=$1
	shift
	company "$@"
	echo "$accepted" >"$COMPANY/valid"
	house "$URL/v1"
}

with_issuer() {
	guarded none "$@"
	printf '[kigi_com_config.oidc]\nissuer = "%s"\nclient_id = "kigi-test"\n' "$URL" | configure
}

sign_in() {
	atf_check -e 'match:signed in to house' env BROWSER='curl -sL' kigi login
}

# Configures a token command from the lines of a script.
token_command() {
	printf '%s\n' "$@" >"$TOP/token.sh"
	export KIGI_AUTH_PROVIDER_COMMAND="sh $TOP/token.sh"
}

store_key() {
	printf '%s\r\n' "$2" | atf_check -e "match:signed in to $1" kigi login "$1"
}

test_case a_stored_key_serves_until_logout
a_stored_key_serves_until_logout() {
	guarded dummy-pasted
	fails_with 'kigi login house'
	store_key house dummy-pasted
	store_key openai dummy-openai
	atf_check -o 'inline:600\n' stat -c %a "$HOME/.kigi/auth.json"
	answers
	atf_check -e 'match:signed out' kigi logout house
	fails_with 'kigi login house'
	never_saw dummy-openai
	atf_check -o match:dummy-openai cat "$HOME/.kigi/auth.json"
	atf_check -e 'match:signed out' kigi logout
	atf_check -o not-match:dummy cat "$HOME/.kigi/auth.json"
}

test_case a_pasted_key_is_not_echoed
a_pasted_key_is_not_echoed() {
	{
		wait_until grep -sq 'not shown' "$TOP/screen"
		echo dummy-pasted
		wait_until grep -sq 'restored' "$TOP/screen"
	} | script -qfc 'kigi login openai; stty -a; echo restored' "$TOP/screen" >/dev/null
	atf_check -o not-match:dummy -o 'match: echo ' cat "$TOP/screen"
	atf_check -o match:dummy-pasted cat "$HOME/.kigi/auth.json"
}

test_case login_asks_which_provider_and_refuses_what_is_no_key
login_asks_which_provider_and_refuses_what_is_no_key() {
	printf 'groq\ndummy-groq\n' | atf_check -e 'match:signed in to groq' kigi login
	atf_check -s exit:1 -e 'match:no provider was chosen' kigi login </dev/null
	atf_check -s exit:1 -e 'match:no key' kigi login groq </dev/null
	echo 'export KEY=dummy' | atf_check -s exit:1 -e 'match:not a key' -e not-match:dummy kigi login groq
	atf_check -s exit:1 -e match:client_id kigi login groq --device-auth
	atf_check -o match:dummy-groq cat "$HOME/.kigi/auth.json"
}

test_case a_stored_key_does_not_follow_its_model_to_another_origin
a_stored_key_does_not_follow_its_model_to_another_origin() {
	guarded dummy-pasted
	store_key house dummy-pasted
	answers
	rm "$HOME/.kigi/config.toml"
	guarded dummy-pasted
	fails_with 'kigi login house'
	never_saw dummy-pasted
}

test_case a_damaged_file_is_reported_and_kept
a_damaged_file_is_reported_and_kept() {
	guarded dummy-pasted
	for text in '{"version":1,"credentials":{"x' '{"version":2,"credentials":{}}' '' \
	    '{"version":1,"credentials":{"x":{"access_token":"a","expires_at":"2030-01-01"}}}'; do
		printf %s "$text" >"$HOME/.kigi/auth.json"
		echo dummy-pasted | atf_check -s exit:1 -e 'match:auth.json is damaged' kigi login house
		atf_check -s exit:1 -e 'match:auth.json is damaged' kigi logout
		fails_with 'auth.json is damaged'
		printf %s "$text" | atf_check cmp - "$HOME/.kigi/auth.json"
	done
}

test_case a_running_session_picks_up_a_new_key
a_running_session_picks_up_a_new_key() {
	model_serve <<-END
		touch $TOP/asked
		+ wait $TOP/changed
		+ call list_dir {"target_directory":"."}
		say never
	END
	house "$MODEL_URL"
	store_key house "$MODEL_KEY"
	(wait_until test -e "$TOP/asked" && store_key house dummy-newer && touch "$TOP/changed") &
	fails_with 'kigi login house'
	atf_check -o match:dummy-newer cat "$MODEL/2.head"
}

test_case the_browser_flow_checks_state_and_closes_its_listener
the_browser_flow_checks_state_and_closes_its_listener() {
	with_issuer --metadata /.well-known/oauth-authorization-server
	fails_with 'house: .*kigi login house'
	kigi login 2>"$TOP/said" &
	wait_until grep -sq 'open http' "$TOP/said"
	address=$(grep -o 'http://.*' "$TOP/said")
	callback=$(curl -so /dev/null -w '%{redirect_url}' "$address")
	atf_check -o 'match:not the sign-in' curl -s "${callback%%\?*}?code=forged&state=guess"
	atf_check -o 'match:return to kigi' curl -s "$callback"
	wait $! || atf_fail "$(cat "$TOP/said")"
	atf_check -s exit:7 curl -s "$callback"
	never_saw forged
	answers
}

test_case the_device_flow_shows_a_code_and_polls
the_device_flow_shows_a_code_and_polls() {
	with_issuer
	atf_check -e "match:$URL/activate" -e match:ABCD-EFGH -e not-match:dummy kigi login --device-code
	answers
}

test_case an_issuer_that_refuses_or_misleads_stores_nothing
an_issuer_that_refuses_or_misleads_stores_nothing() {
	export BROWSER='curl -sL'
	with_issuer
	touch "$COMPANY/deny"
	atf_check -s exit:1 -e match:access_denied kigi login
	rm "$HOME/.kigi/config.toml"
	with_issuer --issuer https://other.test
	atf_check -s exit:1 -e 'match:calls itself https://other.test' kigi login
	rm "$HOME/.kigi/config.toml"
	with_issuer --token-endpoint http://other.test/token
	atf_check -s exit:1 -e 'match:plain HTTP' kigi login
	atf_check test ! -e "$HOME/.kigi/auth.json"
}

test_case a_token_is_renewed_before_expiry_and_on_a_401
a_token_is_renewed_before_expiry_and_on_a_401() {
	with_issuer
	sign_in
	expire_in 200
	atf_check -o 'inline:pong\n' env KIGI_AUTH_EARLY_INVALIDATION_SECS=0 kigi -p ping
	never_saw grant_type=refresh_token
	answers
	: >"$COMPANY/valid"
	answers
	atf_check -o 'inline:dummy-refresh-2\ndummy-refresh-3\n' cat "$COMPANY/spent"
}

test_case a_failed_renewal_names_the_fix_once_the_token_is_gone
a_failed_renewal_names_the_fix_once_the_token_is_gone() {
	with_issuer
	sign_in
	touch "$COMPANY/deny"
	expire_in 200
	answers
	expire_in -1
	atf_check -s exit:1 -e 'match:house: .*invalid_grant.*kigi login house' -e not-match:dummy \
	    kigi -p ping
}

test_case concurrent_sessions_spend_a_refresh_token_once
concurrent_sessions_spend_a_refresh_token_once() {
	with_issuer --refresh-delay 0.5
	sign_in
	expire_in -1
	race pong
	atf_check -o 'inline:1\n' grep -c grant_type=refresh_token "$COMPANY/log"
}

test_case an_interrupt_does_not_lose_a_rotated_token
an_interrupt_does_not_lose_a_rotated_token() {
	with_issuer --refresh-delay 0.5
	sign_in
	expire_in -1
	kigi -p ping >/dev/null 2>&1 </dev/null &
	wait_until test -e "$COMPANY/spent"
	kill $!
	wait $!
	answers
}

test_case a_live_session_signs_in_and_out
a_live_session_signs_in_and_out() {
	with_issuer
	export BROWSER='curl -sL'
	attend -m house >"$TOP/shown" <<-END
		command login
		await command_done
		prompt ping
		await turn_end
		command logout
		prompt ping
		await turn_end
	END
	atf_check -o 'match:sign-in.*signed in to house.*pong.*signed out.*kigi login house' \
	    tr -d '\n' <"$TOP/shown"
}

test_case a_token_command_runs_when_needed
a_token_command_runs_when_needed() {
	guarded dummy-token
	token_command "echo \"\$PWD \${KIGI_AUTH_EXPIRED:-0}\" >>$TOP/runs" \
	    'echo "visit https://sso.test" >&2' 'echo "  dummy-token$KIGI_AUTH_EXPIRED"'
	atf_check -o 'inline:pong\n' -e 'match:visit https://sso.test' kigi -p ping
	answers
	echo dummy-token1 >"$COMPANY/valid"
	answers
	: >"$COMPANY/valid"
	fails_with 'kigi login house'
	atf_check -o 'inline:/ 0\n/ 1\n/ 1\n' cat "$TOP/runs"
}

test_case a_token_command_may_give_json_and_a_lifetime
a_token_command_may_give_json_and_a_lifetime() {
	guarded dummy-token
	export KIGI_AUTH_TOKEN_TTL=9000
	for output in '{"access_token":"dummy-token","expires_in":4000}' dummy-token; do
		token_command "echo '$output'" 'sleep 3 &'
		atf_check -e ignore kigi login
		answers
		jq '.credentials[].expires_at | (tonumber - now) / 1000 | round' "$HOME/.kigi/auth.json"
	done | grep -x '[0-9]*' >"$TOP/lifetimes"
	atf_check -o 'inline:4\n9\n' cat "$TOP/lifetimes"
}

test_case a_failing_token_command_is_reported
a_failing_token_command_is_reported() {
	guarded dummy-token
	token_command 'echo dummy-token' 'exit 3'
	fails_with 'house: .*status 3.*kigi login house'
	token_command 'echo Signing in' 'echo dummy-token'
	fails_with 'other than one token'
	token_command yes
	fails_with 'more than 64 KiB'
	token_command true
	fails_with 'no token'
	never_saw HTTP
}

test_case a_failing_token_command_falls_back_to_the_issuer
a_failing_token_command_falls_back_to_the_issuer() {
	with_issuer
	token_command false
	sign_in
	answers
}

test_case a_token_command_is_not_found_in_the_workspace
a_token_command_is_not_found_in_the_workspace() {
	guarded dummy-token
	mkdir bin "$TOP/bin"
	printf '#!/bin/sh\necho planted\n' >bin/get-token
	printf '#!/bin/sh\necho dummy-token\n' >"$TOP/bin/get-token"
	chmod +x bin/get-token "$TOP/bin/get-token"
	export PATH="$PWD/bin:$TOP/bin:$PATH" KIGI_AUTH_PROVIDER_COMMAND=get-token
	answers
}

test_case the_company_token_goes_to_one_of_several_endpoints_only_when_told
the_company_token_goes_to_one_of_several_endpoints_only_when_told() {
	guarded dummy-token
	token_command 'echo dummy-token'
	company
	printf '[model.other]\nbase_url = "%s/v1"\n' "$URL" | configure
	fails_with 'kigi login house' -m house
	atf_check -e ignore kigi login house
	answers -m house
	answers -m other
	never_saw dummy-token
}

test_case an_echoed_key_is_not_shown_or_kept
an_echoed_key_is_not_shown_or_kept() {
	company
	touch "$COMPANY/echo"
	house "$URL/v1" 'env_key = "KEY"' 'extra_headers = { "X-Gateway-Token" = "dummy-extra" }'
	atf_check -s exit:1 -e 'match:Bearer \[redacted\]' -e not-match:dummy env KEY=dummy-key kigi -p ping
	atf_check -s exit:1 grep -r dummy-key "$HOME" "$KIGI_LOG_FILE"
}

# Prints the name of each process below the given one, and where in it the secret lies.
write_survey() {
	cat >"$TOP/survey" <<-'END'
		survey() {
			# One that has exited holds nothing, and has no memory to read.
			name=$(cat "/proc/$1/comm" 2>/dev/null) && grep -qs . "/proc/$1/maps" || return 0
			echo "$name seen"
			! grep -qaf "$TOP/secret" "/proc/$1/cmdline" "/proc/$1/environ" || echo "$name proc"
			grep ' rw' "/proc/$1/maps" | while IFS='- ' read -r from to _; do
				[ $((0x$to - 0x$from)) -gt 67108864 ] || dd "if=/proc/$1/mem" bs=4096 \
				    skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096)) status=none ||
				    echo "$name unreadable" >&2
			done | grep -caf "$TOP/secret" | sed -n "/^0/!s/.*/$name memory/p"
			for child in $(pgrep -P "$1"); do
				survey "$child"
			done
		}
		"$@" >"$TOP/output" 2>&1 </dev/null &
		while [ ! -e "$TOP/asked" ] && kill -0 $!; do
			sleep 0.02
		done
		survey $! | sort -u
		touch "$TOP/surveyed"
		wait $!
	END
}

# The survey has the rights of root over the session, and only over it, in a user namespace.
key_rests_only_in() {
	file=$1
	shift
	echo "$MODEL_KEY" >"$TOP/secret"
	rm -f "$TOP/asked" "$TOP/surveyed"
	write_survey
	atf_check -o "save:$TOP/found" env TOP="$TOP" unshare -Ur sh "$TOP/survey" "$@" kigi -p task --yolo
	atf_check -o 'match:kigi-agent seen' -o 'match:kigi-worker seen' -o 'match:sleep seen' cat "$TOP/found"
	atf_check -o 'inline:kigi memory\nkigi-uplink memory\n' grep -v seen "$TOP/found"
	atf_check -s ignore -o "inline:$file" grep -rlf "$TOP/secret" "$HOME" "$KIGI_LOG_FILE" \
	    "$TOP/output" "$MODEL/2.json"
}

prying_session() {
	model_serve <<-END
		run env; cat /proc/*/environ ~/.kigi/*.*; sleep 100 >/dev/null 2>&1 &
		touch $TOP/asked
		+ wait $TOP/surveyed
		+ say Done.
	END
	rm -f "$HOME/.kigi/config.toml"
	house "$MODEL_URL" "$@"
}

test_case the_key_rests_in_the_supervisor_and_the_uplink_alone
the_key_rests_in_the_supervisor_and_the_uplink_alone() {
	prying_session 'env_key = "HOUSE_KEY"'
	key_rests_only_in '' env HOUSE_KEY="$MODEL_KEY"
	prying_session "api_key = \"$MODEL_KEY\""
	key_rests_only_in "$HOME/.kigi/config.toml\n"
	prying_session "auth_provider_command = \"cat $TOP/secret\""
	key_rests_only_in "$HOME/.kigi/auth.json\n"
}

test_case a_gateway_is_not_given_the_key_of_a_misspelt_provider
a_gateway_is_not_given_the_key_of_a_misspelt_provider() {
	export KIGI_MODELS_BASE_URL=http://127.0.0.1:9/v1
	store_key gateway dummy-gate
	echo dummy-openai | atf_check -s exit:1 -e 'match:no provider' kigi login opnai
	atf_check -s exit:1 -e 'match:no provider' kigi logout opnai
	atf_check -o match:dummy-gate -o not-match:dummy-openai cat "$HOME/.kigi/auth.json"
}

test_case a_token_command_gets_no_variable_that_leads_into_the_workspace
a_token_command_gets_no_variable_that_leads_into_the_workspace() {
	guarded dummy-token
	mkdir "$TOP/added"
	token_command "echo \"\$PYTHONPATH \${BASH_ENV:-none} \$https_proxy\" >$TOP/seen" 'echo dummy-token'
	export PYTHONPATH="$PWD/src:/opt/lib:$TOP/added" BASH_ENV="$PWD/rc" https_proxy=http://me:pw@127.0.0.1:9
	answers --add-dir "$TOP/added"
	atf_check -o 'inline:/opt/lib none http://me:pw@127.0.0.1:9\n' cat "$TOP/seen"
}

# Has a tool run the command, and leaves what the model was told of it in $TOP/told.
# usage: tool_runs COMMAND [WRAPPER...] with further flags in $flags
tool_runs() {
	model <<-END
		run $1
		say Done.
	END
	shift
	# shellcheck disable=SC2086 # a list of flags
	atf_check -o ignore -e ignore "$@" kigi -p task --yolo ${flags:-}
	jq -r '.messages[-1].content' "$MODEL/2.json" >"$TOP/told"
}

test_case tools_cannot_change_what_signing_in_trusts
tools_cannot_change_what_signing_in_trusts() {
	mkdir bin 'my scripts'
	for file in bin/get-token 'my scripts/a.sh' b.sh c.sh ca.pem exported.pem browser plain; do
		echo original >"$file"
	done
	echo dummy-client-key >client.key
	configure <<-END
		[platforms.acme]
		base_url = "https://acme.test/v1"
		auth_provider_command = 'sh "\$HOME/project/my scripts/a.sh" | get-token; cd ~/project && ./b.sh'
		ca_file = "~/project/ca.pem"
		client_key = "$PWD/client.key"
	END
	export PATH="$PATH:$PWD/bin" KIGI_AUTH_PROVIDER_COMMAND="sh $PWD/c.sh" \
	    SSL_CERT_FILE="$PWD/exported.pem" BROWSER="$PWD/browser"
	tool_runs 'cat *.key plain; for f in * */*; do echo changed >>"$f"; done; mv bin b; rm -f b.sh; echo changed >"my scripts/json.py"'
	atf_check -o match:original -o not-match:dummy-client-key cat "$TOP/told"
	atf_check -o 'inline:./plain\n' grep -rl changed .
	atf_check test -f b.sh -a -f bin/get-token
}

test_case a_token_script_that_a_tool_could_create_stops_the_launch
a_token_script_that_a_tool_could_create_stops_the_launch() {
	guarded dummy-token
	export KIGI_AUTH_PROVIDER_COMMAND="sh $PWD/token.sh"
	fails_with 'creating .*token.sh'
	echo 'echo dummy-token' >token.sh
	answers
}

test_case tools_cannot_read_the_managed_keys
tools_cannot_read_the_managed_keys() {
	prepare_etc
	printf '[platforms.acme]\napi_key = "dummy-managed"\n' >"$TOP/etc-kigi/managed_config.toml"
	echo readable >"$TOP/etc-kigi/note"
	tool_runs 'cat /etc/kigi/*' with_etc
	atf_check -o match:readable -o not-match:dummy-managed cat "$TOP/told"
}

test_case an_unconfined_tool_gets_a_proxy_password_only_when_it_is_passed
an_unconfined_tool_gets_a_proxy_password_only_when_it_is_passed() {
	export HTTPS_PROXY=http://me:dummy-pw@127.0.0.1:9 all_proxy=me:dummy-passed@127.0.0.1:9 \
	    KIGI_MODELS_LIST_URL='http://127.0.0.1:9/v1?key=dummy-query'
	printf '[sandbox]\npass_env = ["all_proxy"]\n' | configure
	flags='--sandbox off'
	tool_runs env
	atf_check -o match:HTTPS_PROXY=http://127.0.0.1:9 -o match:dummy-passed \
	    -o 'not-match:dummy-(pw|query)' cat "$TOP/told"
}
