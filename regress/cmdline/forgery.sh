# shellcheck shell=sh
# Each kind of child, compromised: see regress/standin/forger.c. A case names the messages that the
# supervisor takes from that child, and every other one of lib/protocol must end it. Of those
# others, one in $STRIDE is tried.
. "$KIGI_SOURCE/regress/cmdline/leader.sh"
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"
. "$KIGI_SOURCE/regress/cmdline/subagent.sh"

# From now on, kigi is one whose helper of that name forges at that message.
# usage: compromise PROGRAM TRIGGER
compromise() {
	HELPERS=$TOP/install/libexec/kigi
	kigi_with "$1" "$KIGI_BUILD/regress/standin/forger" >/dev/null
	cp "$KIGI_BUILD/libexec/kigi/$1" "$HELPERS/$1.real"
	echo "$2" >"$HELPERS/trigger"
	PATH=$TOP/install/bin:$PATH
	forge
}

# Sets the deeds, and starts a new log.
forge() {
	check_log
	printf '%s\n' "$@" >"$HELPERS/deeds"
	: >"$HELPERS/done"
	: >"$KIGI_LOG_FILE"
}

# Runs a command until the deeds on standard input are done. kigi may fail, but not crash.
carry_out() {
	forge "$(cat)"
	total=$(wc -l <"$HELPERS/deeds") taken=0
	while [ "$taken" -lt "$total" ]; do
		LEFT=$((total - taken))
		"$@" >"$TOP/output" 2>&1 </dev/null
		[ $? -lt 128 ] || atf_fail "kigi crashed near $(sed -n $((taken + 1))p "$HELPERS/deeds")"
		! grep -q -e Sanitizer -e 'runtime error:' "$TOP/output" || atf_fail "$(cat "$TOP/output")"
		before=$taken taken=$(wc -c <"$HELPERS/done")
		[ "$taken" -gt "$before" ] || atf_fail "the forger had no turn: $(cat "$TOP/output")"
	done
}

offences() {
	sed -n '/fatal:\|notice:/d; s/.* broke the protocol: //p' "$KIGI_LOG_FILE"
}

# Prints a deed for each message that is named, and for one in STEP of the others, with these values.
# usage: spell NAMES STEP NUMBER TEXT BYTES LIST DESCRIPTOR
spell() {
	awk -F '[(,"]' -v names=" $1 " -v step="$2" -v n="$3" -v s="$4" -v b="$5" -v l="$6" -v f="$7" \
	    -v first="${FIRST:-}" '
		/^MESSAGE\(/ && $2 != "CHILD_FAILED" {
			if (!index(names, " " $2 " ") && !(step && (++count + length(names)) % step == 0))
				next
			value["n"] = n; value["s"] = s; value["b"] = b; value["l"] = l; value["f"] = f
			deed = first $2
			for (i = 1; i <= length($4); i++)
				deed = deed "|" value[substr($4, i, 1)]
			print deed
		}' "$KIGI_SOURCE"/lib/protocol/*.def
}

# All that a later launch obeys, and the project.
state() {
	find "$HOME" -type d \( -name sessions -o -name logs -o -name run -o -name .cache \) -prune -o \
	    -type f ! -name '*.lock' -exec cksum {} + | sort
}

# Each deed begins with $FIRST, which may put the channel in another state. $PICKY names the messages
# that have a route, but not with these values or from this child.
# usage: takes_only NAMES COMMAND...
takes_only() {
	names=$(echo "$1" | xargs -n 1 | sort | xargs)
	shift
	[ -d "$HOME/.kigi/skills" ] || "$KIGI_BUILD/bin/kigi" sessions list >/dev/null
	state >"$TOP/state"
	spell "$names ${PICKY:-}" "$STRIDE" 1 /x '{}' a,b fd >"$TOP/sent"
	printf "${FIRST:-}%s\n" oversized unknown short unbacked flood | cat "$TOP/sent" - >"$TOP/all"
	carry_out "$@" <"$TOP/all"
	offences >"$TOP/refused"
	atf_check_equal "$names" \
	    "$(sed 's/.*;//; s/|.*//' "$TOP/sent" | grep -vxFf "$TOP/refused" | sort | xargs)"
	atf_check_equal 'malformed malformed malformed many oversized' \
	    "$(awk 'NF > 1 { print $2 }' "$TOP/refused" | sort | xargs)"

	spell "$names ${PICKY:-}" 0 -9223372036854775808 '' '' '' none >"$TOP/sent"
	spell "$names ${PICKY:-}" 0 9223372036854775807 '../../%n\033[2J\377' '{"\377' a.b,../c,d fd \
	    >>"$TOP/sent"
	[ ! -s "$TOP/sent" ] || carry_out "$@" <"$TOP/sent"
	state >"$TOP/state.after"
	atf_check diff "$TOP/state" "$TOP/state.after"
}

# Has the model make a call for each deed that is left. A leak of descriptors would be noticed.
# usage: call_often LINE
call_often() {
	yes "$1" | head -n "$LEFT" | sed '2,$s/^/+ /; $a say Done.' >"$TOP/script"
	model <"$TOP/script"
	prlimit --nofile=100 kigi -p task --yolo
	set -- $?
	rm "$HOME/.kigi/config.toml"
	return "$1"
}

test_case the_parser_only_gives_settings
the_parser_only_gives_settings() {
	echo '# empty' | configure
	compromise kigi-parse SUP_PARSE
	takes_only 'PARSE_ENTRY PARSE_WARNING PARSE_DONE' kigi models
}

test_case the_parser_only_lists_models_when_asked_to
the_parser_only_lists_models_when_asked_to() {
	echo '# empty' | configure
	compromise kigi-parse SUP_GATHER
	takes_only PARSE_GATHERED kigi models
}

test_case the_splitter_only_describes_a_command
the_splitter_only_describes_a_command() {
	compromise kigi-parse SUP_SPLIT
	takes_only PARSE_SCRIPT call_often 'run true'
}

test_case the_splitter_only_describes_a_rule
the_splitter_only_describes_a_rule() {
	compromise kigi-parse SUP_RULE
	takes_only PARSE_RULE kigi sandbox run --deny 'Read(x)' -- true
}

test_case an_agent_only_converses_and_calls
an_agent_only_converses_and_calls() {
	model </dev/null
	compromise kigi-agent SUP_PROMPT
	PICKY='AGENT_CALL AGENT_PICKED AGENT_MEMORY AGENT_SCHEDULE' \
	    takes_only 'AGENT_RECORD AGENT_DISPLAY AGENT_WARNING AGENT_MODELS AGENT_STOP_TASK AGENT_RETRY
	    AGENT_WANTS_SKILLS AGENT_WANTS_SERVERS AGENT_COMPACTING AGENT_TURN_END' kigi -p task --yolo
}

test_case an_uplink_only_asks_for_its_key
an_uplink_only_asks_for_its_key() {
	model </dev/null
	compromise kigi-uplink SUP_ENDPOINT
	takes_only UPLINK_WANTS_KEY kigi models scripted
}

test_case a_cell_only_reports_and_hands_out_sockets
a_cell_only_reports_and_hands_out_sockets() {
	compromise kigi-worker SUP_CELL
	takes_only 'CELL_READY CELL_REFUSED CELL_NOTICE' kigi sandbox run -- true
	FIRST='CELL_READY;' PICKY=CELL_PROPOSAL \
	    takes_only 'CELL_LISTENER CELL_VISITOR CELL_NOTICE' kigi sandbox run -- true
}

test_case a_file_tool_can_do_nothing_before_its_call_is_decided
a_file_tool_can_do_nothing_before_its_call_is_decided() {
	compromise kigi-worker 'SUP_SPAWN read_file'
	PICKY=JOB_WANTS_WEB takes_only 'JOB_PREPARED JOB_BLOCKED JOB_NOTICE JOB_RESULT' \
	    call_often 'call read_file {"target_file":"a"}'
}

test_case a_command_and_a_task_only_report
a_command_and_a_task_only_report() {
	compromise kigi-worker 'SUP_SPAWN run_terminal_command'
	PICKY='JOB_FILE JOB_WANTS_WEB' \
	    takes_only 'JOB_OUTPUT JOB_DETACHED JOB_BLOCKED JOB_NOTICE JOB_RESULT' call_often 'run true'
	FIRST='JOB_DETACHED;' takes_only 'JOB_OUTPUT JOB_PROGRESS JOB_BLOCKED JOB_NOTICE JOB_RESULT' \
	    call_often 'run true'
	yes 'JOB_NOTICE|x;stray' | head -n 100 >"$TOP/sent"
	carry_out call_often 'run true' <"$TOP/sent"
	atf_check_equal 100 "$(offences | grep -c 'a stray descriptor')"
}

test_case a_hook_only_gives_its_verdict
a_hook_only_gives_its_verdict() {
	hook $MINE/a.json PreToolUse true
	compromise kigi-worker 'SUP_SPAWN hook'
	takes_only 'JOB_MATCHED JOB_NOTICE JOB_RESULT' call_often 'run touch ran'
}

test_case a_survey_only_gives_facts_and_the_projects_files
a_survey_only_gives_facts_and_the_projects_files() {
	mkdir .kigi && touch .kigi/config.toml
	compromise kigi-worker 'SUP_SPAWN project'
	takes_only 'JOB_FACT JOB_FILE JOB_NOTICE JOB_RESULT' kigi sandbox run -- true
}

test_case an_errand_cannot_rewind_or_install
an_errand_cannot_rewind_or_install() {
	compromise kigi-memory SUP_JOB
	takes_only 'JOB_PREPARED JOB_CONFIRM JOB_OUTPUT JOB_ROW JOB_BLOCKED JOB_NOTICE JOB_RESULT' \
	    kigi memory clear
}

# Each connection to the cell's proxy port starts a proxy, which is then ended.
connect_often() {
	# shellcheck disable=SC2016 # for the inner shell
	kigi sandbox run -- bash -c 'for _ in $(seq "$0"); do
	    (echo "x

	    " >&3 && read -r _ <&3) 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"; done; true' "$LEFT"
}

test_case the_proxy_only_asks_and_reports
the_proxy_only_asks_and_reports() {
	compromise kigi-proxy SUP_PROXY_SETUP
	PICKY=PROXY_HANDOVER takes_only 'PROXY_ASK PROXY_CONNECTED PROXY_BLOCKED' connect_often
	for hosts in '' a.test,/x a.test,b.test,c.test,d.test,e.test; do
		forge "PROXY_ASK|1|$hosts;stay"
		LEFT=1 connect_often >/dev/null 2>&1
		atf_check_equal PROXY_ASK "$(offences)"
	done
	forge 'PROXY_ASK|1|a.test;PROXY_HANDOVER|a.test|fd'
	LEFT=1 connect_often >/dev/null 2>&1
	atf_check_equal PROXY_HANDOVER "$(offences)"
}

test_case a_presenter_gets_no_credential_that_was_not_granted
a_presenter_gets_no_credential_that_was_not_granted() {
	printf '[credentials."a.test"]\napi_key = "dummy"\n' | configure
	compromise kigi-proxy SUP_AIDE_SETUP
	takes_only 'AIDE_AUTHORITY AIDE_ASK AIDE_DIAL' kigi sandbox run -- true
	atf_check -o match:'credential for a.test","choice":"no"' -o not-match:'"choice":"granted"' \
	    cat "$HOME/.kigi/sessions/sandbox-events.jsonl"
}

test_case the_signer_cannot_supply_the_authority
the_signer_cannot_supply_the_authority() {
	compromise kigi-signer SUP_AIDE_CLIENT
	# shellcheck disable=SC2016 # for the inner shell
	takes_only 'AIDE_ASK AIDE_DIAL' env SSH_AUTH_SOCK="$TOP/no-agent" kigi sandbox run --ssh-agent -- \
	    sh -c 'ssh-add -l; ssh-add -l; true'
}

test_case a_sign_in_stores_nothing_that_it_has_not_asked_for
a_sign_in_stores_nothing_that_it_has_not_asked_for() {
	model </dev/null
	compromise kigi-login SUP_LOGIN
	PICKY='LOGIN_WANTS_UPLINK LOGIN_VISIT LOGIN_TOKEN' \
	    takes_only 'LOGIN_WANTS_COMMAND LOGIN_WANTS_SECRET LOGIN_NOTICE' kigi login scripted
}

test_case a_fetched_page_only_gives_a_result
a_fetched_page_only_gives_a_result() {
	compromise kigi-web SUP_JOB
	PICKY=JOB_PREPARED takes_only 'JOB_WANTS_WEB JOB_BLOCKED JOB_NOTICE JOB_RESULT' \
	    call_often 'call web_fetch {"url":"https://a.test/"}'
}

test_case the_archive_only_lists
the_archive_only_lists() {
	compromise kigi-sessions SUP_JOB
	takes_only 'JOB_PREPARED JOB_CONFIRM JOB_OUTPUT JOB_ROW JOB_BLOCKED JOB_NOTICE JOB_RESULT' \
	    kigi sessions list
}

test_case choosing_a_session_tells_nothing_to_the_agent_or_the_front_end
choosing_a_session_tells_nothing_to_the_agent_or_the_front_end() {
	compromise kigi-sessions SUP_SESSIONS
	PICKY='SUP_REPLAY SUP_DISPLAY SUP_RECALL' takes_only SESSIONS_DONE kigi -p task --continue
}

test_case a_local_servers_client_gets_no_network
a_local_servers_client_gets_no_network() {
	printf '[mcp_servers.s]\ncommand = "true"\n' | configure
	compromise kigi-mcp SUP_MCP_SETUP
	takes_only 'MCP_STATUS MCP_WANTS_SERVER MCP_SPILL' kigi mcp doctor
}

test_case a_remote_servers_client_gets_no_process
a_remote_servers_client_gets_no_process() {
	remote
	printf '[mcp_servers.s]\nurl = "%s/mcp"\n' "$URL" | configure
	compromise kigi-mcp SUP_MCP_SETUP
	takes_only 'MCP_STATUS MCP_WANTS_UPLINK MCP_WANTS_SIGN_IN MCP_ASK MCP_SPILL' kigi mcp doctor
}

test_case a_headless_front_end_only_prompts
a_headless_front_end_only_prompts() {
	model </dev/null
	compromise kigi-headless SUP_STATUS
	takes_only 'UI_PROMPT UI_CANCEL UI_QUIT UI_RECALL' kigi -p task
}

test_case a_subcommands_front_end_only_answers
a_subcommands_front_end_only_answers() {
	compromise kigi-ctl SUP_ASK
	PICKY=UI_ANSWER takes_only 'UI_SECRET UI_QUIT' kigi login
}

test_case the_gateways_helpers_only_ask_for_sessions
the_gateways_helpers_only_ask_for_sessions() {
	compromise kigi-acp SUP_ACP_SETUP
	takes_only ACP_OPEN kigi agent stdio
	compromise kigi-ws SUP_ACP_SETUP
	takes_only '' kigi agent serve --bind 0 --secret dummy-secret-of-some-length
}

test_case a_hub_only_describes_its_session
a_hub_only_describes_its_session() {
	model </dev/null
	compromise kigi-hub SUP_HUB
	leader_start
	KIGI_LOG_FILE=$HOME/.kigi/logs/leader.log
	takes_only HUB_SUMMARY kigi --leader -p task
}
