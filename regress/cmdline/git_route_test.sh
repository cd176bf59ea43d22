#!/usr/bin/env atf-sh
# What git may record from inside a cell, and how hooks get installed.
# shellcheck disable=SC2016 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

with_remote() {
	repository
	git init -q --bare "$HOME/remote"
	git remote add origin "$HOME/remote"
	echo 'read_write = ["~/remote"]' | profile
	flags='--sandbox custom'
}

test_case upstreams_are_recorded
upstreams_are_recorded() {
	with_remote
	echo '# my note' >>.git/config
	allowed 'set -e; git push -qu origin main; git switch -qc topic origin/main
	    git branch -m renamed; git branch -q --track scrap; git branch -qd scrap
	    git rev-parse --abbrev-ref @{u}' -o 'inline:origin/main\n'
	atf_check -o 'inline:origin/main\norigin/main\n' git rev-parse --abbrev-ref 'main@{u}' 'renamed@{u}'
	atf_check -o 'match:^# my note' -o 'not-match:topic|scrap' cat .git/config
	atf_check test ! -e .git/config.lock
}

test_case upstreams_are_recorded_from_a_subdirectory_and_a_worktree
upstreams_are_recorded_from_a_subdirectory_and_a_worktree() {
	with_remote
	mkdir part
	git worktree add -q "$TOP/tree"
	for workspace in "$PWD/part" "$TOP/tree"; do
		cd "$workspace" || atf_fail cd
		allowed 'git push -qu origin HEAD'
		atf_check -o match:^origin/ git rev-parse --abbrev-ref '@{u}'
	done
}

test_case other_settings_are_refused_whole
other_settings_are_refused_whole() {
	with_remote
	git config core.pager cat
	cp .git/config "$TOP/before"
	for setting in 'core.fsmonitor x' 'remote.origin.url https://example.org/' '--unset core.pager' \
	    'branch.main.remote https://example.org/' 'submodule.a.update !x' 'core.hooksPath x' \
	    'filter.lfs.clean x' 'include.path x'; do
		refused "git config $setting"
	done
	rename='python3 -c "import os; p = os.getcwd() + \"/.git/config\"; os.rename(p + \".lock\", p)"'
	refused "(cat .git/config; echo '[user] name = A'; echo '[core] editor = x') >.git/config.lock; $rename"
	atf_check cmp .git/config "$TOP/before"
	allowed "(cat .git/config; echo '[user] name = A') >.git/config.lock; $rename"
	atf_check -o 'inline:A\n' git config user.name
}

test_case a_rule_closes_the_route
a_rule_closes_the_route() {
	repository
	allowed 'git config user.name A'
	for flags in '--deny Edit(.git/config)' '--sandbox read-only'; do
		refused 'git config user.name B'
	done
	flags=
	printf '[sandbox]\ngit_settings = false\n' | configure
	refused 'git config user.name B'
}

test_case a_change_that_was_cut_off_is_undone
a_change_that_was_cut_off_is_undone() {
	repository
	allowed 'git config user.name Before'
	cp .git/config "$TOP/old"
	sed s/Before/Hereby/ .git/config >"$TOP/new"
	record=$HOME/.kigi/run/undo/$(printf %s "$PWD/.git/config" | sha256sum | cut -c -64)
	echo "1 $(wc -c <"$TOP/old") $(wc -c <"$TOP/new")" | cat - "$TOP/old" "$TOP/new" >"$record"
	sed -i s/Before/Herore/ .git/config
	allowed 'git config user.name' -o 'inline:Before\n' -e 'match:undid a change to .*/config'
	atf_check test ! -e "$record"
	refused_only_inside "touch $record"
}

test_case a_full_disk_leaves_the_configuration_whole
a_full_disk_leaves_the_configuration_whole() {
	# There is room for git's copy, and not for the original to grow as well.
	atf_check -o 'inline:refused\nLong\n' -e ignore unshare -Urm sh -ec '
	    mount -t tmpfs -o size=256k small "$PWD"
	    cd "$PWD"; git init -q --template=; cp .git/config ~/before
	    fallocate -l $(($(stat -fc "%a * %S - 5 * %S" .))) filler
	    name=$(printf "Long%$((4 * $(stat -fc %S .)))s" end)
	    kigi sandbox run -- git config user.name "$name" || echo refused
	    cmp .git/config ~/before
	    rm filler
	    kigi sandbox run -- git config user.name "$name"
	    git config user.name | cut -c -4'
}

test_case a_read_only_home_still_records_settings
a_read_only_home_still_records_settings() {
	repository
	chmod 555 "$HOME/.kigi"
	allowed 'git config user.name A' -e ignore
	atf_check -o 'inline:A\n' git config user.name
}

test_case submodules_are_fetched_and_updated
submodules_are_fetched_and_updated() {
	repository "$HOME/library"
	repository "$HOME/upstream"
	git='git -c protocol.file.allow=always'
	$git -C ../upstream submodule -q add ../library module
	git -C ../upstream commit -qm Module
	git clone -q ../upstream .
	allowed "$git submodule -q update --init && cat module/file" -o 'inline:one\n'
	allowed "set -e; $git submodule -q update; git -C module switch -q main
	    git -C module commit -qm More --allow-empty; git commit -qam Bump; git status -s"
	atf_check -o 'match:^ .* module' git submodule status
}

test_case the_project_holds_nothing_of_kigis
the_project_holds_nothing_of_kigis() {
	repository
	echo KEY=1 >.env
	find . | sort >"$TOP/before"
	allowed 'find . | sort' -o file:"$TOP/before"
	atf_check -o file:"$TOP/before" -x 'find . | sort'
	allowed 'git add -A && git status -s'
}

test_case a_checkout_changes_tracked_agent_files
a_checkout_changes_tracked_agent_files() {
	repository
	git switch -qc topic
	mkdir .kigi .claude
	echo '# settings' >.kigi/config.toml
	echo '{}' >.claude/settings.json
	git add -A
	git commit -qm Settings
	allowed 'git switch -q main && test ! -e .kigi && git switch -q topic && git status -s'
}

test_case a_server_can_rename_as_it_is_stopped
a_server_can_rename_as_it_is_stopped() {
	cat >server.py <<-'EOF'
		import os, signal
		signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
		open("draft", "w").close()
		signal.sigwait([signal.SIGTERM])
		os.rename("draft", "saved")
	EOF
	# The grace period is short, so a busy machine may take several tries.
	wait_until eval 'boxed "rm -f draft; python3 server.py & until [ -e draft ]; do sleep 0.02; done"
	    test -e saved'
}

test_case hooks_are_installed_after_one_review
hooks_are_installed_after_one_review() {
	repository
	install='run cd .git/hooks; echo "echo checked >&2" | tee pre-commit >pre-push; chmod +x pre-commit'
	model <<-END
		$install
		say Done.
		run ls .git/hooks/pre-commit
		$install
		say Done.
		run git commit -qm Next --allow-empty
		say Done.
	END
	attend --yolo >"$TOP/out" <<-'EOF'
		prompt one
		await turn_end
		answer no
		prompt two
		await turn_end
		answer yes
		prompt three
		await turn_end
	EOF
	result_has 1 'await the person'
	result_has 2 'No such file'
	result_has 4 '^checked'
	atf_check -o 'inline:2\n' grep -c '^ask .* hooks .*pre-commit: executable.*+echo checked.*pre-push' "$TOP/out"
	atf_check -e 'inline:checked\n' git commit -qm Outside --allow-empty
}

test_case what_was_reviewed_is_what_is_installed
what_was_reviewed_is_what_is_installed() {
	repository
	model <<-'END'
		run echo reviewed >.git/hooks/pre-commit
		run echo swapped >.git/hooks/pre-commit
		say Done.
		run cat .git/hooks/pre-commit; ln -s ../../file .git/hooks/pre-push
		say Done.
	END
	printf '%s\n' 'prompt x' 'await turn_end' 'answer yes' 'prompt y' 'await turn_end' |
	    attend --yolo >"$TOP/out"
	result_has 3 '^reviewed'
	result_has 3 'not installed: .*no links'
	atf_check -o 'inline:reviewed\n' cat .git/hooks/pre-commit
	atf_check test ! -L .git/hooks/pre-push
}

test_case a_new_hooks_path_is_reviewed_with_its_files
a_new_hooks_path_is_reviewed_with_its_files() {
	repository
	model <<-'END'
		run git config core.hooksPath githooks && mkdir githooks && echo first >githooks/pre-commit
		run echo swapped >githooks/pre-commit
		say Done.
		run git config core.hooksPath ours && mkdir ours && echo first >ours/pre-commit
		say Done.
		run echo unreviewed >ours/pre-commit
		say Done.
	END
	printf '%s\n' 'prompt x' 'await turn_end' 'answer yes' 'prompt y' 'await turn_end' \
	    'answer yes' 'prompt z' 'await turn_end' | attend --yolo >"$TOP/out"
	atf_check -o 'match:githooks were not installed: they changed' \
	    -o 'match:^ask .*ours, which becomes core.hooksPath.*\+first' cat "$TOP/out"
	atf_check -o 'inline:ours\n' git config --get-all core.hooksPath
	atf_check -o 'inline:first\n' cat ours/pre-commit
}

test_case tracked_hooks_do_not_look_changed
tracked_hooks_do_not_look_changed() {
	repository
	mkdir githooks
	echo true >githooks/pre-push
	git config core.hooksPath githooks
	for name in README update.sample; do
		touch githooks/$name
		git add -A
		git commit -qm Hooks
		model <<-'END'
			run touch new; git add -A; git status -s; git rm -qf new
			say Done.
		END
		printf '%s\n' 'prompt x' 'await turn_end' | attend --yolo >"$TOP/out"
		result_has 1 '^A  new'
		result_lacks 1 githooks
	done
}
