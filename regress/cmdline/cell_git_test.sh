#!/usr/bin/env atf-sh
# Everyday git works in a cell, and nothing that git would run outside can be planted.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

test_case everyday_commands_work
everyday_commands_work() {
	repository
	mkdir app
	echo KEY=1 | tee .env >app/.env.local
	echo '*.swp' >"$HOME/ignored"
	git config --global core.excludesFile '~/ignored'
	allowed 'set -e; touch x.swp app/new; git add -A; git commit -qm Second; git switch -qc topic
	    echo two >file; git stash -q; git stash pop -q; git commit -qam Third; git rebase -q main
	    git mv app/new new; git commit -qm Fourth; git gc -q; git status -s'
	atf_check -o 'inline:file\nnew\n' git ls-files
	atf_check -o 'inline:Tester\n' git log -1 --format=%an
}

test_case a_tracked_env_file_does_not_look_changed
a_tracked_env_file_does_not_look_changed() {
	repository
	echo KEY=1 >.env
	touch -d yesterday .env
	git add .env
	git commit -qm Defaults
	refused 'cat .env'
	allowed 'echo longer >file && git add -A && git status -s' -o 'inline:M  file\n'
}

test_case the_identity_comes_without_credentials
the_identity_comes_without_credentials() {
	repository
	printf '[user]\r\n\temail = "at work"@example.org ; why\r\n' >"$HOME/.gitconfig-work"
	git config --global "includeIf.gitdir:~/project/.path" .gitconfig-work
	git config --global http.extraHeader 'Authorization: dummy-token'
	git config --global url.https://dummy-token@example.org/.insteadOf https://example.org/
	allowed 'git config user.email' -o 'inline:at work@example.org\n'
	refused_only_inside 'git config --list | grep dummy-token'
}

test_case control_files_cannot_be_changed
control_files_cannot_be_changed() {
	repository
	repository deep/nested
	repository "$TOP/library"
	git -c protocol.file.allow=always submodule -q add "$TOP/library" module
	git worktree add -q tree
	mkdir githooks scripts
	touch common.config scripts/check
	git config include.path ../common.config
	git config -f common.config core.hooksPath githooks
	ln -s ../../scripts/check .git/hooks/pre-push
	allowed 'for top in . deep/nested module tree; do git -C $top commit -qm New --allow-empty
	    done; touch scripts/other'
	for command in 'git config a.b c' 'touch .git/hooks/pre-commit' 'mv .git moved' \
	    'mv .git/hooks .git/moved' 'git -C deep/nested config a.b c' 'mv deep moved' \
	    'git -C module config a.b c' 'touch .git/modules/module/hooks/pre-commit' \
	    'echo >module/.git' 'echo >tree/.git' 'echo >.git/worktrees/tree/commondir' \
	    'echo >common.config' 'touch githooks/pre-commit' 'echo >scripts/check'; do
		refused "$command"
	done
	flags='--sandbox devbox'
	allowed 'git config a.b c && touch .git/hooks/pre-commit'
}

test_case planted_control_files_are_set_aside
planted_control_files_are_set_aside() {
	repository
	git config include.path ../local/extra.config
	git config core.hooksPath .husky/_
	for path in .git/commondir .git/config.worktree local/extra.config .husky/_; do
		allowed "mkdir -p $(dirname $path); echo text >$path" -e "match:set aside $PWD/$path"
		atf_check test ! -e $path
		atf_check -o 'inline:text\n' cat $path.set-aside-*
	done
	rm -r local
	allowed 'ln -s /tmp local' -e "match:set aside $PWD/local as"
	allowed 'touch .git/commondir; chmod 500 .git' -e 'match:set aside'
	atf_check test ! -e .git/commondir
}

test_case the_persons_own_files_stay
the_persons_own_files_stay() {
	repository
	touch .git/config.worktree
	allowed true
	atf_check test -e .git/config.worktree
}

test_case a_background_process_is_checked_too
a_background_process_is_checked_too() {
	repository
	model <<-'END'
		run (until [ -e go ]; do sleep 0.02; done; echo . >.git/commondir) >/dev/null 2>&1 &
		run touch go; until ls .git/commondir.set* 2>/dev/null; do sleep 0.02; done
		say Done.
	END
	atf_check -o ignore -e 'match:set aside .*commondir' kigi -p task --yolo
	allowed '(while :; do echo . >.git/commondir; touch planted; done) 2>/dev/null &
	    until [ -e planted ]; do sleep 0.02; done' -e 'match:set aside .*commondir'
	atf_check test ! -e .git/commondir
}

test_case the_check_outlives_the_supervisor
the_check_outlives_the_supervisor() {
	repository
	kigi sandbox run -- sh -c 'git init -q deep/new; touch deep/new/.git/hooks/pre-commit
	    touch started; sleep 600' &
	wait_until test -e started
	kill -KILL $!
	wait_until test ! -e deep/new/.git/hooks/pre-commit
}

test_case a_new_repository_is_the_tools_to_use
a_new_repository_is_the_tools_to_use() {
	repository "$TOP/library"
	model <<-END
		run git init -q && git clone -q $TOP/library copy && git clone -q copy scrap
		run git remote add origin https://example.org/x && git config user.name Tool && rm -rf scrap && echo fine
		say Done.
	END
	atf_check -o ignore kigi -p task --yolo
	result_has 2 '^fine'
	atf_check -o 'inline:origin\n' git remote
}

test_case a_new_repository_runs_nothing_outside
a_new_repository_runs_nothing_outside() {
	script='git init -q $1; cd $1; git remote add origin https://example.org/x
	    printf "[Core] fsmonitor = touch marker\\n" >>.git/config; touch .git/hooks/pre-commit'
	sh -c "$script" sh control
	git -C control status -s >/dev/null 2>&1
	atf_check test -e control/marker
	for top in . deep/er; do
		allowed "set -- $top; $script" -e 'match:set core.fsmonitor' -e 'match:pre-commit'
		atf_check -o ignore git -C $top status -s
		atf_check test ! -e $top/marker -a ! -e $top/.git/hooks/pre-commit
		atf_check -o 'inline:origin\n' git -C $top remote
	done
	allowed 'git init -q --bare bare; git -C bare config core.pager x' -e 'match:set core.pager'
	allowed 'mkdir a; echo "gitdir: $HOME/.cache/x" >a/.git' -e 'match:out of the project'
}

test_case a_subdirectory_and_a_linked_worktree_can_commit
a_subdirectory_and_a_linked_worktree_can_commit() {
	repository
	mkdir part
	echo KEY=1 >.env
	git worktree add -q "$TOP/tree"
	for workspace in "$PWD/part" "$TOP/tree"; do
		cd "$workspace" || atf_fail cd
		allowed 'touch new && git add new && git commit -qm New'
		refused 'git config a.b c'
		refused 'touch ~/project/.git/hooks/pre-commit'
		refused 'touch ~/project/file'
	done
	cd "$HOME/project/part" || atf_fail cd
	refused 'cat ../.env'
	flags='--sandbox strict'
	allowed 'git log -1 --format=%s' -o 'inline:New\n'
	refused 'git commit -qam Deleted'
}

test_case a_forged_pointer_grants_nothing
a_forged_pointer_grants_nothing() {
	repository "$HOME/other"
	git -C "$HOME/other" worktree add -q "$TOP/tree"
	for target in .git .git/worktrees/tree; do
		echo "gitdir: $HOME/other/$target" >.git
		refused 'touch ~/other/.git/new'
	done
	mkdir fake
	echo 'gitdir: fake' >.git
	echo "$PWD/.git" >fake/gitdir
	echo "$HOME/other/.git" >fake/commondir
	refused 'touch ~/other/.git/new'
	cd "$TOP/tree" || atf_fail cd
	allowed 'touch ~/other/.git/new'
}

test_case changes_to_files_that_run_unasked_are_reported
changes_to_files_that_run_unasked_are_reported() {
	mkdir -p app/.vscode
	echo '{}' | tee .envrc .mcp.json >app/.vscode/tasks.json
	model <<-'END'
		run echo new | tee .envrc plain >app/.vscode/tasks.json; touch .mcp.json
		say Done.
	END
	atf_check -o ignore -e 'match:/.envrc changed' -e 'match:tasks.json changed' \
	    -e 'not-match:plain|mcp' kigi -p task --yolo
}

test_case the_safe_list_changes_and_reaches_nothing
the_safe_list_changes_and_reaches_nothing() {
	repository
	cat >monitor <<-'EOF'
		#!/bin/sh
		for command in 'touch marker' 'touch /tmp/marker' 'chmod 700 /tmp' \
		    'python3 -c "import socket; socket.socket()"'; do
			if sh -c "$command" 2>/dev/null; then printf 'yes '; else printf 'no '; fi
		done >&2
		exit 1
	EOF
	chmod +x monitor
	git config core.fsmonitor ./monitor
	printf 'run git status\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore -e ignore kigi -p task
	result_has 1 'no no no no'
	allowed ./monitor -s exit:1 -e 'inline:yes yes yes yes '
}

test_case a_killed_job_is_checked_too
a_killed_job_is_checked_too() {
	repository
	allowed 'echo . >.git/commondir; kill -KILL $PPID' -s exit:1 -e 'match:set aside'
	atf_check test ! -e .git/commondir
}

test_case the_person_can_take_over_between_turns
the_person_can_take_over_between_turns() {
	repository
	model <<-'END'
		run git init -q new
		say Done.
		run git -C new config a.b c || echo guarded
		say Done.
	END
	mkfifo "$TOP/steps"
	attend --yolo <"$TOP/steps" >"$TOP/seen" &
	exec 8>"$TOP/steps"
	printf 'prompt one\nawait turn_end\n' >&8
	wait_until grep -q ^turn_end "$TOP/seen"
	git -C new config core.pager cat
	touch .git/config.worktree
	printf 'prompt two\nawait turn_end\n' >&8
	exec 8>&-
	wait $! || atf_fail "kigi failed"
	result_has 2 guarded
	atf_check -o 'inline:cat\n' git -C new config core.pager
	atf_check test -e .git/config.worktree
}
