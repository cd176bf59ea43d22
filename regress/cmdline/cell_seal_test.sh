#!/usr/bin/env atf-sh
# Nothing in a cell can change or read what a later launch obeys.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

test_case keys_and_records_are_unreadable
keys_and_records_are_unreadable() {
	echo 'say Done.' | { model; }
	atf_check -o ignore kigi -p task
	for flags in '--sandbox workspace' '--sandbox devbox'; do
		for path in config.toml sessions/sandbox-events.jsonl 'sessions/*/*/*.jsonl'; do
			refused_only_inside "cat ~/.kigi/$path"
		done
		refused 'echo >>~/.kigi/sessions/sandbox-events.jsonl'
	done
}

test_case a_kigi_home_in_the_workspace_is_sealed
a_kigi_home_in_the_workspace_is_sealed() {
	export KIGI_SHARE_DIR="$PWD/state/kigi"
	mkdir -p "$KIGI_SHARE_DIR"
	echo '# key' >"$KIGI_SHARE_DIR/config.toml"
	allowed 'touch state/new && mv state/new new'
	for command in 'cat state/kigi/config.toml' 'touch state/kigi/sandbox.toml' \
	    'mkdir state/kigi/hooks' 'mv state/kigi state/moved' 'mv state moved' 'rm -r state'; do
		refused "$command"
	done
	atf_check -o 'inline:# key\n' cat "$KIGI_SHARE_DIR/config.toml"
}

test_case the_preference_cannot_be_created_under_a_grant
the_preference_cannot_be_created_under_a_grant() {
	export XDG_STATE_HOME="$TOP/state"
	mkdir "$TOP/state"
	flags="--add-dir $TOP/state"
	allowed "mkdir $TOP/state/other"
	refused_only_inside "cd $TOP/state; mkdir -p kigi-sandbox-preference &&
	    touch kigi-sandbox-preference/new.json"
}

test_case sources_linked_into_the_workspace_are_sealed
sources_linked_into_the_workspace_are_sealed() {
	mkdir -p files/kigi files/claude
	echo '# key' >files/kigi/config.toml
	touch files/kigi/sandbox.toml
	ln -s files current
	ln -s "$PWD/current/kigi/config.toml" "$PWD/current/kigi/sandbox.toml" "$HOME/.kigi"
	ln -s "$PWD/current/claude" "$HOME/.claude"
	allowed 'cat files/kigi/sandbox.toml && touch files/kigi/other'
	for command in 'cat files/kigi/config.toml' 'echo >files/kigi/sandbox.toml' \
	    'rm files/kigi/sandbox.toml' 'touch files/claude/settings.json' 'ln -sfn /tmp current' \
	    'rm current' 'mv files moved' 'mv files/kigi files/moved'; do
		refused "$command"
	done
}

test_case a_source_that_a_tool_could_create_stops_the_launch
a_source_that_a_tool_could_create_stops_the_launch() {
	ln -s "$PWD/claude" "$HOME/.claude"
	launch_stops "cannot keep sandboxed commands from creating $PWD/claude.*create it"
	mkdir claude
	allowed true
}

test_case a_grant_that_leads_into_the_kigi_home_stops_the_launch
a_grant_that_leads_into_the_kigi_home_stops_the_launch() {
	mkdir -p "$HOME/.kigi/hooks" "$HOME/.kigi/sessions" "$HOME/.kigi/worktrees/one"
	flags="--add-dir $HOME/link"
	for target in .kigi .kigi/hooks .kigi/sessions; do
		ln -sfn "$target" "$HOME/link"
		launch_stops 'kigi home'
	done
	ln -sfn .kigi/worktrees/one "$HOME/link"
	allowed 'touch ~/link/new && ls ~/.kigi' -o 'inline:skills\nworktrees\n'
	refused 'mkdir ~/.kigi/worktrees/two'
}

test_case an_installation_in_the_workspace_is_sealed
an_installation_in_the_workspace_is_sealed() {
	mkdir out
	cp -R "$KIGI_BUILD/bin" "$KIGI_BUILD/libexec" out
	PATH=$PWD/out/bin:$PATH
	allowed 'touch out/object'
	for command in 'rm out/bin/kigi' 'cp /bin/true out/libexec/kigi/kigi-worker' \
	    'mv out/libexec out/moved' 'mv out moved'; do
		refused "$command"
	done
}

test_case keys_are_in_no_environment_or_process
keys_are_in_no_environment_or_process() {
	model <<-'END'
		run env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\0' '\n'
		run ls /proc/1/fd/ /proc/$PPID/fd/ /proc/$PPID/root/; ls /proc/self/fd | xargs
		say Done.
	END
	atf_check -o ignore -e ignore env OPENAI_API_KEY=dummy-other-key CC=passed kigi -p task --yolo
	result_has 1 CC=passed
	result_lacks 1 'dummy-(other|model)-key'
	result_has 2 '^0 1 2 3$'
	atf_check -o 'inline:3\n' grep -c "^ls: .*Permission denied" "$MODEL/result.2"
}

test_case a_tracked_kigi_home_is_not_committed_as_deleted
a_tracked_kigi_home_is_not_committed_as_deleted() {
	mv "$HOME/.kigi" kigi
	ln -s project/kigi "$HOME/.kigi"
	touch kigi/config.toml
	repository
	git add kigi
	git commit -qm Settings
	allowed 'touch new; git add -A; git commit -qm New' -e ignore
	atf_check -o 'inline:file\nkigi/config.toml\nnew\n' git ls-files
}

test_case only_hooks_see_a_linked_hooks_directory
only_hooks_see_a_linked_hooks_directory() {
	mkdir -p "$HOME/dotfiles/hooks"
	ln -s ../dotfiles/hooks "$HOME/.kigi/hooks"
	echo 'ls ~/.kigi >seen; touch ~/.kigi/hooks/new 2>/dev/null || echo sealed >>seen' \
	    >"$HOME/.kigi/hooks/script"
	echo '{"hooks": {"SessionStart": [{"hooks": [{"type": "command",
	    "command": "sh ~/.kigi/hooks/script"}]}]}}' >"$HOME/.kigi/hooks/start.json"
	printf 'say Done.\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	for base in workspace devbox; do
		flags="--sandbox $base"
		refused 'cat ~/.kigi/hooks/script'
		atf_check -o ignore -e ignore kigi -p task --sandbox $base
		atf_check -o match:^hooks -o match:sealed -o not-match:config cat seen
		rm seen
	done
}
