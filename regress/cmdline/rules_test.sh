#!/usr/bin/env atf-sh
# A project's rules files and configuration files, as the cell finds them.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Creates each file with a line that names it.
rules_in() {
	for file; do
		mkdir -p "$(dirname "$file")"
		echo "RULE:$file" >"$file"
	done
}

# Checks which rules reach the model, and in what order.
model_gets() {
	model <<-'END'
		say Done.
	END
	atf_check -o ignore -e "save:$TOP/errors" kigi -p task
	atf_check -o "inline:$*\n" -x "grep -o 'RULE:.*' '$MODEL/1.text' | cut -c 6- | xargs"
}

# usage: request_has_rules N NAME...
request_has_rules() {
	request=$MODEL/$1.text
	shift
	atf_check -o "inline:$*\n" -x "sed -n 's/^RULE://p' '$request' | xargs"
}

test_case rules_come_from_the_root_down
rules_come_from_the_root_down() {
	rules_in ../AGENTS.md AGENTS.md CLAUDE.md .claude/CLAUDE.md .kigi/rules/b.md .kigi/rules/a.MD \
	    .kigi/rules/c.txt .claude/rules/c.md .cursor/rules/d.md notes.md src/AGENT.md other/AGENTS.md
	ln -s AGENT.md src/AGENTS.md
	cd src || atf_fail "no directory"
	model_gets src/AGENT.md
	git init -q ..
	model_gets CLAUDE.md AGENTS.md .claude/CLAUDE.md .kigi/rules/a.MD .kigi/rules/b.md \
	    .claude/rules/c.md .cursor/rules/d.md src/AGENT.md
	printf '[compat.claude]\nrules = false\nagents = false\n[compat.cursor]\nrules = false\n' |
	    configure
	model_gets CLAUDE.md AGENTS.md .kigi/rules/a.MD .kigi/rules/b.md src/AGENT.md
}

test_case ignored_rules_are_skipped_but_local_ones_are_not
ignored_rules_are_skipped_but_local_ones_are_not() {
	git init -q
	rules_in CLAUDE.md CLAUDE.local.md AGENT.md AGENTS.md .kigi/rules/kept.md .kigi/rules/not.md
	printf 'CLAUDE*\n.kigi/rules/*\n!kept.md\n' >.gitignore
	echo AGENT.md >.git/info/exclude
	git config core.fsmonitor "touch $PWD/marker"
	model_gets CLAUDE.local.md AGENT.md AGENTS.md .kigi/rules/kept.md
	atf_check test ! -e marker
}

test_case crlf_and_bom_read_like_a_clean_file
crlf_and_bom_read_like_a_clean_file() {
	printf '\357\273\277RULE:one\r\nRULE:two\r\n' >AGENTS.md
	model_gets one two
	atf_check -s exit:1 grep -q "$(printf '\r\\|\357\273\277')" "$MODEL/1.text"
}

test_case unreadable_rules_are_reported_and_skipped
unreadable_rules_are_reported_and_skipped() {
	rules_in AGENTS.md .env "$HOME/.ssh/id"
	ln -s .env CLAUDE.md
	ln -s "$HOME/.ssh/id" AGENT.md
	mkfifo Agents.md
	printf '\377\376R\0' >Claude.md
	model_gets AGENTS.md
	for name in CLAUDE AGENT Agents Claude; do
		atf_check -o "match:Skipped the rules in .*/$name.md" cat "$TOP/errors"
	done
}

test_case link_out_of_the_project_must_lead_to_markdown
link_out_of_the_project_must_lead_to_markdown() {
	export KIGI_SANDBOX=off
	rules_in ../common.md ../secret
	ln -s ../common.md AGENTS.md
	ln -s ../secret CLAUDE.md
	model_gets ../common.md
}

test_case deeper_rules_load_once_when_work_begins_there
deeper_rules_load_once_when_work_begins_there() {
	git init -q
	rules_in lib/AGENTS.md lib/CLAUDE.md lib/.claude/rules/a.md other/AGENTS.md
	echo lib/CLAUDE.md >.gitignore
	mkdir lib/deep
	touch lib/deep/file
	model <<-'END'
		call read_file {"target_file":"lib/deep/file"}
		call list_dir {"target_directory":"lib/deep"}
		run echo RULE:changed >lib/AGENTS.md
		call write {"file_path":"lib/new","content":"x"}
		say Done.
	END
	atf_check -o ignore kigi -p task --yolo
	request_has_rules 1
	request_has_rules 2 lib/AGENTS.md lib/.claude/rules/a.md
	request_has_rules 3 lib/AGENTS.md lib/.claude/rules/a.md
	request_has_rules 5 lib/AGENTS.md lib/.claude/rules/a.md changed
}

test_case unreadable_configuration_stops_the_launch
unreadable_configuration_stops_the_launch() {
	mkdir .kigi
	touch .kigi/config.toml
	model_gets
	chmod 0 .kigi/config.toml
	atf_check -s exit:1 -e 'match:cannot read .*config.toml: Permission denied' kigi -p task
	rm -f .kigi/config.toml
	mkfifo .kigi/config.toml
	atf_check -s exit:1 -e 'match:not a regular file' kigi -p task
}
