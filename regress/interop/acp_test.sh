#!/usr/bin/env atf-sh
# `kigi agent`, driven by acpx and by the ACP SDK.
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/acp.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"

DRIVER=$KIGI_SOURCE/regress/interop/acp.mjs

use_packages() {
	counterpart nodejs
	export OPENSSL_CONF="$COUNTERPART/ssl/openssl.cnf" KIGI_AGENT_SECRET="$SECRET"
	counterpart @agentclientprotocol/sdk && export SDK="$COUNTERPART"
	counterpart ajv && export AJV="$COUNTERPART"
	counterpart ws && export WS="$COUNTERPART"
}

prepare_conversation() {
	use_packages
	model <<-'END'
		think Plan it.
		+ call todo_write {"todos":[{"id":"1","content":"Greet","status":"in_progress"}]}
		+ call write {"file_path":"greeting","content":"hello\n"}
		run cat greeting; touch ~/outside
		call ask_user_question {"question":"Which colour?"}
		say Done.
		run touch cancelled
		run touch late
		say Finished.
	END
}

check_conversation() {
	printf '%s ' agent_message_chunk agent_thought_chunk available_commands_update \
	    config_option_update current_mode_update notice plan session_info_update tool_call \
	    tool_call_update usage_update >"$TOP/kinds"
	atf_check -o "match:^$(cat "$TOP/kinds")user_message_chunk$" \
	    -o 'match:^[0-9]{2,} messages conform' cat "$TOP/report"
	atf_check -o inline:'hello\n' cat greeting
	atf_check test ! -e cancelled -a ! -e "$HOME/outside"
	result_has 4 Teal
}

test_case the_sdk_holds_a_conversation_on_stdio
the_sdk_holds_a_conversation_on_stdio() {
	prepare_conversation
	atf_check -o save:"$TOP/report" node "$DRIVER" stdio
	check_conversation
	atf_check test ! -e late
}

test_case the_sdk_holds_a_conversation_with_the_server
the_sdk_holds_a_conversation_with_the_server() {
	prepare_conversation
	serve kigi
	atf_check -o save:"$TOP/report" node "$DRIVER" serve "$URL"
	stop_server
	check_conversation
	atf_check test -e late
}

test_case the_sdk_holds_a_conversation_through_a_relay
the_sdk_holds_a_conversation_through_a_relay() {
	certificate localhost
	prepare_conversation
	node "$DRIVER" relay "$TOP/localhost.both" "$TOP/port" >"$TOP/report" &
	relay=$!
	wait_until test -s "$TOP/port"
	SSL_CERT_FILE=$TOP/localhost.pem kigi agent headless --kigi-ws-url "wss://localhost:$(cat "$TOP/port")" &
	SERVER=$!
	wait $relay || atf_fail "the conversation failed"
	stop_server
	check_conversation
	atf_check test -e late
}

test_case acpx_approves_and_denies
acpx_approves_and_denies() {
	use_packages
	counterpart acpx
	model <<-'END'
		run echo hello >approved
		say Done.
		run echo hello >denied
		say Refused.
	END
	set -- acpx --agent 'kigi agent stdio' --cwd "$PWD" --timeout 30 --format json
	atf_check -o save:"$TOP/seen" "$@" --approve-all exec task
	seen 'said == "Done." and .[-1].result.stopReason == "end_turn"'
	atf_check -s ignore -o save:"$TOP/denied" "$@" --deny-all exec task
	result_has 2 'Refused by the person'
	atf_check test -e approved -a ! -e denied
	cat "$TOP/seen" "$TOP/denied" >"$TOP/both"
	atf_check -o "inline:$(wc -l <"$TOP/both") messages conform\n" node "$DRIVER" check "$TOP/both"
	sed 's/end_turn/finished/' "$TOP/seen" >"$TOP/spoilt"
	atf_check -s exit:1 -e match:'is no PromptResponse' node "$DRIVER" check "$TOP/spoilt"
}
