#!/usr/bin/env atf-sh
# What the requirements file says of endpoints, old sessions and syslog.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

OLD=11111111-2222-4333-8444-555555555555
LIVE=22222222-2222-4333-8444-555555555555
RECENT=33333333-2222-4333-8444-555555555555

# Makes its arguments the lines of the requirements file, for with_etc.
require() {
	[ -d "$TOP/etc-kigi" ] || prepare_etc
	printf '%s\n' "$@" >"$TOP/etc-kigi/requirements.toml"
}

answers() {
	printf 'say Done.\n+ repeat 20\n' >"$TOP/script"
	model <"$TOP/script"
}

test_case an_administrators_file_in_the_home_is_said_to_have_no_effect
an_administrators_file_in_the_home_is_said_to_have_no_effect() {
	atf_check kigi sandbox run -- true
	for name in requirements managed_config; do
		echo 'sandbox.required = true' >"$HOME/.kigi/$name.toml"
		atf_check -e "match:/$name.toml.*this has no effect outside /etc/kigi" kigi sandbox run -- true
	done
}

test_case only_pinned_endpoints_are_used
only_pinned_endpoints_are_used() {
	answers
	origin=${MODEL_URL%/v1}
	for pins in '' '"http://127.0.0.1:1"' "\"${origin%?}\"" "\"$origin/v2\"" "\"$origin/v\""; do
		require '[models]' "allowed_endpoints = [$pins]"
		atf_check -s exit:1 -e 'match:"scripted" is not among the allowed_endpoints' with_etc kigi -p task
	done
	atf_check -s exit:1 -o 'match:model .*FAILED.*allowed_endpoints' with_etc kigi doctor
	atf_check_equal 0 "$(model_count)"
	for pin in "$origin" "HTTP${origin#http}/" "$MODEL_URL/"; do
		require '[models]' "allowed_endpoints = [\"unix:/run/a.sock\", \"$pin\"]"
		atf_check -o 'inline:Done.\n' with_etc kigi -p task
	done
}

test_case a_pin_holds_against_variables_and_a_switch
a_pin_holds_against_variables_and_a_switch() {
	model_serve </dev/null
	other=$MODEL other_url=$MODEL_URL
	answers
	printf '[model.other]\nbase_url = "%s"\n' "$other_url" | configure
	require '[models]' "allowed_endpoints = [\"$MODEL_URL\"]"
	atf_check -s exit:1 -e match:allowed_endpoints \
	    env KIGI_MODELS_BASE_URL="$other_url" with_etc kigi -m gateway/scripted -p task
	installed=$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")
	printf 'command model other\nprompt task\nawait turn_end\n' >steps
	atf_check -o match:allowed_endpoints -o match:Done with_etc "$installed" <steps
	atf_check test ! -s "$other/log"
}

test_case a_forbidden_provider_is_passed_over
a_forbidden_provider_is_passed_over() {
	model_serve </dev/null
	printf '[platforms.%s]\nbase_url = "%s"\napi_key = "%s"\n' first http://127.0.0.1:1 dummy \
	    second "$MODEL_URL" "$MODEL_KEY" | configure
	require '[models]' "allowed_endpoints = [\"$MODEL_URL\"]"
	atf_check -o match:second/scripted -o not-match:first with_etc kigi models
}

session_file() {
	echo "$HOME"/.kigi/sessions/*/"$1/journal.jsonl"
}

test_case old_sessions_go_only_when_required_and_never_while_live
old_sessions_go_only_when_required_and_never_while_live() {
	model <<-END
		touch $TOP/waiting
		+ wait $TOP/go
		+ say Late.
		say Done.
		+ repeat 20
	END
	kigi -p task -s $LIVE >live.out &
	live=$!
	wait_until test -e "$TOP/waiting"
	mkdir elsewhere
	atf_check -o ignore kigi -p task -s $OLD --cwd elsewhere
	atf_check -o ignore kigi -p task -s $RECENT
	old=$(dirname "$(session_file $OLD)")
	mkdir "$old/outputs" "$old/../not-a-session" kept
	touch "$old/outputs/1" kept/file
	ln -s "$PWD/kept" "$old/outputs/link"
	ln -s "$PWD/kept" "$old/../44444444-2222-4333-8444-555555555555"
	touch -d '31 days ago' "$(session_file $OLD)" "$(session_file $LIVE)" "$old/../not-a-session" kept
	touch -d '29 days ago' "$(session_file $RECENT)"

	require '[session]'
	atf_check -o ignore with_etc kigi -p task
	atf_check test -s "$old/journal.jsonl"
	require '[session]' 'keep_days = 30'
	atf_check -o ignore with_etc kigi -p task
	atf_check test ! -e "$old"
	atf_check -o ignore ls kept/file "$(session_file $LIVE)" "$(session_file $RECENT)" \
	    "${old%/*}/not-a-session" "$HOME/.kigi/sessions/sandbox-events.jsonl"
	touch "$TOP/go"
	wait $live || atf_fail "the live session failed"
	atf_check -o match:Late cat "$(session_file $LIVE)"
}

# Creates with_syslog: with_etc, and a /dev whose log is $TOP/log.
prepare_syslog() {
	mkdir "$TOP/dev"
	for node in null zero full random urandom tty; do
		: >"$TOP/dev/$node"
	done
	ln -s "$TOP/log" "$TOP/dev/log"
	cat >"$TOP/bin/with_syslog" <<-EOF
		#!/bin/sh
		exec with_etc sh -c 'for node in null zero full random urandom tty; do
		    mount --bind /dev/\$node "$TOP/dev/\$node"; done &&
		    mount --rbind "$TOP/dev" /dev && exec "\$@"' sh "\$@"
	EOF
	chmod +x "$TOP/bin/with_syslog"
	(cd "$TOP" && "$KIGI_SOURCE/regress/server/syslogd.py" log syslog)
}

# Prints the records that syslog got, with their pieces joined.
mirrored() {
	awk '{ sub(/^<86>kigi\[[0-9]+\]: /, "") } /^\+/ { printf "%s", substr($0, 2); next }
	    { printf "%s%s", (NR > 1 ? "\n" : ""), $0 } END { print "" }' "$TOP/syslog"
}

mirror_is_complete() {
	mirrored | cmp -s - "$HOME/.kigi/sessions/sandbox-events.jsonl"
}

test_case the_audit_log_is_mirrored_whole_to_syslog
the_audit_log_is_mirrored_whole_to_syslog() {
	require '[audit]' 'syslog = false'
	prepare_syslog
	atf_check with_syslog kigi sandbox run -- true
	rm "$HOME/.kigi/sessions/sandbox-events.jsonl"
	require '[audit]' 'syslog = true'
	model <<-END
		run echo $(seq -s - 1500) >/dev/null; logger forged
		say Done.
	END
	atf_check -o 'inline:Done.\n' with_syslog kigi -p task --yolo
	wait_until mirror_is_complete
	atf_check -o 'match:"event":"command".*echo 1-2-3' -o 'match:: \+' -o 'not-match:: forged' cat "$TOP/syslog"
}

test_case spoiling_the_local_log_does_not_stop_the_mirror
spoiling_the_local_log_does_not_stop_the_mirror() {
	require '[audit]' 'syslog = true'
	prepare_syslog
	mkdir -p "$HOME/.kigi/sessions/sandbox-events.jsonl"
	atf_check with_syslog kigi sandbox run -- true
	wait_until grep -q '"event":"command"' "$TOP/syslog"
}

test_case nothing_runs_while_a_required_syslog_is_away
nothing_runs_while_a_required_syslog_is_away() {
	require '[audit]' 'syslog = true'
	prepare_syslog
	atf_check -o 'match:requirements .*in force' -s ignore with_syslog kigi doctor
	rm "$TOP/log"
	answers
	for command in 'sandbox run -- touch ran' '-p task' doctor; do
		# shellcheck disable=SC2086 # a list of words
		atf_check -s not-exit:0 -o ignore -e 'match:requirements.toml .*/dev/log' with_syslog kigi $command
	done
	atf_check test ! -e ran
	atf_check_equal 0 "$(model_count)"
}

# usage: doctor_faults PATTERN LINE...
doctor_faults() {
	pattern=$1
	shift
	require "$@"
	atf_check -s exit:1 -o ignore -e "match:requirements.toml:[12]: .*$pattern" with_etc kigi doctor
}

test_case the_doctor_names_a_mistake_in_the_requirements
the_doctor_names_a_mistake_in_the_requirements() {
	answers
	atf_check -o 'match:requirements .*none' kigi doctor
	doctor_faults 'URL that starts' '[models]' 'allowed_endpoints = ["example.com"]'
	doctor_faults 'wildcard' '[models]' 'allowed_endpoints = ["https://*.example.com"]'
	doctor_faults 'absolute path' '[models]' 'allowed_endpoints = ["unix:key.sock"]'
	doctor_faults 'a list' '[models]' 'allowed_endpoints = "https://example.com"'
	doctor_faults 'mean "allowed_endpoints"' '[models]' 'allowed_endpoint = []'
	doctor_faults 'from 1 to' '[session]' 'keep_days = 0'
	doctor_faults 'mean "session"' '[sessions]' 'keep_days = 30'
	doctor_faults 'true or false' '[audit]' 'syslog = "yes"'
	printf '[session]\nkeep_days = 1\n' | configure
	atf_check -s exit:1 -e 'match:belongs in /etc/kigi/requirements.toml' kigi doctor
}

test_case the_example_is_valid_as_shipped_and_uncommented
the_example_is_valid_as_shipped_and_uncommented() {
	example=$KIGI_SOURCE/dist/requirements.toml
	printf '[model.company]\nbase_url = "unix:/run/kigi-key/company.sock"\n' | configure
	require "$(cat "$example")"
	prepare_syslog
	atf_check -o 'match:requirements .*none' with_syslog kigi doctor
	require "$(sed 's/^#\([a-z]\)/\1/' "$example")"
	atf_check -o 'match:requirements .*in force' with_syslog kigi doctor
}
