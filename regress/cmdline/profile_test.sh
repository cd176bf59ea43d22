#!/usr/bin/env atf-sh
# Which sandbox a session gets: profiles, precedence and the administrator's floor.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

profiles() {
	cat >"$HOME/.kigi/sandbox.toml"
}

can() {
	atf_check -o ignore -e ignore kigi sandbox run "$@"
}

cannot() {
	atf_check -s not-exit:0 -o ignore -e 'match:denied|Read-only|No such' kigi sandbox run "$@"
}

require() {
	prepare_etc
	cat >"$TOP/etc-kigi/requirements.toml"
	status_prefix=with_etc
}

test_case each_rule_of_precedence_beats_the_next
each_rule_of_precedence_beats_the_next() {
	require </dev/null
	status_is enabled=true profile=workspace network=allowlist tier=full source=default
	printf '[sandbox]\nprofile = "devbox"\n' >"$TOP/etc-kigi/managed_config.toml"
	status_is profile=devbox network=allow source=managed
	printf '[sandbox]\nprofile = "strict"\n' | configure
	status_is profile=strict network=deny source=config
	atf_check -e ignore kigi sandbox on read-only
	status_is profile=read-only source=preference
	export KIGI_SANDBOX=workspace
	status_is profile=workspace source=environment
	status_is --sandbox=off enabled=false profile=off tier=none source=flag
}

test_case custom_profile_adds_to_its_base
custom_profile_adds_to_its_base() {
	mkdir "$HOME/shown" "$HOME/scratch" keys
	echo data >"$HOME/shown/file"
	echo secret >keys/a.pem
	profiles <<-'END'
		[profiles.mine]
		extends = "strict"
		read_only = ["~/shown"]
		read_write = ["~/scratch"]
		deny = ["**/*.pem"]
		[profiles.offline]
		restrict_network = true
	END
	cannot --sandbox strict -- cat "$HOME/shown/file"
	can --sandbox mine -- cat "$HOME/shown/file"
	cannot --sandbox mine -- touch "$HOME/shown/new"
	can --sandbox mine -- touch "$HOME/scratch/new"
	atf_check test -e "$HOME/scratch/new"
	can --sandbox strict -- cat keys/a.pem
	cannot --sandbox mine -- cat keys/a.pem
	status_is --sandbox=offline network=deny
}

test_case faulty_policy_stops_the_launch
faulty_policy_stops_the_launch() {
	refused() {
		atf_check -s exit:1 -e "match:$1" kigi sandbox run --sandbox "${2:-p}" -- touch ran
	}
	refused 'unknown sandbox profile "p"'
	printf '[profiles.p]\ndeny = ["*.{pem,key}"]\n' | profiles
	refused 'sandbox.toml:2'
	printf '[profiles.p]\nallowed_hosts = ["exa mple.com"]\n' | profiles
	refused 'sandbox.toml:2'
	printf '[profiles.strict]\nread_write = ["/"]\n' | profiles
	refused 'sandbox.toml:.*strict' strict
	printf '[profiles.p]\nread_wirte = ["/x"]\n' | profiles
	refused 'did you mean "read_write"'
	for grant in .kigi .kigi/hooks .kigi/sessions .kigi/logs/../config.toml \
	    .local/state/kigi-sandbox-preference; do
		printf '[profiles.p]\nread_write = ["~/%s"]\n' $grant | profiles
		refused 'sandbox.toml:2: .* cannot be granted'
	done
	atf_check test ! -e ran
	mkdir "$HOME/.kigi/tasks"
	printf '[profiles.p]\nread_write = ["~/.kigi/tasks"]\n' | profiles
	can --sandbox p -- touch ran "$HOME/.kigi/tasks/note"
}

test_case users_profile_beats_the_projects
users_profile_beats_the_projects() {
	mkdir .kigi "$HOME/outside"
	printf '[profiles.p]\nextends = "read-only"\n' | profiles
	cp "$HOME/.kigi/sandbox.toml" .kigi
	atf_check -o ignore -e not-match:differently kigi sandbox run --trust --sandbox p -- true
	printf '[profiles.p]\nread_write = ["~/outside"]\n' >.kigi/sandbox.toml
	atf_check -s not-exit:0 -e match:differently \
	    kigi sandbox run --trust --sandbox p -- touch "$HOME/outside/file"
	rm "$HOME/.kigi/sandbox.toml"
	can --sandbox p -- touch "$HOME/outside/file"
}

test_case home_as_workspace_needs_a_deliberate_choice
home_as_workspace_needs_a_deliberate_choice() {
	ln -s "$HOME" "$TOP/alias"
	for place in "$HOME" "$TOP/alias" "$TOP" /; do
		atf_check -s exit:1 -e match:--allow-home kigi sandbox run --cwd "$place" -- true
	done
	can --cwd "$HOME" --allow-home -- touch project/file
}

test_case add_dir_makes_a_directory_writable
add_dir_makes_a_directory_writable() {
	mkdir "$HOME/other"
	cannot -- touch ../other/file
	can --add-dir ../other -- touch ../other/file
	atf_check test -e "$HOME/other/file"
	atf_check -s exit:1 -e 'match:missing.*No such file' kigi sandbox run --add-dir missing -- true
	atf_check -s exit:1 -e 'match:cannot be granted' kigi sandbox run --add-dir "$HOME/.kigi" -- true
	atf_check -s exit:1 -e 'match:writes nothing' \
	    kigi sandbox run --sandbox read-only --add-dir ../other -- true
}

test_case off_with_a_network_restriction_is_an_error
off_with_a_network_restriction_is_an_error() {
	atf_check -s exit:1 -e 'match:needs the sandbox' kigi sandbox run --sandbox off --network deny -- true
	printf '[sandbox]\nnetwork = "allowlist"\n' | configure
	atf_check -s exit:1 -e 'match:needs the sandbox' kigi sandbox run --sandbox off -- true
	atf_check -s exit:1 -e 'match:needs the sandbox' kigi sandbox off
	can --sandbox off --network allow -- true
}

test_case resumed_session_keeps_its_snapshot
resumed_session_keeps_its_snapshot() {
	model <<-'END'
		say Noted.
		run touch file
		say Done.
	END
	atf_check -o ignore kigi -p x --sandbox read-only
	atf_check -s exit:1 -e 'match:keeps its sandbox "read-only"' kigi -p x -c --sandbox workspace
	atf_check -e ignore kigi sandbox off
	atf_check -o ignore -e ignore kigi -p x -c --yolo
	atf_check test ! -e file
	echo '{' >"$(echo "$HOME"/.kigi/sessions/*/*/sandbox.json)"
	atf_check -s exit:1 -e 'match:cannot resume' kigi -p x -c
}

test_case required_sandbox_cannot_be_turned_off
required_sandbox_cannot_be_turned_off() {
	echo 'say Noted.' >"$TOP/script"
	model <"$TOP/script"
	atf_check -e ignore kigi sandbox off
	atf_check -o ignore -e ignore kigi -p x
	status_is enabled=false
	printf '[sandbox]\nrequired = true\n' >"$TOP/requirements"
	require <"$TOP/requirements"
	status_is enabled=true profile=workspace source=requirements
	for way in 'kigi sandbox status --sandbox off' 'env KIGI_SANDBOX=off kigi sandbox status' \
	    'kigi sandbox off' 'kigi -p x -c'; do
		# shellcheck disable=SC2086 # a command line
		atf_check -s exit:1 -e 'match:requires the sandbox' with_etc $way
	done
	attend </dev/null >/dev/null
	echo 'command sandbox off' | with_etc "$TOP/install/bin/kigi" >"$TOP/out"
	atf_check -o 'match:command_done sandbox 0 .*requires the sandbox' -o not-match:enabled=false cat "$TOP/out"
}

test_case requirements_limit_profiles_network_and_paths
requirements_limit_profiles_network_and_paths() {
	echo secret >payroll.csv
	require <<-'END'
		[sandbox]
		allowed_profiles = ["strict", "devbox"]
		max_network = "allowlist"
		allowed_hosts = ["*.corp.test"]
		deny = ["**/*.csv"]
	END
	status_is profile=strict source=requirements
	status_is --sandbox=devbox network=allowlist
	atf_check -s exit:1 -e 'match:it allows: strict, devbox' with_etc kigi sandbox status --sandbox workspace
	atf_check -s exit:1 -e 'match:no network mode wider' with_etc kigi sandbox status --network allow
	can -- cat payroll.csv
	atf_check -s exit:1 -e match:denied with_etc kigi sandbox run --sandbox devbox -- cat payroll.csv
	atf_check -o 'match:"connect":true' with_etc kigi sandbox explain git.corp.test --json \
	    --sandbox devbox --allow-host git.corp.test
	atf_check -o 'match:administrator does not allow' with_etc kigi sandbox explain other.test \
	    --sandbox devbox --allow-host other.test
}

test_case requirements_that_others_could_write_stop_the_launch
requirements_that_others_could_write_stop_the_launch() {
	require </dev/null
	atf_check with_etc kigi sandbox run -- true
	chmod 666 "$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e 'match:owned by root' with_etc kigi sandbox run -- true
}

test_case a_required_denial_covers_added_directories
a_required_denial_covers_added_directories() {
	mkdir ../other
	echo secret | tee ../other/payroll.csv >../other/notes
	printf '[sandbox]\ndeny = ["**/*.csv"]\n' >"$TOP/requirements"
	require <"$TOP/requirements"
	atf_check -o ignore with_etc kigi sandbox run --add-dir ../other -- cat ../other/notes
	atf_check -s exit:1 -e match:denied \
	    with_etc kigi sandbox run --add-dir ../other -- cat ../other/payroll.csv
}

test_case a_forbidden_profile_never_gives_way_to_off
a_forbidden_profile_never_gives_way_to_off() {
	printf '[sandbox]\nprofile = "off"\n' | configure
	printf '[sandbox]\nallowed_profiles = ["off", "workspace"]\n' >"$TOP/requirements"
	require <"$TOP/requirements"
	status_is enabled=false
	atf_check -e ignore kigi sandbox on strict
	status_is profile=workspace source=requirements
}

test_case a_remembered_profile_that_is_gone_names_the_way_out
a_remembered_profile_that_is_gone_names_the_way_out() {
	printf '[profiles.p]\nextends = "strict"\n' | profiles
	atf_check -e ignore kigi sandbox on p
	profiles </dev/null
	atf_check -s exit:1 -e 'match:unknown .*"p".*kigi sandbox reset' kigi sandbox run -- true
	atf_check -e ignore kigi sandbox reset
	can -- true
}
