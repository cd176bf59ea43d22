#!/usr/bin/env atf-sh
# A long session holds no more memory, descriptors, mounts or processes at its end than early on.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/soak.sh"

# A turn has five replies of ten calls.
TURNS=$((${CALLS:-300} / 50))
# Less than the smallest allocation for each of 10,000 calls.
SLACK_KIB=192

ten_calls() {
	cat <<-'END'
		run echo one >file; seq 40
		+ call write {"file_path":"made","content":"alpha\n"}
		+ call search_replace {"file_path":"made","old_string":"alpha","new_string":"beta"}
		+ call read_file {"target_file":"made"}
		+ call list_dir {"target_directory":"."}
		+ call grep {"pattern":"beta"}
		+ call read_file {"target_file":".env"}
		+ call write {"file_path":"~/outside","content":""}
		+ run echo >>.git/config
		+ call no_such_tool {}
	END
}

children() {
	pgrep -d , -r D,R,S -P "$1"
}

# Prints id, name, descriptors, mounts and KiB of the supervisor, its helpers and each cell's init.
# The stand-in for the front end is left out, since it keeps all that it has seen.
survey() {
	helpers=$(children "$supervisor")
	inits=$(children "$helpers")
	for pid in $(echo "$supervisor,$helpers,$inits" | tr , ' '); do
		set -- /proc/"$pid"/fd/*
		echo "$pid $(cat "/proc/$pid/comm") $# $(wc -l <"/proc/$pid/mountinfo")" \
		    "$(awk '/^(Anonymous|Swap):/ { sum += $2 } END { print sum }' "/proc/$pid/smaps_rollup")"
	done | grep -v kigi-tui
}

# An idle init has one child, which waits for the next call.
holds_no_more() {
	survey >"$TOP/late"
	[ "$(pgrep -cP "$inits")" -le "$(pgrep -cP "$helpers")" ] &&
	    paste -d ' ' "$TOP/early" "$TOP/late" | awk -v slack="$slack" \
		'NF != 10 || $1 != $6 || $8 > $3 || $9 > $4 || $10 > $5 + slack { exit 1 }'
}

# usage: take_turns COUNT
take_turns() {
	for _ in $(seq "$1"); do
		echo 'prompt go on' >&3
		read -r ending <&4 || atf_fail "the session ended"
		case $ending in 'turn_end EndTurn'*) ;; *) atf_fail "$ending" ;; esac
		rm -f "$MODEL"/[0-9]* "$MODEL"/result.*
	done
}

long_case a_long_session_leaks_nothing $TURNS
a_long_session_leaks_nothing() {
	git init -q
	echo SECRET=1 >.env
	for _ in $(seq $TURNS); do
		printf '%s\n+ repeat 5\nsay Done.\n' "$(ten_calls)"
	done >"$TOP/script"
	model chat_completions --summary 'So far, so good.' <"$TOP/script"
	# Small, so that compaction soon bounds the conversation.
	echo 'context_window = 12000' | configure
	mkfifo "$TOP/steps" "$TOP/endings"
	# kigi's processes are not dumpable, but the owner of their namespace can look into them.
	unshare -Ur "$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")" --yolo <"$TOP/steps" |
	    tee "$TOP/seen" | grep --line-buffered ^turn_end >"$TOP/endings" &
	exec 3>"$TOP/steps" 4<"$TOP/endings"
	echo 'answer no' >&3 # to the offer of .env

	warm_up=$((TURNS / 10 + 3))
	take_turns $warm_up
	supervisor=$(ps -o ppid= -p "$(helper_pid kigi-agent)" | tr -d ' ')
	survey >"$TOP/early"
	atf_check -o 'match: kigi [1-9][0-9] [1-9][0-9]* [1-9]' -o match:kigi-agent cat "$TOP/early"
	take_turns $((TURNS - warm_up))
	# A sanitizer holds on to what is freed.
	slack=$SLACK_KIB
	! is_sanitized || slack=10000000
	# Jobs are still ending just after a turn.
	deadline=$(($(date +%s) + 20))
	until holds_no_more; do
		[ "$(date +%s)" -lt $deadline ] ||
		    atf_fail "early and late: $(paste "$TOP/early" "$TOP/late" | tr '\t\n' '>;')"
	done
	paste "$TOP/early" "$TOP/late"

	exec 3>&-
	wait
	atf_check -o "inline:$((TURNS * 30))\n" grep -c '^call_ended [0-9]* done' "$TOP/seen"
	atf_check -o not-match:restarting cat "$KIGI_LOG_FILE"
}
