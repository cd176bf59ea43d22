#!/usr/bin/env atf-sh
# .env, variables and .envrc are offered once, and one exact command can run outside.
# shellcheck disable=SC2016 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

# Runs an always-approve session whose front end takes the given steps.
session() {
	printf '%s\n' "$@" | attend --yolo >"$TOP/out"
}

asked() {
	atf_check_equal "$1" "$(grep -c '^ask ' "$TOP/out")"
}

test_case env_files_and_variables_are_offered_once
env_files_and_variables_are_offered_once() {
	repository
	echo A=local >.env
	echo A=live >.env.production
	printf '%s=\n' DATABASE_URL DEPLOY_TOKEN OPENAI_API_KEY UNSET PATH >.env.example
	export DATABASE_URL=dummy-url DEPLOY_TOKEN=dummy-token OPENAI_API_KEY=dummy-key UNNAMED=dummy
	show='cat .env .env.production 2>/dev/null; env | grep dummy; true'
	allowed "$show"
	printf 'run %s\nsay Done.\n' "$show" >"$TOP/script"
	model <"$TOP/script"
	session 'answer yes' 'answer yes' 'answer no' 'answer no' 'prompt x' 'await turn_end'
	asked 4
	atf_check -o 'match:file .env\|' -o 'match:variable DATABASE_URL' -o 'not-match:OPENAI' \
	    -x "grep '^ask' $TOP/out"
	result_has 1 A=local
	result_has 1 dummy-url
	result_lacks 1 'live|dummy-token|dummy-key'
	session 'say started'
	asked 0
	git worktree add -q "$TOP/tree"
	cp .env "$TOP/tree"
	mkdir "$TOP/other"
	cp .env "$TOP/other"
	(cd "$TOP/tree" && allowed "$show" -o 'inline:A=local\nDATABASE_URL=dummy-url\n') || exit
	(cd "$TOP/other" && allowed "$show") || exit
	atf_check -o ignore -e ignore kigi trust revoke
	allowed "$show"
	printf '[sandbox]\npass_env = ["UNNAMED", "OPENAI_*"]\n' | configure
	allowed "$show" -o 'inline:UNNAMED=dummy\n'
}

test_case a_trusted_envrc_runs_in_the_cell
a_trusted_envrc_runs_in_the_cell() {
	mkdir bin
	printf '#!/bin/sh\necho "$GREETING from $PWD"\n' >bin/greet
	chmod +x bin/greet
	printf 'export GREETING="it'\''s me"\r\nPATH_add bin\r\ntouch ~/escaped 2>&-\r\ncd /\r\n' >.envrc
	refused greet
	printf 'run greet\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	session 'answer yes' 'prompt x' 'await turn_end'
	atf_check -o 'match:^ask .*PATH_add bin' cat "$TOP/out"
	result_has 1 "^it's me from $PWD"
	allowed greet -o "inline:it's me from $PWD\n"
	atf_check test ! -e "$HOME/escaped"
	flags='--sandbox off'
	refused greet
	flags=
	cp .envrc "$TOP/approved"
	echo 'export MORE=1' >>.envrc
	refused greet
	session 'answer no'
	asked 1
	cp "$TOP/approved" .envrc
	printf '[session]\nload_envrc = false\n' | configure
	refused greet
}

outside() {
	printf 'call request_access {"command":"%s","reason":"needs the host"}\n' "$@"
}

test_case only_a_person_lets_a_command_out
only_a_person_lets_a_command_out() {
	{
		outside 'touch ~/unattended'
		echo 'say Done.'
		outside 'touch ~/refused' 'echo ran | tee ~/once' 'echo ran | tee ~/once'
		printf 'run touch ~/after\nsay Done.\n'
	} >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore -e 'match:nobody is here' kigi -p x --yolo
	session 'prompt x' 'answer no use make' 'answer once' 'answer no' 'await turn_end'
	result_has 2 'use make'
	result_has 3 '^ran'
	result_has 4 Refused
	atf_check -o 'inline:once\nproject\n' ls "$HOME"
	atf_check -o 'match:^ask .*outside the sandbox.*access\? touch ~/refused' cat "$TOP/out"
	atf_check -o 'match:outside.*tee ~/once' kigi sandbox log
}

test_case a_remembered_command_is_exact_and_for_one_project
a_remembered_command_is_exact_and_for_one_project() {
	for extra in '' '' ' again' '' ''; do
		outside "echo ran$extra >>~/log"
		echo 'say Done.'
	done >"$TOP/script"
	model <"$TOP/script"
	session 'prompt x' 'answer always' 'await turn_end'
	atf_check -o ignore kigi -p remembered
	atf_check -o ignore -e 'match:nobody is here' kigi -p longer --yolo
	atf_check -o ignore -e 'match:nobody is here' kigi -p narrow --yolo --sandbox read-only
	mkdir ../other
	atf_check -o ignore -e 'match:nobody is here' kigi -p elsewhere --yolo --cwd ../other
	atf_check -o 'inline:ran\nran\n' cat "$HOME/log"
}

test_case outside_there_is_no_key_and_no_planted_program
outside_there_is_no_key_and_no_planted_program() {
	mkdir bin
	printf '#!/bin/sh\necho planted\n' >bin/printenv
	chmod +x bin/printenv
	export PATH="$PWD/bin:bin:$PATH" OPENAI_API_KEY=dummy-key DOCKER_CONTEXT=dummy-context
	{ outside printenv && echo 'say Done.'; } >"$TOP/script"
	model <"$TOP/script"
	session 'prompt x' 'answer once' 'await turn_end'
	result_has 1 dummy-context
	result_lacks 1 'planted|dummy-key'
}

test_case rules_and_requirements_forbid_outside_commands
rules_and_requirements_forbid_outside_commands() {
	{ outside 'mkdir ~/made' && echo 'say Done.'; } >"$TOP/one"
	for _ in 1 2 3 4 5 6; do cat "$TOP/one"; done >"$TOP/script"
	model <"$TOP/script"
	session 'prompt x' 'answer always' 'await turn_end'
	atf_check rmdir "$HOME/made"
	atf_check -o ignore -e 'match:rules forbid' kigi -p x --deny 'Bash(mkdir *)'
	atf_check -o ignore -e 'match:plan mode' kigi -p x --permission-mode plan
	prepare_etc
	for requirement in 'allow_outside = false' 'required = true'; do
		printf '[sandbox]\n%s\n' "$requirement" >"$TOP/etc-kigi/requirements.toml"
		atf_check -o ignore -e 'match:administrator forbids' with_etc kigi -p x
	done
	atf_check test ! -e "$HOME/made"
	echo 'allow_outside = true' >>"$TOP/etc-kigi/requirements.toml"
	atf_check -o ignore with_etc kigi -p x
	atf_check rmdir "$HOME/made"
}

test_case a_failure_of_docker_is_explained
a_failure_of_docker_is_explained() {
	model <<-'END'
		run echo Cannot connect to the Docker daemon at unix:///var/run/docker.sock; false
		run echo /var/run/docker.sock
		say Done.
	END
	atf_check -o ignore -e 'match:controls the whole machine' kigi -p x --yolo
	result_has 1 'request_access'
	result_lacks 2 'request_access'
}
