#!/usr/bin/env atf-sh
# The journal: saving, resuming and surviving crashes.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

ID=0198a6c2-7b3e-7d10-8a55-0123456789ab

journal() {
	echo "$HOME"/.kigi/sessions/*/"$ID"/journal.jsonl
}

test_case session_is_saved_privately_with_a_version
session_is_saved_privately_with_a_version() {
	printf 'run true\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	umask 0
	id=$(kigi -p task --yolo --output-format json | jq -r .sessionId)
	atf_check -o 'match:^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab]' echo "$id"
	directory=$HOME/.kigi/sessions/$(echo "$PWD" | sed 's|/|%2F|g')/$id
	atf_check -o empty find "$HOME/.kigi/sessions" -perm /077
	atf_check -o 'inline:1\n' jq .version "$directory/sandbox.json"
	atf_check -o ignore jq -es '.[0].version == 1 and (.[1:] |
	    map(.seq) == [range(1; length + 1)] and
	    (map([.kind, .author]) | unique) ==
	    [["authority", "supervisor"], ["display", "agent"], ["model", "agent"]])' \
	    "$directory/journal.jsonl"
}

test_case snapshot_and_journal_are_synced_with_their_names
snapshot_and_journal_are_synced_with_their_names() {
	echo 'say Done.' >"$TOP/script"
	model <"$TOP/script"
	printf 'prompt task\nawait turn_end\ncommand sandbox strict\n' >"$TOP/steps"
	# The supervisor is not dumpable, so only the owner of its namespace sees its descriptors.
	atf_check -o ignore strace -o "$TOP/calls" -ye trace=fsync,fdatasync,/^rename unshare -Ur \
	    "$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")" -s "$ID" <"$TOP/steps"
	sed -n 's|.*[/F]\([^/]*\)[">]).*|\1|p' "$TOP/calls" | xargs >"$TOP/names"
	atf_check -o "match:sandbox.json journal.jsonl $ID project sessions .*sandbox.json $ID" \
	    cat "$TOP/names"
}

test_case continue_takes_the_latest_and_resume_the_named
continue_takes_the_latest_and_resume_the_named() {
	model <<-'END'
		say Noted.
		+ repeat 5
	END
	atf_check -o ignore kigi -p apples -s "$ID"
	atf_check -o ignore kigi -p pears
	atf_check -o ignore kigi -p next -c
	atf_check -o match:pears -o not-match:apples cat "$MODEL/3.text"
	atf_check -o ignore kigi -p again -r "$(echo "$ID" | tr a-f A-F)"
	atf_check -o match:apples -o not-match:pears cat "$MODEL/4.text"
	atf_check -o ignore kigi -p last -c
	atf_check -o match:again cat "$MODEL/5.text"
}

test_case bad_session_ids_are_named
bad_session_ids_are_named() {
	echo 'say Noted.' >"$TOP/script"
	model <"$TOP/script"
	atf_check -s exit:1 -e 'match:no session to continue' kigi -p x -c
	atf_check -s exit:1 -e "match:no session $ID" kigi -p x -r "$ID"
	atf_check -s exit:1 -e 'match:not a session id' kigi -p x -r ../../elsewhere
	atf_check -o ignore kigi -p x -s "$ID"
	atf_check -s exit:1 -e 'match:already exists' kigi -p x -s "$ID"
	atf_check -s exit:1 -e 'match:choose one of' kigi -p x -c -s "$ID"
	mkdir other
	atf_check -s exit:1 -e 'match:belongs to another directory' kigi -p x -r "$ID" --cwd other
}

test_case killed_call_is_closed_and_never_run_again
killed_call_is_closed_and_never_run_again() {
	model <<-'END'
		run echo once >>runs; sleep 4711
		say Resumed.
	END
	kigi -p task --yolo -s "$ID" &
	wait_until test -s runs
	atf_check -s exit:1 -e 'match:another kigi is using it' kigi -p x -r "$ID"
	atf_check -o ignore pgrep -f '^sleep 4711'
	kill -9 $!
	wait $!
	for helper in kigi-agent kigi-uplink kigi-headless kigi-worker; do
		wait_until is_gone "$(helper_pid $helper)"
	done
	atf_check -s exit:1 pgrep -f '^sleep 4711'

	atf_check -o 'inline:Resumed.\n' kigi -p 'go on' --yolo -r "$ID"
	result_has 1 Interrupted
	atf_check -o 'inline:once\n' cat runs
	atf_check -o 'match:"call_ended","outcome":"interrupted"' cat "$(journal)"
}

# A kill leaves some prefix of the journal, so every prefix is every moment.
test_case every_prefix_of_a_journal_resumes
every_prefix_of_a_journal_resumes() {
	echo text >file
	model messages <<-'END'
		think Look first.
		+ call read_file {"target_file":"file"}
		+ call list_dir {"target_directory":"."}
		run true
		say Done.
		say Resumed.
		+ repeat 200
	END
	atf_check -o 'inline:Done.\n' kigi -p task --yolo -s "$ID"
	cp "$(journal)" "$TOP/whole"
	for lines in $(seq 0 "$(wc -l <"$TOP/whole")"); do
		{
			head -n "$lines" "$TOP/whole"
			sed -n "$((lines + 1))p" "$TOP/whole" | head -c 40 | tr -d '\n'
		} >"$(journal)"
		atf_check -o 'inline:Resumed.\n' kigi -p 'go on' -r "$ID"
		atf_check -o ignore jq -e . "$(journal)"
	done
}

test_case damaged_or_later_journal_is_refused_and_kept
damaged_or_later_journal_is_refused_and_kept() {
	echo 'say Noted.' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore kigi -p x -s "$ID"
	cp "$(journal)" "$TOP/whole"
	for damage in '3s/.*/junk/' '3s/"body":.*/"body":/' '1s/"version":1/"version":2/'; do
		sed "$damage" "$TOP/whole" | tee "$TOP/damaged" >"$(journal)"
		atf_check -s exit:1 -e "match:journal.jsonl:${damage%%s*} is damaged" kigi -p x -c
		atf_check cmp "$TOP/damaged" "$(journal)"
	done
}

test_case crashed_helpers_are_restarted_mid_turn
crashed_helpers_are_restarted_mid_turn() {
	# So that the latest worker is the shell's.
	printf '[checkpoints]\nenabled = false\n' | configure
	for helper in kigi-agent kigi-uplink kigi-worker; do
		rm -f runs "$TOP/thinking" "$TOP/go"
		model <<-END
			run echo once >>runs
			touch $TOP/thinking
			+ wait $TOP/go
			+ run echo after >>runs
			$([ $helper = kigi-worker ] || echo 'run echo after >>runs')
			say Done.
		END
		kigi -p task --yolo >"$TOP/out" 2>"$TOP/err" &
		wait_until test -e "$TOP/thinking"
		pid=$(helper_pid $helper)
		kill -9 "$pid"
		wait_until test -s "$TOP/err"
		touch "$TOP/go"
		wait $! || atf_fail "after $helper was killed: $(cat "$TOP/err")"
		atf_check -o 'inline:Done.\n' cat "$TOP/out"
		atf_check -o 'inline:once\nafter\n' cat runs
	done
}

test_case stale_file_is_remembered_across_a_resume
stale_file_is_remembered_across_a_resume() {
	echo one >file
	model <<-'END'
		call read_file {"target_file":"file"}
		say Read.
		call write {"file_path":"file","content":"mine\n"}
		call read_file {"target_file":"file"}
		call write {"file_path":"file","content":"merged\n"}
		say Done.
	END
	atf_check -o ignore kigi -p read
	echo two >file
	atf_check -o ignore kigi -p write -c --yolo
	result_has 2 'changed since'
	atf_check -o 'inline:merged\n' cat file
}

test_case read_only_home_runs_unsaved_and_says_so_once
read_only_home_runs_unsaved_and_says_so_once() {
	printf 'run touch made\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	chmod 555 "$HOME/.kigi" "$HOME"
	atf_check -o 'inline:Done.\n' -e save:"$TOP/err" kigi -p task --yolo
	atf_check -o 'inline:1\n' grep -c 'not being saved' "$TOP/err"
	atf_check test -e made
}

test_case long_and_odd_directories_have_sessions
long_and_odd_directories_have_sessions() {
	printf 'say Noted.\n+ repeat 2\n' >"$TOP/script"
	model <"$TOP/script"
	deep="$(printf 'é [x]*%.0s' $(seq 25))/$(printf 'y%.0s' $(seq 200))"
	mkdir -p "$deep"
	atf_check -o ignore kigi -p apples --cwd "$deep"
	atf_check -o ignore kigi -p next -c --cwd "$deep"
	atf_check -o match:apples cat "$MODEL/2.text"
}

test_case a_cancellation_ends_the_turn_of_a_hung_agent
a_cancellation_ends_the_turn_of_a_hung_agent() {
	model <<-END
		touch $TOP/asked
		+ stall
		say Again.
	END
	{
		echo 'prompt FIRST'
		wait_until test -e "$TOP/asked"
		kill -STOP "$(helper_pid kigi-agent)"
		printf 'cancel\nawait turn_end\nprompt next\nawait turn_end\n'
	} | attend >"$TOP/seen"
	atf_check -o match:'did not answer the cancellation' -o match:'^turn_end Cancelled' \
	    -o match:'^turn_end EndTurn' cat "$TOP/seen"
	atf_check -o match:FIRST cat "$MODEL/2.text"
}

test_case resuming_without_an_id_takes_the_latest
resuming_without_an_id_takes_the_latest() {
	printf 'say ANSWER-{n}\n+ repeat 3\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore kigi -p one
	atf_check -o ignore kigi -r -p two
	atf_check -o ignore kigi -p three --resume
	atf_check -o match:ANSWER-1 -o match:ANSWER-2 cat "$MODEL/3.text"
}
