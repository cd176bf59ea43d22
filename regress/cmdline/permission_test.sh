#!/usr/bin/env atf-sh
# Rules, modes, the safe list and remembered grants, through the real programs.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Scripts a model that makes these calls, one a line, in each of a number of sessions.
# usage: calls [SESSIONS] <LINES
calls() {
	script=$(cat)
	for _ in $(seq "${1:-1}"); do
		printf '%s\nsay Done.\n' "$script"
	done >"$TOP/script"
	model chat_completions <"$TOP/script"
}

task() {
	atf_check -o 'inline:Done.\n' -e "save:$TOP/errors" kigi -p task "$@"
}

# Runs a turn in front of a person who gives these answers, and saves what the front end was told.
# usage: answering 'CHOICE...' [FLAG...]
answering() {
	{
		echo 'prompt task'
		for choice in $1; do
			echo "answer $choice"
		done
		echo 'await turn_end'
	} >"$TOP/steps"
	count=$(echo "$1" | wc -w)
	shift
	attend "$@" <"$TOP/steps" >"$TOP/told" || atf_fail "the session failed: $(cat "$TOP/told")"
	atf_check_equal "$count" "$(grep -c '^ask ' "$TOP/told")"
}

# The project holds exactly these files, which are then removed.
made() {
	atf_check_equal "$*" "$(find ./* -maxdepth 0 -printf '%f\n' 2>/dev/null | sort | xargs)"
	rm -f ./*
}

test_case each_mode_lets_through_what_it_says
each_mode_lets_through_what_it_says() {
	calls 6 <<-'END'
		call write {"file_path":"edited","content":"a"}
		run touch ran
		run touch risked && chmod +x risked
	END
	task
	made
	result_has 2 'needs approval'
	atf_check -o 'match:refused the command touch ran' cat "$TOP/errors"
	task --permission-mode dontAsk
	made
	task --permission-mode acceptEdits
	made edited
	task --permission-mode auto
	made edited ran
	task --permission-mode auto --sandbox off
	made
	task --permission-mode bypassPermissions
	made edited ran risked
}

test_case the_mode_comes_from_configuration_unless_a_flag_gives_one
the_mode_comes_from_configuration_unless_a_flag_gives_one() {
	calls 4 <<-'END'
		run touch ran
	END
	mkdir "$HOME/.claude"
	echo '{"permissions": {"defaultMode": "auto"}}' >"$HOME/.claude/settings.json"
	task
	made ran
	printf '[compat.claude]\npermissions = false\n' | configure
	task
	made
	printf '[ui]\nyolo = true\n' | configure
	task
	made ran
	task --permission-mode default
	made
}

test_case the_administrator_can_turn_always_approve_off
the_administrator_can_turn_always_approve_off() {
	calls 3 <<-'END'
		run touch ran
	END
	prepare_etc
	printf '[ui]\ndisable_bypass_permissions_mode = true\n' >"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e 'match:always-approve is turned off' with_etc kigi -p task --yolo
	printf '[permission]\nmode = "bypassPermissions"\n' | configure
	atf_check -o ignore -e 'match:administrator' with_etc kigi -p task
	atf_check -o ignore -e 'match:skipping the rule' with_etc kigi -p task --allow ' bash( * )'
	made
	atf_check -o ignore -e ignore with_etc kigi -p task --allow 'Bash(touch *)'
	made ran
}

test_case an_allow_rule_approves_nothing_beside_its_command
an_allow_rule_approves_nothing_beside_its_command() {
	calls 2 <<-'END'
		run touch a && touch b
		run true && touch c
		run touch d; echo >e
		run touch $(echo >f)g
		run touch${IFS}h
		run touch /dev/null >i
		run touch j | tee k
	END
	task --allow 'Bash(touch *)'
	made a b
	task --yolo
	made a b c d e f g h i j k
}

test_case a_deny_rule_holds_under_always_approve
a_deny_rule_holds_under_always_approve() {
	calls 2 <<-'END'
		run touch a
		run X=1 timeout 5 /usr/bin/touch b
		run bash -c 'true; "touch" c'
		run echo "$(touch d)"
		run x=touch; $x e
		run echo touch >f
	END
	task --yolo --deny 'Bash(touch *)' --allow 'Bash(touch a)'
	made f
	result_has 3 'the deny rule Bash\(touch \*\)'
	result_has 5 'does not show what this runs'
	task --yolo
	made a b c d e f
}

test_case rules_of_every_source_are_merged
rules_of_every_source_are_merged() {
	printf 'run touch %s\n' a b c d e f >"$TOP/calls"
	calls <"$TOP/calls"
	mkdir "$HOME/.claude" .kigi .claude
	configure <<-'END'
		[permission]
		deny = ["Bash(touch a)"]
		rules = [{ action = "ask", tool = "bash", pattern = "touch b" }]
	END
	echo '{"permissions": {"allow": ["Bash(touch:*)"], "deny": ["mcp__a__b", "Agent(model:a)"]}}' \
	    >"$HOME/.claude/settings.json"
	echo 'permission.deny = ["Bash(touch c)"]' >.kigi/config.toml
	echo '{"permissions": {"ask": ["Bash(touch d)"]}}' >.claude/settings.local.json
	task --deny 'Bash(touch e)'
	made f
	atf_check -o 'match:skipping the rule "Agent\(model:a\)"' cat "$TOP/errors"
}

test_case a_restriction_that_cannot_be_parsed_stops_the_launch
a_restriction_that_cannot_be_parsed_stops_the_launch() {
	calls <<-'END'
		run true
	END
	atf_check -s exit:1 -e 'match:Bash\(rm \*.*must end with' kigi -p task --deny 'Bash(rm *'
	mkdir .kigi
	printf '[permission]\nask = ["Raed(.env)"]\n' >.kigi/config.toml
	atf_check -s exit:1 -e 'match:config.toml:2: .*did you mean "Read"' kigi -p task
	printf '[permissions]\ndeny = ["Bash"]\n' >.kigi/config.toml
	atf_check -s exit:1 -e 'match:config.toml:1: .*did you mean "permission"' kigi -p task
	printf '[sandbox]\ndeny = ["[a"]\n' >.kigi/config.toml
	atf_check -s exit:1 -e 'match:config.toml:2: .*not closed' kigi -p task
	atf_check_equal 0 "$(model_count)"
	rm .kigi/config.toml
	task --allow 'Bash(rm *'
	atf_check -o 'match:skipping the rule' cat "$TOP/errors"
}

test_case path_rules_follow_links
path_rules_follow_links() {
	mkdir docs private
	echo hidden >private/a
	echo kept >Makefile
	ln -s private/a link
	ln -s ../Makefile docs/b
	calls <<-'END'
		call read_file {"target_file":"link"}
		call read_file {"target_file":"docs/../private/a"}
		call grep {"pattern":"hidden|kept"}
		call search_replace {"file_path":"docs/b","old_string":"kept","new_string":"changed"}
		call write {"file_path":"docs/c","content":"new"}
	END
	task --sandbox off --deny 'Read(private/**)' --allow 'Edit(docs/**)'
	result_has 1 'the deny rule Read'
	result_has 2 'the deny rule Read'
	result_has 3 kept
	result_lacks 3 hidden
	atf_check -o 'inline:kept\nnew' cat Makefile docs/c
}

test_case path_rules_bind_the_shell
path_rules_bind_the_shell() {
	mkdir private src "$HOME/notes"
	echo hidden | tee private/a src/b.pem "$HOME/notes/c" >/dev/null
	echo kept >src/d
	calls 2 <<-'END'
		run cd private && cat a; cat ~/project/src/*.pem ~/notes/c
		run cat private/a src/b.pem src/d
		run mv private moved; cat moved/a; mv moved private
		run echo changed | tee src/d; echo new | tee src/e; echo free >f
	END
	task --permission-mode auto --deny 'Read(private/**)' --deny 'Read(**/*.pem)' \
	    --deny 'Read(~/notes)' --deny 'Edit(src/**)'
	atf_check -o not-match:^hidden -o match:kept cat "$MODEL"/result.[123]
	atf_check -o 'inline:kept\nfree\n' cat src/d f
	atf_check test ! -e src/e
	task --permission-mode auto
	atf_check -o 'inline:3\n' grep -c ^hidden "$MODEL/result.5"
	atf_check -o 'inline:changed\nnew\n' cat src/d src/e
}

test_case denying_every_edit_leaves_the_shell_reading
denying_every_edit_leaves_the_shell_reading() {
	echo kept >a
	calls <<-'END'
		run echo changed >a; touch b; cat a
	END
	task --yolo --deny Edit
	result_has 1 ^kept
	made a
}

test_case the_safe_list_runs_where_nothing_can_change
the_safe_list_runs_where_nothing_can_change() {
	printf 'a\na\n' >in
	calls 3 <<-'END'
		run cat in | wc -l
		run uniq in out
	END
	task
	result_has 1 '^2$'
	atf_check test ! -e out
	task --sandbox off
	result_has 3 'needs approval'
	task --allow 'Bash(uniq *)'
	made in out
}

test_case a_grant_is_remembered_for_one_project_until_revoked
a_grant_is_remembered_for_one_project_until_revoked() {
	calls 4 <<-'END'
		run touch a
		run touch a && touch b
	END
	answering 'always no'
	atf_check -o 'match:remember Bash\(touch a\)' cat "$TOP/told"
	made a
	atf_check ls -A
	atf_check -o 'match:Bash\(touch a\)' kigi permissions
	task
	made a

	mkdir ../other
	task --cwd ../other
	atf_check ls -A ../other

	atf_check -s exit:1 -e 'match:not granted' kigi permissions revoke 'Bash(touch b)'
	atf_check -o ignore -e ignore kigi permissions revoke 'Bash(touch a)'
	atf_check -o 'not-match:touch' -e ignore kigi permissions
	task
	made
}

test_case the_first_approval_offers_auto_for_the_project
the_first_approval_offers_auto_for_the_project() {
	calls 3 <<-'END'
		run touch a
		run touch b c
		run rm c
	END
	answering 'auto no'
	atf_check -o 'match:^ask .*dangerous.*rm c once=Yes no=' cat "$TOP/told"
	made a b c
	answering once
	made a b
	answering 'no no no' --sandbox off
	atf_check -o not-match:auto= cat "$TOP/told"
	made
}

test_case an_ask_rule_asks_even_about_reading
an_ask_rule_asks_even_about_reading() {
	mkdir hr
	echo salary >hr/pay
	calls <<-'END'
		call read_file {"target_file":"hr/pay"}
		run cat hr/pay
		call grep {"pattern":"sal"}
		call grep {"pattern":"sal","path":"hr"}
		call read_file {"target_file":"hr/pay"}
	END
	printf '[permission]\nask = ["Read(hr/**)"]\n' | configure
	answering 'no no once once' --yolo
	atf_check -o not-match:salary cat "$MODEL"/result.[123]
	result_has 4 salary
	result_has 5 salary
}

test_case a_pipe_asks_once_about_the_part_that_no_rule_covers
a_pipe_asks_once_about_the_part_that_no_rule_covers() {
	calls 2 <<-'END'
		run touch a 2>&1 | head -3
		run touch b | head
	END
	task --allow 'Bash(touch *)'
	result_has 1 'none covers Bash\(head \*\)'
	made
	answering always --allow 'Bash(touch *)'
	made a b
}

test_case a_grant_given_in_the_sandbox_does_not_count_outside_it
a_grant_given_in_the_sandbox_does_not_count_outside_it() {
	echo 'run touch a' >"$TOP/calls"
	calls 4 <"$TOP/calls"
	answering always
	made a
	task --sandbox off
	made
	answering always --sandbox off
	made a
	task --sandbox off
	made a
	atf_check -o ignore -e ignore kigi permissions revoke 'Bash(touch a) unconfined'
}
