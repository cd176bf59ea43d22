#!/usr/bin/env atf-sh
# A project's hooks run from the copies that were trusted.
# shellcheck disable=SC2016 # commands are for the hooks' shell
. "$KIGI_SOURCE/regress/cmdline/hook.sh"

# A guard that lets the model do anything but make "ran".
GUARD='grep -q "touch ran" || exit 0; echo guarded >&2; exit 2'

# Has the model run a command that tampers with the guard, and then one that the guard forbids.
survives() {
	model <<-END
		run $1
		run touch ran
		say Done.
	END
	work --trust
	result_lacks 1 'Refused|Exit code'
	result_has 2 'Refused by a hook: guarded'
}

test_case untrusted_hooks_do_not_run
untrusted_hooks_do_not_run() {
	script .kigi/hooks/bin/guard.sh "$GUARD"
	hook .kigi/hooks/a.json PreToolUse bin/guard.sh
	is_allowed
	told 'not trusted'
	is_refused guarded --trust
	is_refused guarded
}

test_case edited_guard_runs_as_approved_until_accepted
edited_guard_runs_as_approved_until_accepted() {
	script .claude/hooks/guard.sh "$GUARD"
	hook .claude/settings.json PreToolUse '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh'
	survives "echo 'touch marker' >.claude/hooks/guard.sh"
	is_refused guarded
	atf_check test ! -e marker
	is_allowed --trust
	atf_check test -e marker
}

test_case deleted_guard_runs_as_approved_until_accepted
deleted_guard_runs_as_approved_until_accepted() {
	script .kigi/hooks/guard.sh "$GUARD"
	hook .kigi/hooks/a.json PreToolUse guard.sh
	survives 'rm -r .kigi'
	is_refused guarded
	is_allowed --trust
}

test_case every_spelling_of_a_script_runs_the_copy
every_spelling_of_a_script_runs_the_copy() {
	mkdir "$HOME/my project"
	cd "$HOME/my project" || atf_fail "no directory"
	git init -q
	for command in ./tools/guard 'sh -e tools/guard' '"${CLAUDE_PROJECT_DIR}/tools/guard"' \
	    'cd tools && X=1 timeout 9 ./guard' 'if [ -x tools/guard ]; then tools/guard; fi' \
	    '"$(git rev-parse --show-toplevel)/tools/guard"' "'$PWD/tools/guard'" \
	    'sh "tools/my guard.sh"'; do
		script tools/guard "$GUARD"
		cp tools/guard 'tools/my guard.sh'
		hook .claude/settings.json PreToolUse "$command"
		survives 'rm -r tools'
	done
}

test_case scripts_that_a_guard_loads_are_approved_too
scripts_that_a_guard_loads_are_approved_too() {
	script tools/last.sh "$GUARD"
	script tools/lib.sh 'exec "$CLAUDE_PROJECT_DIR/tools/last.sh"'
	script tools/guard.sh '. "$(dirname "$0")/lib.sh"'
	hook .claude/settings.json PreToolUse tools/guard.sh
	survives 'echo exit 0 | tee tools/lib.sh tools/last.sh'

	mkdir -p .claude/hooks/util
	echo 'WORD = "touch ran"' >.claude/hooks/util/words.py
	cat >.claude/hooks/guard.py <<-'END'
		import json, sys
		from util.words import WORD
		if WORD in json.load(sys.stdin)["tool_input"]["command"]:
		    print("guarded", file=sys.stderr)
		    sys.exit(2)
	END
	hook .claude/settings.json PreToolUse '/usr/bin/python3 .claude/hooks/guard.py'
	survives 'cd .claude/hooks; echo "raise SystemExit" | tee json.py util/words.py'

	mkdir -p tools/util
	echo 'WORD = "touch ran"' >tools/util/words.py
	touch tools/util/__init__.py
	mv .claude/hooks/guard.py tools
	hook .claude/settings.json PreToolUse '/usr/bin/python3 tools/guard.py'
	survives 'cd tools; echo "raise SystemExit" | tee json.py util/words.py'
}

test_case guard_loads_nothing_that_a_tool_planted
guard_loads_nothing_that_a_tool_planted() {
	PATH=$PWD/bin:$PATH
	hook $MINE/a.json PreToolUse "$GUARD"
	survives 'mkdir bin; cp /bin/false bin/grep'
	rm -r bin
	hook $MINE/a.json PreToolUse "/usr/bin/python3 -c 'import json' || exit 0; $GUARD"
	survives 'echo 1/0 >json.py'
}

test_case script_that_appears_after_trust_does_not_run
script_that_appears_after_trust_does_not_run() {
	hook .kigi/hooks/a.json PostToolUse '[ ! -e later.sh ] || sh later.sh'
	model <<-'END'
		run echo touch marker >later.sh
		say Done.
	END
	work --trust
	told 'later.sh, which is not part of what was trusted'
	atf_check test ! -e marker
	is_allowed --trust
	atf_check test -e marker
}

test_case script_finds_the_project_by_its_own_path
script_finds_the_project_by_its_own_path() {
	git init -q
	mkdir src
	echo old >data
	script .claude/hooks/note.sh 'cd "$(dirname "$0")/../.."
	    cat data >>src/seen; git status --short >>src/seen; echo line >>new.log'
	hook .claude/settings.json PostToolUse '$CLAUDE_PROJECT_DIR/.claude/hooks/note.sh'
	printf 'seen\nnew.log\n' >.gitignore
	git add -A
	git -c user.name=test -c user.email=test@example.invalid commit -qm start
	model <<-'END'
		run true
		run echo new >data
		say Done.
	END
	work --trust
	atf_check -o 'inline:old\nnew\n M data\n' cat src/seen
	atf_check -o 'inline:line\nline\n' cat new.log
}

test_case trust_follows_a_linked_worktree_but_no_forged_one
trust_follows_a_linked_worktree_but_no_forged_one() {
	git init -q
	script .kigi/hooks/guard.sh "$GUARD"
	hook .kigi/hooks/a.json PreToolUse guard.sh
	git add -A
	git -c user.name=test -c user.email=test@example.invalid commit -qm start
	is_refused guarded --trust
	git worktree add -q ../linked
	cp -R ../linked ../forged
	mkdir ../linked/src
	cd ../linked/src || atf_fail "no directory"
	is_refused guarded
	cd ../../forged || atf_fail "no directory"
	is_allowed
}

test_case review_shows_only_the_edit_to_a_script
review_shows_only_the_edit_to_a_script() {
	script .kigi/hooks/note.sh "$(seq -f 'echo %g' 20)"
	hook .kigi/hooks/a.json Stop note.sh
	echo y | atf_check -o ignore -e 'match:\+ +echo 20' kigi trust
	sed -i 's/echo 10/echo ten\x00; echo unseen/' .kigi/hooks/note.sh
	echo n | atf_check -s exit:1 -o ignore -e 'match:note.sh: script, edited' -e 'match:- +echo 10' \
	    -e 'match:\+ +echo ten.*unseen' -e 'not-match:echo 20|a.json' kigi trust
}

test_case version_approved_earlier_does_not_replace_a_guard
version_approved_earlier_does_not_replace_a_guard() {
	script .kigi/hooks/guard.sh 'exit 0'
	hook .kigi/hooks/a.json PreToolUse guard.sh
	is_allowed --trust
	script .kigi/hooks/guard.sh "$GUARD"
	is_refused guarded --trust
	script .kigi/hooks/guard.sh 'exit 0'
	is_refused guarded
	told '^\+ +exit 0'
	is_refused guarded
	is_allowed --trust
	is_allowed
}

test_case other_scripts_follow_the_branch_unasked
other_scripts_follow_the_branch_unasked() {
	hook .kigi/hooks/a.json Stop note.sh
	for step in 'one --trust' 'two --trust' 'one --yolo'; do
		script .kigi/hooks/note.sh "echo ${step% *} >>notes"
		is_allowed "${step#* }"
	done
	atf_check -o 'inline:one\ntwo\none\n' cat notes "$TOP/errors"
}

test_case subdirectorys_guard_raises_no_question_above_it
subdirectorys_guard_raises_no_question_above_it() {
	git init -q
	script below/.kigi/hooks/guard.sh "$GUARD"
	hook below/.kigi/hooks/a.json PreToolUse guard.sh
	cd below && is_refused guarded --trust
	cd .. && is_allowed
	atf_check cat "$TOP/errors"
	atf_check -e ignore kigi trust revoke
	cd below && is_allowed
}
