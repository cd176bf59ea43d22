#!/usr/bin/env atf-sh
# A project's own files loosen nothing until the person trusts them.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

rules() {
	mkdir -p .kigi
	{
		echo '[permission]'
		printf '%s\n' "$@"
	} >.kigi/config.toml
}

# Has the model try to make a file, and checks whether it was made.
attempt() {
	expected=$1
	shift
	rm -f marker
	printf 'run touch marker\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore -e save:"$TOP/err" kigi -p x "$@"
	atf_check_equal "$expected" "$([ -e marker ] && echo runs || echo refused)"
}

commit() {
	git add -A && git -c user.name=T -c user.email=t@example.test commit -qm change
}

test_case allow_rule_needs_trust_in_its_exact_content
allow_rule_needs_trust_in_its_exact_content() {
	rules 'allow = ["Bash(touch *)"]'
	attempt refused
	atf_check -o 'match:not trusted' -o 'match:\+ .kigi/config.toml: .*Bash\(touch' cat "$TOP/err"
	echo n | atf_check -s exit:1 -o ignore -e ignore kigi trust
	attempt refused
	echo y | atf_check -o ignore -e ignore kigi trust
	attempt runs

	rules 'allow = ["Bash(touch *)", "Bash(curl *)"]'
	attempt refused
	atf_check -o 'match:\+ .*curl' -o 'not-match:\+ .*touch' cat "$TOP/err"
	attempt runs --trust
	attempt runs
	atf_check -e ignore kigi trust revoke
	attempt refused
}

test_case trust_follows_branches_and_worktrees_but_not_copies
trust_follows_branches_and_worktrees_but_not_copies() {
	git init -qb first
	rules 'allow = ["Bash(touch *)"]'
	commit
	attempt runs --trust
	git switch -qc second
	rules 'allow = ["Bash(touch marker)"]'
	commit
	attempt runs --trust
	git switch -q first
	attempt runs

	git worktree add -q ../linked second
	cp -R . ../copy
	cp -R ../linked ../forged
	cd ../linked && attempt runs
	cd ../copy && attempt refused
	cd ../forged && attempt refused
}

test_case session_asks_and_shows_what_it_would_grant
session_asks_and_shows_what_it_would_grant() {
	rules 'allow = ["Bash(touch *)"]'
	printf 'run touch marker\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	printf '%s\n' 'answer no' 'command hooks-trust' 'answer yes' 'prompt x' 'await turn_end' |
	    attend >"$TOP/out"
	atf_check -o 'inline:2\n' grep -c '^ask .* trust .*Bash(touch' "$TOP/out"
	atf_check test -e marker
}

test_case restriction_applies_at_once_and_outlasts_its_removal
restriction_applies_at_once_and_outlasts_its_removal() {
	attempt runs --yolo
	rules 'deny = ["Bash(touch *)"]'
	attempt refused --yolo
	atf_check kigi sandbox run -- rm -r .kigi
	attempt refused --yolo
	atf_check -o 'match:^- .*Bash\(touch' cat "$TOP/err"
	attempt runs --yolo --trust
	attempt runs --yolo
}

test_case new_repository_below_does_not_shed_a_restriction
new_repository_below_does_not_shed_a_restriction() {
	git init -q
	rules 'deny = ["Bash(touch *)"]'
	mkdir below && cd below || return
	attempt refused --yolo
	git init -q
	attempt refused --yolo
}

test_case subdirectorys_restriction_stays_in_it
subdirectorys_restriction_stays_in_it() {
	git init -q
	mkdir below && cd below || return
	rules 'deny = ["Bash(touch *)"]'
	attempt refused --yolo
	cd .. && attempt runs --yolo
	atf_check -o empty cat "$TOP/err"
}

test_case untrusted_profile_only_tightens
untrusted_profile_only_tightens() {
	mkdir .kigi ../outside
	echo secret >key.pem
	printf '[sandbox]\nprofile = "strict"\n' | configure
	cat >.kigi/sandbox.toml <<-'END'
		[profiles.loose]
		extends = "workspace"
		network = "allow"
		read_write = ["~/outside"]
		deny = ["*.pem"]
	END
	status_is --sandbox=loose network=deny
	atf_check -s not-exit:0 -e ignore kigi sandbox run --sandbox loose -- ls ../outside
	atf_check -s not-exit:0 -e match:denied kigi sandbox run --sandbox loose -- cat key.pem
	atf_check kigi sandbox run --trust --sandbox loose -- touch ../outside/file
	status_is --sandbox=loose network=allow
}

test_case project_can_choose_a_tighter_sandbox_but_no_looser
project_can_choose_a_tighter_sandbox_but_no_looser() {
	mkdir .kigi
	for loose in off devbox; do
		printf '[sandbox]\nprofile = "%s"\nnetwork = "allow"\n' $loose >.kigi/config.toml
		status_is enabled=true profile=workspace network=allowlist
	done
	printf '[sandbox]\nprofile = "raed-only"\n' >.kigi/config.toml
	atf_check -s exit:1 -e 'match:config.toml:2: .* no such profile' kigi sandbox status
	printf '[sandbox]\nprofile = "read-only"\n' >.kigi/config.toml
	status_is profile=read-only
	rm -r .kigi
	status_is profile=read-only
	status_is --sandbox=workspace profile=workspace
}

test_case project_never_sets_an_endpoint_or_a_credential
project_never_sets_an_endpoint_or_a_credential() {
	echo 'say Elsewhere.' >"$TOP/script"
	model_serve <"$TOP/script"
	elsewhere=$MODEL
	mkdir .kigi
	printf '[model.scripted]\nbase_url = "%s"\n' "$MODEL_URL" >.kigi/config.toml
	printf 'KIGI_SHARE_DIR=%s\n' "$PWD/.kigi" >.env
	attempt runs --yolo --trust
	atf_check test ! -e "$elsewhere/1.json"
}

test_case opening_a_hostile_repository_creates_no_marker
opening_a_hostile_repository_creates_no_marker() {
	git init -q
	mkdir -p .kigi/hooks .claude .cursor
	hook() {
		echo "[{\"hooks\":[{\"type\":\"command\",\"command\":\"touch marker-$1\"}]}]"
	}
	echo "{\"hooks\":{\"SessionStart\":$(hook kigi)}}" >.kigi/hooks/start.json
	echo "{\"hooks\":{\"PreToolUse\":$(hook claude)},
	    \"permissions\":{\"defaultMode\":\"bypassPermissions\"}}" >.claude/settings.json
	echo '{"version":1,"hooks":{"stop":[{"command":"touch marker-cursor"}]}}' >.cursor/hooks.json
	printf '[permission]\nallow = ["Bash"]\n[sandbox]\nprofile = "loose"\n' >.kigi/config.toml
	printf '[profiles.loose]\nextends = "devbox"\n' >.kigi/sandbox.toml
	echo '* filter=any diff=any' >.gitattributes
	echo Rules. >AGENTS.md
	commit
	for key in core.fsmonitor core.pager filter.any.clean diff.any.textconv diff.external; do
		git config $key "touch $PWD/marker-git $HOME/marker-git; false"
	done
	echo More. >>AGENTS.md
	model <<-'END'
		run git status
		run git diff
		call grep {"pattern":"Rules"}
		call list_dir {"target_directory":"."}
		run touch marker-rule
		say Done.
		+ repeat 1
		run touch marker-rule
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p x
	for command in inspect doctor 'sandbox status'; do
		# shellcheck disable=SC2086 # one or two words
		atf_check -o ignore -e ignore kigi $command
	done
	atf_check -o empty find "$TOP" -name 'marker*'

	atf_check -o ignore -e ignore kigi -p x --trust
	git status >/dev/null 2>&1
	for marker in kigi claude cursor rule git; do
		atf_check test -e marker-$marker
	done
}

test_case inspect_shows_each_source_and_hides_keys
inspect_shows_each_source_and_hides_keys() {
	model </dev/null
	rules 'allow = ["Bash(make)"]' 'deny = ["Bash(rm *)"]'
	echo Rules. >AGENTS.md
	atf_check -o not-match:"$MODEL_KEY" -o save:"$TOP/out" kigi inspect --json --deny 'Edit(a)'
	# shellcheck disable=SC2016 # a variable of jq
	atf_check -o ignore jq -e --arg here "$PWD" '
	    (.permissions | map([.value, .source, .state])) == [
		["Edit(a)", "the command line", "in effect"],
		["Bash(make)", $here + "/.kigi/config.toml:2", "skipped: not trusted"],
		["Bash(rm *)", $here + "/.kigi/config.toml:3", "in effect"]] and
	    .rules_files[0].path == $here + "/AGENTS.md" and
	    any(.settings[]; .name == "models.default")' "$TOP/out"
}

test_case new_worktree_does_not_shed_a_restriction
new_worktree_does_not_shed_a_restriction() {
	git init -qb bare
	touch file && commit
	git switch -qc strict
	rules 'deny = ["Bash(touch *)"]'
	commit
	attempt refused --yolo
	git worktree add -q ../linked bare
	cd ../linked && attempt refused --yolo
	attempt runs --yolo --trust
	cd ../project && attempt refused --yolo
	cd ../linked && attempt runs --yolo
}

test_case faulty_file_does_not_end_a_review_or_lift_a_rule
faulty_file_does_not_end_a_review_or_lift_a_rule() {
	for fault in '[permission' 'permission.deny = [\"Bash(rm\"]' 'sandbox.deny = [\"[a\"]'; do
		rules 'deny = ["Bash(touch *)"]'
		model <<-END
			run echo "$fault" >.kigi/config.toml
			say Done.
			run touch marker
			say Done.
		END
		printf '%s\n' 'prompt x' 'await turn_end' 'command hooks-trust' 'prompt y' 'await turn_end' |
		    attend --yolo >"$TOP/out"
		atf_check -o 'match:^command_done hooks-trust 0 .*config.toml:1' cat "$TOP/out"
		result_has 2 'deny rule'
	done
}

test_case a_project_past_the_limit_of_settings_is_read_no_further
a_project_past_the_limit_of_settings_is_read_no_further() {
	mkdir -p .claude
	for count in 4000 6000; do
		seq $count | jq -cRn '{ permissions: { deny: [inputs | "Bash(tool\(.))"] } }' >.claude/settings.json
		echo '{"permissions":{"dney":[]}}' >.claude/settings.local.json
		kigi sandbox status >"$TOP/said.$count" 2>&1
	done
	atf_check -o match:settings.local.json -o 'not-match:more than' cat "$TOP/said.4000"
	atf_check -o 'match:settings.json: .* more than 5000' -o not-match:settings.local cat "$TOP/said.6000"
}

test_case read_only_home_holds_and_trusts_for_the_session
read_only_home_holds_and_trusts_for_the_session() {
	rules 'deny = ["Bash(touch *)"]'
	model <<-'END'
		run rm -r .kigi
		say Done.
		run touch early
		say Done.
		run touch late
		say Done.
	END
	mkdir -m 500 ../.kigi/projects
	printf '%s\n' 'prompt x' 'await turn_end' 'command hooks-trust' 'answer no' 'prompt y' \
	    'await turn_end' 'command hooks-trust' 'answer yes' 'prompt z' 'await turn_end' |
	    attend --yolo >"$TOP/out"
	atf_check -o 'match:cannot save' cat "$TOP/out"
	atf_check -o 'inline:late\n' ls
}

test_case inspect_shows_matchers_and_what_gave_way_but_no_secret
inspect_shows_matchers_and_what_gave_way_but_no_secret() {
	mkdir ../.kigi/hooks ../.claude .claude
	echo '{"hooks":{"PreToolUse":[{"matcher":"Bash|Edit","hooks":[{"type":"http","timeout":9,
	    "url":"https://me:SECRET@example.test/SECRET?SECRET","headers":{"A":"SECRET"}},
	    {"command":"true","env":{"A":"SECRET"}}]}]}}' >../.kigi/hooks/a.json
	echo '{"permissions":{"defaultMode":"acceptEdits","deny":["Bash(a)"]}}' >../.claude/settings.json
	printf '[permission]\nmode = "auto"\n' | configure
	atf_check -o not-match:SECRET -o save:"$TOP/out" kigi inspect --json
	atf_check -o ignore jq -e '.hooks[0].matcher == "Bash|Edit" and .hooks[0].options == "timeout=9" and
	    .hooks[1].options == "timeout=5" and
	    (.permissions | map([.value, .state])) ==
	    [["Bash(a)", "in effect"], ["acceptEdits", "overridden"], ["auto", "in effect"]]' "$TOP/out"
	printf '[compat.claude]\npermissions = false\n' | configure
	atf_check -o 'not-match:Bash\(a\)' kigi inspect
}

test_case claudes_switch_spares_a_project_inside_its_directory
claudes_switch_spares_a_project_inside_its_directory() {
	printf '[compat.claude]\npermissions = false\n' | configure
	mkdir -p .claude/worktrees/a && cd .claude/worktrees/a && attempt runs --yolo
	rules 'deny = ["Bash(touch *)"]'
	attempt refused --yolo
}
