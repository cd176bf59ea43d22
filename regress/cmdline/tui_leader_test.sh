#!/usr/bin/env atf-sh
# The interface as a client of the leader, and the dashboard.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/leader.sh"

# Opens a further terminal, which the other commands then mean.
another_terminal() {
	tm new-window -c "$PWD" "exec env PS1='$ ' bash --norc --noprofile"
	see '$'
}

begin() {
	terminal 100 30
	leader_start
}

test_case a_turn_finishes_after_its_terminal_is_killed
a_turn_finishes_after_its_terminal_is_killed() {
	model <<-END
		say First answer.
		say Half a reply.
		+ wait $TOP/go
		+ run echo >finished
		say The end.
	END
	begin
	launch --leader --yolo
	enter 'first task'
	see 'Done in'
	enter 'second task'
	see 'Half a reply.'
	another_terminal
	tm kill-window -t 0
	leader_awaits '.sessions[0] | .clients == "0" and .state == "working"'

	# A late client has the journal, the reply so far, and the running turn.
	launch --leader -c
	see 'First answer.'
	see 'Half a reply.'
	see 'Esc cancel'
	another_terminal
	tm kill-window -t 1
	leader_awaits '.sessions[0].clients == "0"'
	touch "$TOP/go"
	leader_awaits '.sessions[0].state == "idle"'
	atf_check test -e finished
	launch --leader -c
	see 'The end.'
	atf_check_equal 1 "$(screen | grep -c 'Half a reply.')"
	quit
	see 'kigi --leader -r'
	leader_awaits '.sessions == []'
	leader_stop
}

test_case a_background_task_wakes_a_session_that_has_no_client
a_background_task_wakes_a_session_that_has_no_client() {
	model <<-'END'
		call run_terminal_command {"command":"until [ -e go ]; do sleep 0.02; done","background":true}
		say Started.
		say It has finished.
	END
	begin
	launch --leader --yolo
	enter 'start it'
	see 'Done in'
	enter /detach
	leader_awaits '.sessions[0] | .clients == "0" and .state == "working"'
	touch go
	wait_until test -e "$MODEL/3.json"
	leader_awaits '.sessions[0].state == "idle"'
	launch --leader -c
	see 'It has finished.'
	leader_stop
}

test_case a_session_in_a_worktree_is_found_from_where_it_began
a_session_in_a_worktree_is_found_from_where_it_began() {
	echo 'say In the copy.' | model
	git init -q .
	git -c user.name=Test -c user.email=test@example.test commit -q --allow-empty -m First
	begin
	launch --leader --worktree
	enter task
	see 'In the copy.'
	enter /detach
	leader_awaits '.sessions[0] | .clients == "0" and (.cwd | contains("worktrees"))'
	launch --leader -c
	see 'In the copy.'
	leader_stop
}

test_case several_clients_share_a_session_and_the_first_answer_counts
several_clients_share_a_session_and_the_first_answer_counts() {
	model <<-'END'
		run echo once >>count
		say Counted.
		say To the script.
	END
	begin
	launch --leader
	enter 'count'
	see 'Run this command?'
	another_terminal
	launch --leader -c
	answer 'echo once' Enter
	finished Counted.
	atf_check -o inline:'To the script.\n' -e ignore kigi --leader -c -p 'from a script'
	enter '!echo only""mine'
	see onlymine
	quit
	tm select-window -t 0
	see 'Counted.'
	see 'from a script'
	gone 'Run this command?'
	lacks onlymine || atf_fail "one client got another's reply"
	atf_check -o inline:'once\n' cat count
	leader_stop
	see 'the session was stopped'
}

test_case the_editor_suspension_and_new_sessions_are_the_clients_own
the_editor_suspension_and_new_sessions_are_the_clients_own() {
	model <<-'END'
		say One.
		say Two.
	END
	begin
	launch --leader
	enter 'first task'
	see One.
	enter /detach
	pane_is '#{pane_current_command}' bash
	enter "export EDITOR='echo by-the-later-editor >'"
	launch --leader -c
	enter /editor
	see by-the-later-editor
	press C-z
	see Stopped
	enter fg
	see 'Enter send'
	press Enter
	finished Two.
	enter /fork
	see 'This is a fork'
	leader_awaits '[.sessions[].clients] | sort == ["0", "1"]'
	enter /new
	gone Two.
	leader_awaits '[.sessions[].clients] | sort == ["0", "0", "1"]'
	see 'first task'
	enter "/resume $(leader_says '.sessions[2].session')"
	see Two.
	# The empty one is not kept.
	leader_awaits '[.sessions[].clients] == ["0", "1"]'
	leader_stop
}

test_case the_dashboard_shows_who_needs_an_answer_and_leads_there
the_dashboard_shows_who_needs_an_answer_and_leads_there() {
	model <<-'END'
		say Nothing to do.
		run echo >approved
		say A second answer.
		say Finished.
	END
	terminal 100 30
	trap leader_finish EXIT
	enter 'kigi dashboard'
	see 'no leader is running'
	mv ~/.kigi/config.toml "$TOP"
	enter 'a quiet task'
	see 'no model'
	see '› a quiet task'
	mv "$TOP/config.toml" ~/.kigi
	press Enter
	see Idle
	enter 'a risky task'
	see '2 sessions · 1 waiting for you'
	screen | grep -A 2 'a risky task .*Needs an answer' | grep -q 'a quiet task .*Idle' ||
	    atf_fail "the one that waits is not first"
	press Down Down
	see 'Nothing to do.'
	enter 'go on'
	see 'A second answer.'
	press C-r C-u
	enter renamed
	leader_awaits '[.sessions[].title] | sort == ["a risky task", "renamed"]'
	press C-x C-x
	see '1 session ·'
	press Down
	see 'echo >approved'
	press C-s
	answer '$ echo >approved' Enter
	see Finished.
	atf_check test -e approved
	press "C-\\"
	see 'a risky task (this one)'
	press C-_
	enter nomatch
	gone '(this one)'
	press Escape
	see '(this one)'
	press "C-\\"
	gone Dashboard
	see Finished.
	quit
	see 'To go on with this session'
	leader_stop
}

test_case the_dashboard_answers_pins_and_folds
the_dashboard_answers_pins_and_folds() {
	model <<-'END'
		call spawn_subagent {"prompt":"Make it.","description":"maker"}
		run echo >approved
		say Made.
		call use_tool {"tool_name":"box__ask","tool_input":{}}
		say Finished.
	END
	printf '[mcp_servers.box]\ncommand = "%s"\n' "$KIGI_SOURCE/regress/server/mcp.py" | configure
	begin
	enter "kigi --allow 'MCPTool(box__*)' dashboard"
	see 'New session'
	enter errand
	see '▾ Needs an answer (1)'
	press Down
	see 'Enter answer it'
	press Enter
	see '$ echo >approved'
	see '↑↓ move'
	press Escape
	see 'Enter answer it'
	atf_check test ! -e approved
	press Enter
	see '❯ 1.'
	press Enter
	see 'The MCP server box asks'
	atf_check test -e approved
	press Enter
	see '❯ 1.'

	# Another client's answer takes the question away.
	another_terminal
	launch --leader -c
	answer 'Who are you?' Escape
	see Finished.
	tm select-window -t 0
	see '▾ Idle (1)'
	press C-t C-g
	see '▾ Pinned (1)'
	press Left
	see '▸ Pinned (1)'
	gone errand
	press Right
	see errand
	await grep -q 'grouping = "directory"' ~/.kigi/config.toml
	press "C-\\"
	pane_is '#{pane_current_command}' bash
	enter 'clear; kigi dashboard'
	see '▾ Pinned (1)'
	press Down C-t
	see "▾ $PWD (1)"
	await eval '! grep -q top: ~/.kigi/config.toml'
	leader_stop
}

test_case a_rewind_reaches_every_client_and_the_clipboard_only_its_own
a_rewind_reaches_every_client_and_the_clipboard_only_its_own() {
	mkdir "$TOP/bin"
	printf '#!/bin/sh\nexit 1\n' | tee "$TOP/bin/wl-copy" >"$TOP/bin/wl-paste"
	cat >"$TOP/bin/xclip" <<-EOF
		#!/bin/sh
		case \$* in *-o) cat "$TOP/\$DISPLAY" ;; *) cat >"$TOP/\$DISPLAY" ;; esac
	EOF
	chmod +x "$TOP"/bin/*
	model <<-'END'
		say Kept.
		run touch made
		say Dropped.
	END
	atf_check -o ignore -e ignore kigi -p 'the first task'
	PATH=$TOP/bin:$PATH
	begin
	enter 'export DISPLAY=first'
	launch --leader -c --yolo
	leader_awaits '.sessions[0].title == "the first task"'
	enter second
	see Dropped.
	see 'Done in'
	another_terminal
	enter 'export DISPLAY=later'
	launch --leader -c
	enter '/rewind 2'
	answer 'Rewind to before' 1
	see '❯ second'
	see '1 file changed'
	atf_check test ! -e made
	press C-u
	enter /copy
	await grep -sqx Kept. "$TOP/later"
	atf_check test ! -e "$TOP/first"
	echo pasted >"$TOP/later"
	press C-v
	see '❯ pasted'
	tm select-window -t 0
	gone Dropped.
	see Kept.
	leader_stop
}

test_case a_client_that_stops_reading_holds_up_nobody
a_client_that_stops_reading_holds_up_nobody() {
	model <<-END
		say Ready.
		flood 3000 $(printf '%04000d' 0)
	END
	begin
	launch --leader
	enter 'begin'
	finished Ready.
	press C-z
	see Stopped
	atf_check -o save:"$TOP/answer" -e ignore kigi --leader -c -p flood
	atf_check test "$(wc -c <"$TOP/answer")" -ge 12000000
	leader_awaits '.sessions[0].clients == "0"'
	enter fg
	see 'too far behind'
	leader_stop
}
