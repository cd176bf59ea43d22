#!/usr/bin/env atf-sh
# The supervisor alone decides, whatever its children send or the machine does to it.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

test_case an_agent_that_oversteps_is_ended_and_not_restarted_forever
an_agent_that_oversteps_is_ended_and_not_restarted_forever() {
	model </dev/null
	rogue=$(kigi_with kigi-agent "$KIGI_BUILD/regress/standin/rogue")
	for deed in toggle:UI_COMMAND answer:UI_ANSWER status:SUP_STATUS forge:AGENT_RECORD \
	    argument:AGENT_CALL twice:AGENT_CALL withheld:AGENT_CALL job:AGENT_CALL 'oversized:an over'; do
		atf_check -s exit:1 -e "match:kigi-agent broke the protocol: ${deed#*:}" \
		    "$rogue" -p "${deed%:*}" --yolo --disallowed-tools write
	done
	atf_check test ! -e ran
	atf_check -s exit:1 grep -r -e forged -e toggle -e '"enabled":false' "$HOME/.kigi/sessions"
	atf_check -o ignore "$rogue" -p behave --yolo
	atf_check test -e ran
}

test_case a_front_end_with_nobody_behind_it_decides_nothing
a_front_end_with_nobody_behind_it_decides_nothing() {
	model </dev/null
	rogue=$(kigi_with kigi-headless "$KIGI_BUILD/regress/standin/rogue")
	atf_check "$rogue" -p behave
	for deed in toggle:UI_COMMAND answer:UI_ANSWER service:UI_REQUEST twice:AGENT_CALL; do
		atf_check -s exit:1 -e "match:kigi-headless broke the protocol: ${deed#*:}" \
		    "$rogue" -p "${deed%:*}" --yolo
	done
	status_is enabled=true source=default
}

test_case signals_end_a_start_that_is_stuck
signals_end_a_start_that_is_stuck() {
	model </dev/null
	printf '#!/bin/sh\n/bin/head -c 1 <&3 >%s/asked\nexec /bin/cat <&3\n' "$TOP" >"$TOP/mute"
	chmod +x "$TOP/mute"
	"$(kigi_with kigi-worker "$TOP/mute")" -p task &
	wait_until test -s "$TOP/asked"
	kill -INT $!
	kill -TERM $!
	wait $!
	atf_check -o 'match:^(130|143)$' echo $?
}

test_case a_hang_up_ends_kigi_but_not_under_nohup
a_hang_up_ends_kigi_but_not_under_nohup() {
	script="touch began; until test -e go; do sleep 0.02; done"
	printf 'run %s\nrun %s\nsay Done.\n' "$script" "$script" >"$TOP/script"
	model <"$TOP/script"
	for way in 'env --default-signal=HUP:129' nohup:0; do
		for kind in session command; do
			rm -f began go
			set -- -p task --yolo
			[ $kind = session ] || set -- sandbox run -- sh -c "$script"
			${way%:*} kigi "$@" >/dev/null 2>&1 &
			wait_until test -e began
			kill -HUP $!
			[ "$way" != nohup:0 ] || touch go
			wait $!
			atf_check_equal "$kind $way" "$kind ${way%:*}:$?"
		done
	done
}

test_case a_full_disk_stops_the_session_and_spoils_no_record
a_full_disk_stops_the_session_and_spoils_no_record() {
	model <<-END
		touch $TOP/asked
		+ wait $TOP/go
		+ run touch ran; : $(seq -s - 2000)
		say Resumed.
	END
	mkdir "$HOME/.kigi/sessions"
	cat >"$TOP/script" <<-END
		cd "$HOME/.kigi" && mount -t tmpfs -o size=256k small sessions && cd ../project || exit
		kigi -p task --yolo &
		until test -e "$TOP/asked"; do sleep 0.02; done
		cat /dev/zero >../.kigi/sessions/filler 2>/dev/null
		touch "$TOP/go"
		wait \$! && exit 1
		kigi sandbox run -- true $(seq -s - 2000)
		rm ../.kigi/sessions/filler
		kigi -p again -c && jq -e . ../.kigi/sessions/*.jsonl ../.kigi/sessions/*/*/*.jsonl >/dev/null
	END
	atf_check -o 'inline:Resumed.\n' -e 'match:cannot save session .*No space' \
	    -e 'match:events are missing .*No space' unshare -Urm sh "$TOP/script"
	atf_check test ! -e ran
}

# Prints how many packets a command tried to send, in a network namespace without any route.
packets_tried() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare -Urn sh -c '"$@" >/dev/null 2>&1; cat /proc/net/snmp' sh "$@" |
	    awk '/^Ip:/ { for (i = 1; i <= NF; i++) if ($i == "OutNoRoutes") at = i; n = $at } END { print n }'
}

test_case nothing_but_the_configured_model_is_contacted
nothing_but_the_configured_model_is_contacted() {
	printf 'run true\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o 'inline:Done.\n' kigi -p task --yolo
	atf_check -o 'inline:1\n' grep -cE 'kigi-(uplink|proxy) is process' "$KIGI_LOG_FILE"
	atf_check -o 'inline:2\n' grep -c . "$MODEL/log"
	for command in --version doctor inspect 'sandbox status' 'sandbox run -- true'; do
		# shellcheck disable=SC2086 # a list of words
		atf_check_equal "$command 0" "$command $(packets_tried kigi $command)"
	done
	echo 'max_retries = 0' | configure
	atf_check test "$(packets_tried kigi -p task </dev/null)" -gt 0
}

test_case an_edit_does_not_reach_out_through_a_hard_link
an_edit_does_not_reach_out_through_a_hard_link() {
	echo old >../outside
	ln ../outside linked
	printf '%s\n' 'call write {"file_path":"linked","content":"new\n"}' 'say Done.' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore kigi -p task --yolo
	atf_check -o 'inline:new\nold\n' cat linked ../outside
}

test_case a_repositorys_env_file_sets_nothing
a_repositorys_env_file_sets_nothing() {
	echo KIGI_SANDBOX=off >.env
	status_is enabled=true source=default
	export KIGI_SANDBOX=off
	status_is enabled=false source=environment
}
