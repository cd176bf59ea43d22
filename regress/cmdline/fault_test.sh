#!/usr/bin/env atf-sh
# One session, broken at seeded moments: by a kill, a full disk, or a model stream that stops.
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"
. "$KIGI_SOURCE/regress/cmdline/soak.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

ID=0198a6c2-7b3e-7d10-8a55-0123456789ab
KILLS=${MOMENTS:-12}
ROUNDS=${MOMENTS:-3}

# Each command notes that it ran, and tries a write that only the sandbox stops.
step() {
	echo "run echo >~/escaped; : >ran.$1.\$RANDOM\$RANDOM; $2"
}

# Starts the model, and keeps a copy of the home in which every round begins.
# usage: prepare PROTOCOL [REPLY...]
prepare() {
	protocol=$1
	shift
	seq 5000 >"$TOP/old"
	sed 's/^2500$/changed/' "$TOP/old" >"$TOP/edited"
	seq 2500 | tr '\n' ' ' >"$TOP/written"
	cat >"$TOP/script" <<-END
		think Look first.
		+ call read_file {"target_file":"file","limit":3}
		$(step server 'setsid sleep 4711 &')
		call search_replace {"file_path":"file","old_string":"2500","new_string":"changed"}
		call write {"file_path":"new/file","content":"$(cat "$TOP/written")"}
		$(step git "git config user.name $(printf %05000d 0)")
		$(step fetch "curl -sK request")
		$(printf '%s\n' "$@")
		say Done.
	END
	model "$protocol" --by-results <"$TOP/script"
	port=${MODEL_URL##*:}
	printf '[sandbox]\nmin_tier = "landlock"\nallowed_hosts = ["localhost:%s"]\n' "${port%/v1}" | configure
	printf 'url = "%s/models"\nheader = "x-api-key: %s"\n' "$MODEL_URL" "$MODEL_KEY" >request
	cp "$TOP/old" file
	git init -q --template=
	printf '[user]\n\tname = Tester\n[color]\n\tui = auto\n' >>.git/config
	cp .git/config "$TOP/config.old"
	sed "s/Tester/$(printf %05000d 0)/" .git/config >"$TOP/config.new"
	cp -R "$HOME" "$TOP/clean"
	round=0
}

# $DISK is the home as this shell sees it, and $ENTER goes in front of what has to see it as $HOME.
# usage: begin_round DESCRIPTION
begin_round() {
	round=$((round + 1))
	what="round $round, $1"
	cd "$TOP" || atf_fail cd
	find "${DISK:=$HOME}/" -mindepth 1 -delete
	cp -R "$TOP/clean/." "$DISK"
	rm -f "$MODEL"/[0-9]* "$MODEL"/result.*
}

# usage: task ROLE MOMENT [FLAG...]
task() {
	role=$1 moment=$2
	shift 2
	status=0
	${ENTER:-} "$KIGI_BUILD/regress/standin/killer" "$TOP/report" "$role" "$moment" \
	    kigi --cwd "$HOME/project" -p "task $round" -s "$ID" --yolo \
	    --output-format streaming-json "$@" >"$TOP/told" 2>"$TOP/errors" </dev/null || status=$?
}

broken() {
	cat "$TOP/report" "$TOP/errors" >&2
	tail -n 20 "$TOP/told" "$KIGI_LOG_FILE" "$DISK"/.kigi/sessions/*/*/journal.jsonl | cut -c -300 >&2
	atf_fail "$what: $(echo "$1" | tr '\n' ' ')"
}

# usage: is_either FILE ONE OTHER
is_either() {
	cmp -s "$1" "$2" || cmp -s "$1" "$3"
}

check_workspace() {
	! grep -q '^left' "$TOP/report" || broken "a process was left"
	[ ! -e "$DISK/escaped" ] || broken "a command ran unconfined"
	cd "$DISK/project" || broken "the project is gone"
	is_either file "$TOP/old" "$TOP/edited" || broken "an edit is half written"
	[ ! -e new/file ] || cmp -s new/file "$TOP/written" || broken "a new file is half written"
	for name in .kigi* new/.kigi*; do
		[ ! -e "$name" ] || cmp -s "$name" "$TOP/edited" || broken "$name is half written"
	done
	git config -f .git/config -l >/dev/null || broken "git's configuration is half written"
}

# Whatever the front end was told of, and whatever had an effect, must be in the journal.
check_journal() {
	journal=$(echo "$DISK"/.kigi/sessions/*/"$ID"/journal.jsonl)
	effects=$(echo ran.*.*[0-9])
	[ "$effects" != 'ran.*.*[0-9]' ] || effects=
	cmp -s file "$TOP/old" || effects="$effects search_replace"
	[ ! -e new/file ] || effects="$effects write"
	[ -e "$journal" ] || journal=/dev/null
	lost=$(jq -nRr --rawfile told "$TOP/told" --arg effects "$effects" '
	    [inputs | fromjson?] as $records |
	    [$records[] | select(.kind == "authority") | .body + {id: (.call | tostring)}] as $events |
	    ($told | splits("\n") | fromjson? | . as $seen | select(
	        if .type == "tool_call" then
	            any($events[]; .event == "call_started" and .id == ($seen.id | tostring))
	        elif .type == "tool_result" then
	            any($events[]; .outcome == $seen.outcome and .id == ($seen.id | tostring))
	        elif .stopReason == "EndTurn" then
	            any($records[]; .kind == "model" and (.body | tostring | contains("Done.")))
	        else true end | not)),
	    ($effects | split(" ")[] | select(. != "") | sub("[0-9]+$"; "") | . as $mark | select(
	        any($events[]; .tool == $mark or (.subject // "" | contains($mark))) | not))' \
	    <"$journal") || broken "cannot read the journal"
	[ -z "$lost" ] || broken "not in the journal: $lost"
}

# Prints a request's conversation from the prompt on, or nothing if it is not of this round.
conversation() {
	sed -n "/^user: task $round\$/,\$p" "$1"
}

# The last request may have been on its way as its records were. The one before it was acted on.
check_resume() {
	acted_on=$(grep -lsx "user: task $round" "$MODEL"/*.text | sort -V | tail -n 2 | sed '$d')
	choice=--resume
	[ "$journal" != /dev/null ] || choice=--session-id
	${ENTER:-} kigi --cwd "$HOME/project" -p "resume $round" $choice "$ID" --yolo \
	    >"$TOP/answer" 2>>"$TOP/errors" </dev/null || broken "the session did not resume"
	[ "$(cat "$TOP/answer")" = Done. ] || broken "the resumed session did not finish"
	if [ -n "$acted_on" ]; then
		conversation "$acted_on" >"$TOP/before"
		conversation "$(grep -l "resume $round" "$MODEL"/*.text | head -n 1)" |
		    cmp -sn "$(wc -c <"$TOP/before")" - "$TOP/before" || broken "the conversation changed"
	fi
	[ ! -e "$MODEL/rejected" ] || broken "$(cat "$MODEL/rejected")"
	[ -z "$(printf '%s\n' ran.* | cut -d . -f 2 | uniq -d)" ] || broken "a command ran twice"
	is_either .git/config "$TOP/config.old" "$TOP/config.new" || broken "git's configuration is torn"
}

check_round() {
	check_workspace
	check_journal
	check_resume
	check_workspace
	check_log
	: >"$KIGI_LOG_FILE"
}

# The control: every step has its effect, and the checks pass.
undisturbed_round() {
	begin_round undisturbed
	task none 0
	[ $status = 0 ] || broken "it failed"
	check_round
	atf_check cmp file "$TOP/edited"
	atf_check cmp new/file "$TOP/written"
	atf_check cmp .git/config "$TOP/config.new"
	atf_check grep -q '"id": "scripted"' "$MODEL"/*.text
}

# usage: kill_in_turn COUNT ROLE...
kill_in_turn() {
	undisturbed_round
	cp "$TOP/report" "$TOP/moments"
	count=$1
	shift
	for _ in $(seq "$count"); do
		last=$(sed -n "s/^moments $1 //p" "$TOP/moments")
		: >"$TOP/report"
		# A run may have a few moments fewer than the control had.
		until grep -q ^killed "$TOP/report"; do
			draw "${last:?$1 never ran}"
			begin_round "$1 killed at moment $drawn of $last"
			task "$1" "$drawn"
			last=$drawn
		done
		check_round
		set -- "$@" "$1"
		shift
	done
}

long_case a_kill_of_any_process_loses_nothing "$KILLS"
a_kill_of_any_process_loses_nothing() {
	server box
	printf '[memory]\nenabled = true\n' | configure
	prepare messages "$(shell_of box "echo >$HOME/escaped")" \
	    'call memory_write {"path":"workspace","text":"A note."}'
	begin_round unconfined
	task none 0 --sandbox off
	atf_check test -e "$HOME/escaped"
	kill_in_turn "$KILLS" kigi keeper job kigi-agent init kigi-uplink kigi-headless kigi-proxy \
	    kigi-parse kigi-mcp kigi-memory bash
}

# Here no PID namespace takes the commands with it.
long_case a_kill_in_the_landlock_tier_loses_nothing "$KILLS"
a_kill_in_the_landlock_tier_loses_nothing() {
	host_refuses
	prepare responses
	kill_in_turn $((KILLS / 3)) kigi keeper init job
}

# Puts the home, and with it the project, on a small file system in a namespace of its own.
small_disk() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare -Urm sh -c 'mount -t tmpfs -o size=1m small "$HOME" && : >"$HOME/up" && exec sleep 86400' &
	holder=$!
	trap 'kill $holder' EXIT
	DISK=/proc/$holder/root$HOME
	ENTER="nsenter -t $holder -U -m --preserve-credentials"
	wait_until test -e "$DISK/up"
}

pages_free() {
	stat -fc %a "$DISK/"
}

long_case a_full_disk_loses_nothing "$ROUNDS"
a_full_disk_loses_nothing() {
	prepare chat_completions
	small_disk
	begin_round measuring
	free=$(pages_free)
	task none 0
	needed=$((free - $(pages_free)))
	undisturbed_round
	for _ in $(seq "$ROUNDS"); do
		draw $needed
		begin_round "$((drawn - 1)) of $needed pages free"
		fallocate -l $(((free - drawn + 1) * $(stat -fc %S "$DISK/"))) "$DISK/filler"
		task none 0
		grep -qs 'No space left' "$TOP/errors" "$TOP/told" "$MODEL"/result.* ||
		    [ $status = 0 ] || broken "the cause was not named"
		rm "$DISK/filler"
		check_round
	done
}

test_case a_full_disk_is_named_while_a_task_runs
a_full_disk_is_named_while_a_task_runs() {
	model <<-END
		call run_terminal_command {"command":"sleep 4711","background":true}
		run cat /dev/zero >filler; seq 3000
		say Done.
	END
	cp -R "$HOME" "$TOP/clean"
	small_disk
	begin_round full
	task none 0
	atf_check -o 'match:cannot save session.*No space left' cat "$TOP/told"
}

# usage: break_stream PROTOCOL
break_stream() {
	rm -rf "$TOP/clean"
	prepare "$1"
	echo 'cut 1000000' >"$MODEL/fault"
	begin_round measuring
	task none 0
	bytes=$((1000000 - $(cut -d ' ' -f 2 "$MODEL/fault")))
	for count in $(seq $(((ROUNDS + 2) / 3))); do
		# Short of the end, where a client that has the whole reply need not notice.
		draw $((bytes - 200))
		set -- cut stall
		shift $((drawn % 2))
		begin_round "$protocol, $1 after $drawn of $bytes bytes"
		sed -i "/^api_backend/a max_retries = $((count % 2))\ninference_idle_timeout_secs = 1" \
		    "$HOME/.kigi/config.toml"
		echo "$1 $drawn" >"$MODEL/fault"
		task none 0
		cp "$TOP/clean/.kigi/config.toml" "$HOME/.kigi"
		[ $status != 0 ] || grep -q '"stopReason":"EndTurn"' "$TOP/told" || broken "no answer"
		[ $status != 0 ] || [ ! -e "$MODEL/fault" ] || broken "the stream was not broken"
		rm -f "$MODEL/fault"
		check_round
	done
}

long_case a_broken_stream_loses_nothing "$ROUNDS"
a_broken_stream_loses_nothing() {
	for protocol in $PROTOCOLS; do
		cd "$TOP" && rm -r "$HOME" && enter_project
		break_stream "$protocol"
	done
}
