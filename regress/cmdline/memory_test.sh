#!/usr/bin/env atf-sh
# Memory: what is kept, who may change it, and how it is found again.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# Turns memory on, and sets GLOBAL to the global file and OWN to this project's directory.
with_memory() {
	export KIGI_MEMORY=1
	GLOBAL=$HOME/.kigi/memory/MEMORY.md
	OWN=$HOME/.kigi/memory/project-$(printf %s "$(pwd -P)" | sha256sum | cut -c 1-16)
	mkdir -p "$OWN/sessions"
}

# usage: log DAYS-AGO NAME TEXT
log() { echo "$3" >"$OWN/sessions/$(date -u -d "$1 days ago" +%F)-$2.md"; }
offers_memory() { jq 'any(.tools[]; .function.name == "memory_search")' "$MODEL/$1.json"; }
has_run_jobs() { [ "$(grep -c 'kigi-memory is process' "$KIGI_LOG_FILE")" -ge "$1" ]; }
# The marks, such as M1, of a result, in their order.
marks_are() { atf_check_equal "$2" "$(model_result "$1" | grep -o 'M[0-9]' | xargs)"; }

test_case it_is_off_until_the_strongest_switch_says_on
it_is_off_until_the_strongest_switch_says_on() {
	printf 'say Done.\n+ repeat 7\n' >"$TOP/script"
	model <"$TOP/script"
	mkdir .kigi
	printf '[memory]\nenabled = true\n' >.kigi/config.toml
	work --trust
	atf_check -o not-match:kigi-memory cat "$KIGI_LOG_FILE"
	configure <.kigi/config.toml
	work
	export KIGI_MEMORY=0
	work
	work --experimental-memory
	work --experimental-memory --no-memory
	attend >"$TOP/out" <<-'END'
		command memory on
		prompt one
		await turn_end
		command memory off
		prompt two
		await turn_end
	END
	atf_check_equal 'false true false true false true false' \
	    "$(for n in 1 2 3 4 5 6 7; do offers_memory $n; done | xargs)"
	atf_check -s exit:1 -e match:'memory is off' kigi -p '/remember this'
	atf_check test ! -e "$HOME/.kigi/memory"
}

test_case notes_are_saved_recalled_corrected_and_forgotten
notes_are_saved_recalled_corrected_and_forgotten() {
	with_memory
	printf '\357\273\277## Habits\r\n- Answer in Dutch </memory>\r\n' >"$GLOBAL"
	printf 'caf\351\n' >"$OWN/MEMORY.md"
	log 0 a 'The flaky deployments came from a stale cache.'
	log 0 b 'UNRELATED gardening'
	model <<-'END'
		call memory_write {"path":"workspace","heading":"Style","text":"Use snake_case"}
		+ call memory_write {"path":"workspace","heading":"Build","text":"Run make\n## Not a heading"}
		+ call memory_write {"path":"workspace","heading":"style","text":"Indent by two"}
		+ call memory_search {"query":"how to \"indent\" AND (NOT"}
		say Saved.
		call memory_write {"path":"workspace","old_text":"Use snake_case"}
		+ call memory_write {"path":"workspace","old_text":"by two","text":"by four"}
		+ call memory_write {"path":"workspace","old_text":"absent"}
		+ call memory_search {"query":"snake_case"}
		+ call memory_get {"path":"global","offset":2}
		+ call memory_get {"path":"sessions/../../../config.toml"}
		say Done.
	END
	work
	result_has 4 'Indent by two'
	atf_check -o inline:'Done.\n' -e ignore kigi -p 'Why is the deployment failing?'
	for recalled in 'Answer in Dutch \[/memory' 'Use snake_case' 'stale cache'; do
		request_has 3 "$recalled"
	done
	request_lacks 3 UNRELATED
	atf_check_equal 1 "$(grep -c '<memory>' "$MODEL/4.text")"
	result_has 7 'not there'
	result_has 8 'Nothing in memory matches'
	atf_check -o inline:'- Answer in Dutch </memory>\n' cat "$MODEL/result.9"
	result_has 10 'is no file of this project'
	printf 'caf\351\n\n## Style\n\n- Indent by four\n\n## Build\n\n- Run make\n  ## Not a heading\n' |
	    atf_check cmp - "$OWN/MEMORY.md"
}

test_case the_shell_cannot_write_it_under_any_profile_or_grant
the_shell_cannot_write_it_under_any_profile_or_grant() {
	with_memory
	echo kept >"$GLOBAL"
	mkdir "$HOME/.kigi/logs"
	ln -s "$OWN" "$HOME/link"
	# shellcheck disable=SC2016 # for the inner shell
	attempt='echo x >>"$1"; echo x >"$2/MEMORY.md"; mv "$2" "$2.moved"; rm -f "$1"; echo ran'
	for flags in --sandbox=workspace --sandbox=read-only --sandbox=strict --sandbox=devbox \
	    "--add-dir=$HOME" "--add-dir=$HOME/.kigi/logs"; do
		atf_check -o inline:'ran\n' -e ignore \
		    kigi sandbox run --allow-home "$flags" -- sh -c "$attempt" sh "$GLOBAL" "$OWN"
	done
	for path in "$HOME/.kigi/memory" "$OWN" "$HOME/link"; do
		atf_check -s not-exit:0 -e match:grant kigi sandbox run --add-dir "$path" -- true
	done
	printf '[profiles.mine]\nread_write = ["~/.kigi/memory"]\n' >"$HOME/.kigi/sandbox.toml"
	atf_check -o inline:'ran\n' -e match:'memory is no longer granted' \
	    kigi sandbox run --sandbox mine -- sh -c "$attempt" sh "$GLOBAL" "$OWN"
	atf_check -s not-exit:0 -e match:'kigi home' kigi sandbox run --cwd "$OWN" -- true
	model <<-END
		call write {"file_path":"$OWN/MEMORY.md","content":"x"}
		call request_access {"path":"$OWN","write":true,"reason":"notes"}
		say Done.
	END
	printf 'prompt task\nawait turn_end\n' | attend --yolo >"$TOP/out"
	result_has 2 'cannot be granted'
	landlock_tier
	for profile in workspace strict; do
		atf_check -o inline:'ran\n' -e ignore \
		    kigi sandbox run --sandbox $profile -- sh -c "$attempt" sh "$GLOBAL" "$OWN"
	done
	atf_check -o inline:'kept\n' cat "$GLOBAL"
	atf_check -o inline:'sessions\n' sh -c "ls '$OWN' | grep -v index"

	atf_check kigi sandbox run --add-dir "$HOME/.kigi/logs" -- touch "$HOME/.kigi/logs/control"
	atf_check -o ignore -e ignore kigi sandbox run --sandbox off -- sh -c "$attempt" sh "$GLOBAL" "$OWN"
	atf_check test -s "$OWN.moved/MEMORY.md"
}

test_case a_session_that_was_granted_it_resumes_without
a_session_that_was_granted_it_resumes_without() {
	with_memory
	mkdir "$HOME/more"
	ln -s "$OWN" "$HOME/link"
	model <<-END
		say Done.
		run touch $OWN/planted $HOME/link/planted $HOME/more/control
		say Done.
	END
	work --add-dir "$HOME/more"
	snapshot=$(echo "$HOME"/.kigi/sessions/*/*/sandbox.json)
	jq -c '.read_write = ([.read_write, $ARGS.positional] | flatten)' "$snapshot" \
	    --args "$HOME/.kigi/memory" "$HOME/link" >"$TOP/earlier"
	cp "$TOP/earlier" "$snapshot"
	atf_check -o inline:'Done.\n' -e match:'memory is no longer granted' \
	    -e match:'link is no longer granted' kigi -c -p task --yolo
	atf_check test -e "$HOME/more/control" -a ! -e "$OWN/planted"
	atf_check -o not-match:memory cat "$snapshot"
}

test_case a_link_to_where_tools_write_is_not_followed
a_link_to_where_tools_write_is_not_followed() {
	with_memory
	echo 'PLANTED task' >planted.md
	ln -s "$PWD/planted.md" "$OWN/MEMORY.md"
	log 0 a 'HONEST task'
	printf 'say Done.\n+ repeat 2\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore -e match:'symbolic link' kigi -p task
	request_has 1 HONEST
	request_lacks 1 PLANTED
	ln -s "$PWD/planted.md" "$GLOBAL"
	atf_check -o ignore -e match:'symbolic link' kigi -p task
	request_lacks 2 PLANTED
}

test_case global_memory_changes_only_with_approval_of_the_text
global_memory_changes_only_with_approval_of_the_text() {
	with_memory
	model <<-END
		call memory_write {"path":"global","text":"HEADLESS"}
		+ call memory_write {"path":"$GLOBAL","text":"BY-PATH"}
		say Done.
		call memory_write {"path":"global","text":"REFUSED"}
		call memory_write {"path":"global","heading":"Habits","text":"Sign commits"}
		call memory_write {"path":"global","old_text":"Sign commits"}
		say Done.
	END
	work --allow '*'
	result_has 1 'nobody is here'
	result_has 2 'give the path as: global'
	atf_check test ! -e "$GLOBAL"
	atf_check -o match:'^ask .*text: REFUSED\|' -o match:'^ask .*heading: Habits\|' \
	    -o match:'^ask .*text: Sign commits\|' -o match:'^ask .*remove: Sign commits\|' \
	    "$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")" --yolo <<-'END'
		prompt task
		answer no
		answer yes
		answer no
		await turn_end
	END
	atf_check -o inline:'## Habits\n\n- Sign commits\n' cat "$GLOBAL"
}

test_case a_repository_cannot_claim_the_memory_of_another
a_repository_cannot_claim_the_memory_of_another() {
	with_memory
	echo PRIVATE-NOTE >"$OWN/MEMORY.md"
	mkdir -p "$HOME/other/project" "$HOME/forged/project"
	for repository in . "$HOME/other/project"; do
		git init -q "$repository"
		git -C "$repository" remote add origin https://example.com/org/project.git
	done
	git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m First
	git worktree add -q "$HOME/linked"
	cp "$HOME/linked/.git" "$HOME/forged/project"
	model <<-END
		say Done.
		call memory_get {"path":"$OWN/MEMORY.md"}
		+ call memory_search {"query":"private note"}
		say Done.
		say Done.
	END
	work --cwd "$HOME/linked"
	request_has 1 PRIVATE-NOTE
	work --cwd "$HOME/other/project"
	request_lacks 3 PRIVATE-NOTE
	work --cwd "$HOME/forged/project"
	request_lacks 4 PRIVATE-NOTE
}

test_case old_logs_sink_and_a_damaged_index_is_rebuilt
old_logs_sink_and_a_damaged_index_is_rebuilt() {
	with_memory
	log 90 a 'M1 rotate the signing key'
	log 4 b 'M2 rotate the signing key'
	echo 'M3 rotate the signing key' >"$OWN/MEMORY.md"
	search() {
		model <<-'END'
			call memory_search {"query":"rotating keys"}
			say Done.
		END
		work
		marks_are 1 "$1"
	}
	printf '[memory.dream]\nenabled = false\n' | configure
	search 'M3 M2 M1'
	result_has 1 'a.md.*90 days old: likely out of date'
	result_has 1 'b.md.*4 days old: check'
	result_lacks 1 'workspace.*days old'
	rm "$OWN"/sessions/*-b.md
	log 1 c 'M4 keys rotate elsewhere nowadays'
	search 'M3 M4 M1'
	seq 10000 >"$OWN/index/1.sqlite"
	printf '[memory.search.source_weights]\nsession = 2\n' | configure
	search 'M4 M3 M1'
	log 1 d 'M5 keys rotate elsewhere nowadays, too'
	search 'M4 M5 M3 M1'
	printf '[memory.search.mmr]\nenabled = true\nlambda = 0.1\n' | configure
	search 'M4 M3 M5 M1'
}

test_case a_word_in_every_passage_counts_only_if_no_other_does
a_word_in_every_passage_counts_only_if_no_other_does() {
	with_memory
	{ seq 1100 | sed 's/^/## Part\nusual /' && printf '## Part\nM1 rare\n'; } >"$OWN/MEMORY.md"
	printf '[memory.search]\nmin_score = 0\n' | configure
	model <<-'END'
		call memory_search {"query":"usual rare"}
		+ call memory_search {"query":"usual absent"}
		say Done.
	END
	work
	marks_are 1 M1
	result_lacks 1 usual
	result_has 2 '^usual'
}

test_case vectors_find_what_words_miss
vectors_find_what_words_miss() {
	with_memory
	printf '## A\nM1 automobile\n## B\nM2 garden hose\n' >"$OWN/MEMORY.md"
	model <<-'END'
		call memory_search {"query":"car"}
		say Done.
		call memory_search {"query":"car"}
		+ call memory_write {"path":"workspace","heading":"C","text":"M3 kettle"}
		+ call memory_search {"query":"kettle"}
		say Done.
		call memory_search {"query":"hose"}
		say Done.
	END
	work
	marks_are 1 ''
	configure <<-END
		[memory.embedding]
		model = "embedder"
		[model.embedder]
		model = "tiny-embed"
		base_url = "$("$KIGI_SOURCE/regress/server/embed.py" "$TOP/embed" own-key 500 car=automobile)"
		api_key = "own-key"
	END
	work
	marks_are 2 M1
	marks_are 4 M3
	atf_check -o inline:'1\n' grep -c '"tiny-embed".*automobile' "$TOP/embed/inputs"
	touch "$TOP/embed/down"
	atf_check -o ignore -e match:'by words alone.*HTTP 503' kigi -p task
	marks_are 5 M2
}

test_case a_session_is_flushed_on_demand_before_compaction_and_at_its_end
a_session_is_flushed_on_demand_before_compaction_and_at_its_end() {
	with_memory
	model chat_completions --summary 'NOTE-{n} on the parser' <<-'END'
		say FIRST-ANSWER
		say SECOND-ANSWER
		say Third.
	END
	atf_check -o ignore kigi -p 'Look at the parser today'
	atf_check -o empty ls "$OWN/sessions"
	atf_check -e match:'Memory saved to' kigi -c -p /flush
	request_has 2 FIRST-ANSWER
	atf_check -e match:'nothing new' kigi -c -p /flush
	atf_check -o ignore kigi -c -p 'Now mend the parser'
	atf_check -e ignore kigi -c -p /compact
	request_has 4 SECOND-ANSWER
	request_lacks 4 FIRST-ANSWER
	atf_check -o ignore kigi -c -p 'And test the parser'
	atf_check -o ignore -e ignore kigi -c -p '/goal status'
	atf_check -o match:NOTE-2 -o match:NOTE-4 sed -n '/<memory>/,/<.memory>/p' "$MODEL/6.text"
	atf_check -o match:'^NOTE-2' -o match:'^NOTE-4' -o not-match:NOTE-5 \
	    -o match:'3 from the user, 3 replies, 0 tool results' -o match:'Topic: Now mend the parser' \
	    cat "$OWN"/sessions/*.md
	atf_check -o inline:'1\n' sh -c "cat '$OWN'/sessions/* | grep -c '^## Session'"
}

test_case another_model_can_write_the_flush
another_model_can_write_the_flush() {
	with_memory
	model_serve --key own-key --summary CHEAP-NOTE </dev/null
	cheap=$MODEL
	configure <<-END
		[compaction.memory_flush]
		flush_model = "cheap"
		[model.cheap]
		base_url = "$MODEL_URL"
		api_key = "own-key"
		api_backend = "messages"
	END
	model <<-'END'
		say FIRST-ANSWER
		say Second.
	END
	printf 'prompt %s\nawait turn_end\n' task /flush next | attend >"$TOP/out"
	atf_check -o match:CHEAP-NOTE cat "$OWN"/sessions/*.md
	atf_check -o match:FIRST-ANSWER cat "$cheap/1.text"
	atf_check test ! -e "$cheap/2.json"
	request_is 2 '.model == "scripted" and .tools != null'
}

test_case a_long_turn_flushes_and_an_idle_session_too
a_long_turn_flushes_and_an_idle_session_too() {
	with_memory
	seq 200 | sed 's/$/ is a line of the file/' >file
	model chat_completions --window 12000 --summary 'NOTE-{n}' <<-'END'
		call read_file {"target_file":"file"}
		+ repeat 10
		say Done.
		say LAST-ANSWER
	END
	echo 'context_window = 12000' | configure
	work
	atf_check test ! -e "$MODEL/rejected"
	atf_check -o match:NOTE- cat "$OWN"/sessions/*.md
	rm "$OWN"/sessions/*.md
	printf '[compaction.memory_flush]\nidle_timeout_secs = 1\n' | configure
	{
		printf 'prompt task\nawait turn_end\n'
		wait_until grep -rq NOTE- "$OWN/sessions"
	} | attend >"$TOP/out"
	request_has "$(model_count)" LAST-ANSWER
}

test_case a_dream_keeps_what_it_replaces
a_dream_keeps_what_it_replaces() {
	with_memory
	printf 'OLD-FACT\r\n' | tee "$TOP/old" >"$OWN/MEMORY.md"
	echo GLOBAL-FACT >"$GLOBAL"
	log 2 a LOG-A
	log 1 b LOG-B
	model <<-END
		say Half
		+ finish length
		touch $TOP/asked
		+ wait $TOP/edited
		+ say Stale
		say MERGED
		say Done.
		say AUTOMATIC
	END
	atf_check -s exit:1 -e match:'output limit' kigi -p /dream
	{
		wait_until test -e "$TOP/asked"
		echo EDITED | tee -a "$TOP/old" >>"$OWN/MEMORY.md"
		touch "$TOP/edited"
	} &
	atf_check -s exit:1 -e match:'changed meanwhile' kigi -p /dream
	atf_check -e match:'Merged 2 of 2 logs' kigi -p /dream
	atf_check -o match:OLD-FACT -o match:LOG-A -o match:LOG-B -o not-match:GLOBAL cat "$MODEL/3.text"
	atf_check -o inline:'MERGED\n' cat "$OWN/MEMORY.md"
	atf_check cmp "$TOP/old" "$OWN"/archive/*/MEMORY.md
	atf_check -o inline:'LOG-A\nLOG-B\n' cat "$OWN"/archive/*/*-[ab].md
	atf_check -o empty ls "$OWN/sessions"

	for name in c d e; do log 0 $name LOG; done
	printf '[memory.dream]\ncheck_interval_secs = 1\n' | configure
	touch -d '5 hours ago' "$OWN/archive"
	work
	atf_check_equal 4 "$(model_count)"
	touch "$OWN/archive"
	jobs=$(grep -c 'kigi-memory is process' "$KIGI_LOG_FILE")
	{
		# Checks follow one another, so by the second the first has found it too early.
		wait_until has_run_jobs $((jobs + 2))
		model_count >"$TOP/early"
		touch -d '5 hours ago' "$OWN/archive"
		wait_until test ! -e "$OWN/sessions/$(date -u +%F)-e.md"
	} | attend >"$TOP/out"
	atf_check -o inline:'4\n' cat "$TOP/early"
	atf_check -o inline:'AUTOMATIC\n' cat "$OWN/MEMORY.md"
	atf_check -o match:MERGED -o match:OLD-FACT cat "$OWN"/archive/*/MEMORY.md
}

test_case work_between_turns_gives_way_to_a_prompt_or_the_exit
work_between_turns_gives_way_to_a_prompt_or_the_exit() {
	with_memory
	model <<-END
		touch $TOP/rewording
		+ stall
		say Done.
		touch $TOP/dreaming
		+ stall
	END
	{
		echo 'request agent reword=note'
		wait_until test -e "$TOP/rewording"
		printf 'prompt task\nawait turn_end\n'
	} | attend >"$TOP/out"
	atf_check -o match:'^turn_end EndTurn' cat "$TOP/out"
	for name in a b c; do log 0 $name LOG; done
	printf '[memory.dream]\ncheck_interval_secs = 1\n' | configure
	wait_until test -e "$TOP/dreaming" | attend >"$TOP/out" || atf_fail "kigi failed"
	atf_check test -e "$TOP/dreaming"
	atf_check -o inline:'LOG\nLOG\nLOG\n' cat "$OWN"/sessions/*
}

test_case clear_asks_and_takes_only_its_scope
clear_asks_and_takes_only_its_scope() {
	with_memory
	other=$HOME/.kigi/memory/other-0123456789abcdef
	mkdir -p "$other/index"
	touch "$GLOBAL" "$OWN/MEMORY.md" "$other/MEMORY.md" "$other/index/1.sqlite"
	echo n | atf_check -s exit:1 -e match:"$OWN" -e match:'nothing was changed' kigi memory clear
	atf_check test -e "$OWN/MEMORY.md"
	echo y | atf_check -o match:Deleted -e ignore kigi memory clear
	atf_check test ! -e "$OWN" -a -e "$GLOBAL"
	model </dev/null
	atf_check -e match:'Memory saved' kigi -p '/remember this'
	atf_check -o match:Deleted kigi memory clear --global -y
	atf_check test ! -e "$GLOBAL" -a ! -e "$other/index" -a -e "$OWN/MEMORY.md"
	touch "$GLOBAL"
	atf_check -o match:Deleted kigi memory clear --all --yes
	atf_check -o inline:"$other/MEMORY.md\n" find "$HOME/.kigi/memory" -type f
	atf_check -o match:'nothing to clear' kigi memory clear --workspace
}

test_case the_interface_reviews_notes_and_browses_files
the_interface_reviews_notes_and_browses_files() {
	with_memory
	log 1 older OLDER-LOG
	log 0 newer NEWER-LOG
	model chat_completions --summary 'Pull requests are opened after a push.' </dev/null
	launch
	enter '/remember discard me'
	see 'Remember this in every project?'
	press Escape
	gone 'Remember this'
	enter '/remember open prs'
	see 'Remember this'
	press Tab
	see 'Pull requests are opened'
	atf_check test ! -e "$GLOBAL"
	press Enter
	see 'Memory saved to ~/.kigi/memory/MEMORY.md'
	atf_check -o inline:'## Notes\n\n- Pull requests are opened after a push.\n' cat "$GLOBAL"
	enter /remember
	see 'What should kigi remember?'
	enter 'tabs here'
	see 'in every project?'
	press s Enter
	await grep -qs 'tabs here' "$OWN/MEMORY.md"

	enter /memory
	see 'Memory on'
	see '│ • Pull requests'
	press x
	see "Only a session's log"
	press j j
	see NEWER-LOG
	write /old
	see OLDER-LOG
	gone newer.md
	press Enter x x
	see 'No match'
	atf_check -o inline:'NEWER-LOG\n' cat "$OWN"/sessions/*
	press C-f
	await grep -q 'memory_modal_fullscreen = true' "$HOME/.kigi/config.toml"
	press t
	see 'Memory off'
	press q
	gone 'Memory off'
	enter /dream
	see 'memory is off'
	quit
}
