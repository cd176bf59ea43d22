#!/usr/bin/env atf-sh
# How subcommands print and ask.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"

trusted() {
	kigi inspect --json 2>/dev/null | jq .trusted
}

test_case help_and_version_need_no_working_configuration
help_and_version_need_no_working_configuration() {
	echo '[broken' | configure
	atf_check -o 'match:^kigi [0-9]+\.[0-9]+\.[0-9]+$' kigi --version
	atf_check -o 'match:^Flags$' -o 'match:^  -p, --single PROMPT  +[a-z]' kigi --help
	atf_check -s exit:1 -e match:config.toml:1 kigi inspect --json
}

test_case a_commands_name_in_quotes_is_a_prompt
a_commands_name_in_quotes_is_a_prompt() {
	atf_check -s exit:1 -e ignore kigi 'sandbox off'
	atf_check -o 'match:^enabled  +true$' kigi sandbox
	atf_check -e 'match:sandbox is off' kigi sandbox off
	atf_check -o 'match:^enabled  +false$' -e ignore kigi sandbox
}

test_case a_report_is_text_or_one_json_object
a_report_is_text_or_one_json_object() {
	atf_check -o 'match:^profile  +workspace$' kigi sandbox status
	atf_check -o save:report kigi sandbox status --json
	atf_check -o ignore jq -es 'length == 1 and first.enabled == true' report
}

test_case a_report_that_cannot_be_written_fails
a_report_that_cannot_be_written_fails() {
	atf_check -s exit:1 -e 'match:No space' sh -c 'kigi sandbox status >/dev/full'
}

test_case the_log_is_grouped_by_session_or_raw
the_log_is_grouped_by_session_or_raw() {
	atf_check kigi sandbox log
	log=$HOME/.kigi/sessions/sandbox-events.jsonl
	cat >"$log" <<-'END'
		{"time":"T1","device":"d","session":"one","event":"command","subject":"make test","version":1}
		{"time":"T2","device":"d","session":"one","event":"connection","host":"example.com:443"}
		{"time":"T3","device":"d","session":"two","event":"toggle","enabled":"false"}
		{"time":"T4","dev
	END
	cat >expected <<-'END'
		Session one on device d
		  T1  command    subject="make test"
		  T2  connection host=example.com:443

		Session two on device d
		  T3  toggle     enabled=false
		  unreadable: {"time":"T4","dev
	END
	atf_check -o file:expected kigi sandbox log
	atf_check -o "file:$log" kigi sandbox log --json
}

test_case only_a_yes_answers_a_question
only_a_yes_answers_a_question() {
	mkdir .kigi
	printf '[permission]\nallow = ["Bash(make)"]\n' >.kigi/config.toml
	for answer in '' '\n' 'n\n' 'yes please\n' 'y\0\n' 'maybe\ny\n'; do
		printf %b "$answer" >"$TOP/answer"
		atf_check -s exit:1 -e 'match:Bash\(make\)' kigi trust <"$TOP/answer"
	done
	atf_check_equal false "$(trusted)"
	printf 'Yes\r\n' >"$TOP/answer"
	atf_check -e 'match:\[y/N\]' kigi trust <"$TOP/answer"
	atf_check_equal true "$(trusted)"
}
