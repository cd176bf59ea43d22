#!/usr/bin/env atf-sh
# Input without end: each is refused with its cause, within a cap on memory and processor time.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/soak.sh"

# Gives each process of `kigi` 256 MiB and five seconds. A sanitizer needs more of both.
cap() {
	caps="--data=$((256 << 20)) --cpu=5"
	! is_sanitized || caps=--cpu=60
	mkdir "$TOP/capped"
	printf '#!/bin/sh\nexec prlimit %s "%s" "$@"\n' "$caps" "$KIGI_BUILD/bin/kigi" >"$TOP/capped/kigi"
	chmod +x "$TOP/capped/kigi"
	PATH=$TOP/capped:$PATH
}

# Makes sparse files of 10 GB that begin like text.
huge() {
	for name; do
		mkdir -p "$(dirname "$name")"
		seq 5000 >"$name"
		truncate -s 10G "$name"
	done
}

# usage: times_over COUNT TEXT
times_over() {
	yes "$2" | head -n "$1" | tr -d '\n'
}

no_helper_died() {
	atf_check -o 'not-match:ended unexpectedly|out of memory|was ended|did not finish' cat "$KIGI_LOG_FILE"
}

test_case tools_refuse_a_huge_file
tools_refuse_a_huge_file() {
	cap
	huge big
	model <<-'END'
		call read_file {"target_file":"big","limit":2}
		+ call read_file {"target_file":"big","offset":6000}
		+ call search_replace {"file_path":"big","old_string":"4999","new_string":"x"}
		+ call write {"file_path":"big","content":"x"}
		+ call grep {"pattern":"absent"}
		+ call grep {"pattern":"absent","path":"big"}
		+ run echo more >>big
		say Done.
	END
	atf_check -o 'inline:Done.\n' -e ignore kigi -p task --yolo
	result_has 1 '10737418240 bytes. Go on with offset 3'
	result_has 2 'not within the first 256 MiB'
	result_has 3 'over the limit of 16 MiB'
	result_has 4 'over the limit of 16 MiB'
	result_has 5 'No matches'
	result_has 6 'limit of 2 GiB'
	no_helper_died
}

test_case a_huge_file_that_only_advises_is_left_out
a_huge_file_that_only_advises_is_left_out() {
	cap
	git init -q
	huge AGENTS.md .kigi/rules/a.md .kigi/skills/a/SKILL.md .kigi/commands/b.md .kigi/agents/c.md \
	    .gitignore .env .envrc .nvmrc .vscode/tasks.json .git/info/exclude .git/index \
	    "$HOME/.gitconfig" "$HOME/.npmrc" "$HOME/.ssh/config" "$HOME/.kigi/memory/MEMORY.md"
	printf 'run touch made\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o 'inline:Done.\n' -e 'match:AGENTS.md.*4 MiB' -e 'match:SKILL.md.*256 KiB' \
	    kigi -p task --yolo
	atf_check test -e made
	no_helper_died
}

test_case a_huge_file_of_settings_is_named
a_huge_file_of_settings_is_named() {
	cap
	printf 'say Done.\n+ repeat 20\n' >"$TOP/script"
	model <"$TOP/script"
	for file in .kigi/config.toml .kigi/sandbox.toml .kigi/hooks/a.json .claude/settings.json .mcp.json \
	    "$HOME/.kigi/sandbox.toml" "$HOME/.kigi/hooks/a.json" "$HOME/.claude/settings.json" \
	    "$HOME/.kigi/config.toml"; do
		huge "$file"
		atf_check -s ignore -o ignore -e "match:${file#"$HOME"}.*1 MiB" kigi -p task
		rm "$file"
	done
	no_helper_died
}

test_case a_huge_or_endless_prompt_is_refused
a_huge_or_endless_prompt_is_refused() {
	cap
	huge prompt
	model </dev/null
	atf_check -s exit:1 -e 'match:16 MiB' kigi --prompt-file prompt
	atf_check -s exit:1 -e 'match:16 MiB' -x 'yes | kigi -p -'
	atf_check_equal 0 "$(model_count)"
}

test_case a_huge_journal_is_refused_and_kept
a_huge_journal_is_refused_and_kept() {
	cap
	echo 'say Done.' >"$TOP/script"
	model <"$TOP/script"
	id=$(kigi -p task --output-format json | jq -r .sessionId)
	journal=$(echo "$HOME"/.kigi/sessions/*/"$id"/journal.jsonl)
	# Mapping holes would fill a tmpfs, so this one is small and the test's own.
	cp "$journal" "$TOP/journal"
	# shellcheck disable=SC2016 # for the inner shell
	atf_check -o 'match:^10737418240$' -o "match:$id.*task" -e 'match:journal.jsonl is over.*GiB' \
	    -e 'match:cannot read.*journal.jsonl' unshare -Urm sh -c '
	    mount -t tmpfs -o size=1m small "${1%/*}" && cp "$2" "$1" && truncate -s 10G "$1"
	    kigi -c -p more; kigi -c --fork-session -p more
	    kigi sessions list && kigi sessions search task && stat -c %s "$1"' sh "$journal" "$TOP/journal"
	no_helper_died
}

test_case endless_output_is_ended
endless_output_is_ended() {
	cap
	model <<-'END'
		run tr '\0' x </dev/zero
		+ call read_file {"target_file":"/dev/zero"}
		say Done.
	END
	atf_check -o 'inline:Done.\n' kigi -p task --yolo
	result_has 1 '256 MiB'
	result_has 2 'device'
	no_helper_died
}

test_case an_endless_stream_is_refused
an_endless_stream_is_refused() {
	cap
	model <<-END
		raw "data: "
		+ endless x
		endless "data: $(times_over 1000 x)\n"
		endless "data: {\"choices\":[{\"delta\":{\"content\":\"$(times_over 9000 x)\"}}]}\n\n"
		endless ": $(times_over 9000 x)\n\n"
	END
	for _ in line event reply comments; do
		atf_check -s exit:1 -e 'match:the reply from .* is over the limit' kigi -p task
	done
	atf_check_equal 4 "$(model_count)"
	no_helper_died
}

test_case deep_nesting_from_the_model_is_refused
deep_nesting_from_the_model_is_refused() {
	cap
	# shellcheck disable=SC2016 # for the cell
	model <<-END
		call read_file {"target_file":$(times_over 100000 '[')$(times_over 100000 ']')}
		+ run $(times_over 20000 '$(')true$(times_over 20000 ')')
		+ call grep {"pattern":"$(times_over 20000 '(')a$(times_over 20000 ')')"}
		+ call read_file {"target_file":"$(times_over 100000 a/)b"}
		say Done.
		data $(times_over 100000 '{"a":')
	END
	echo 'max_retries = 0' | configure
	atf_check -o 'inline:Done.\n' -e ignore kigi -p task --deny 'Bash(rm *)'
	result_has 1 'Invalid arguments'
	result_has 2 'Refused|approval'
	result_has 3 'nest'
	result_has 4 'too long'
	atf_check -s exit:1 -e 'match:not valid JSON' kigi -p task
	no_helper_died
}

test_case deep_nesting_in_files_is_refused
deep_nesting_in_files_is_refused() {
	cap
	printf 'run touch made\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	mkdir -p .kigi/skills/a "$HOME/.claude"
	for nested in "a = $(times_over 100000 '[')" "a = $(times_over 100000 '{a=')" \
	    "[$(times_over 100000 a.)a]"; do
		echo "$nested" >.kigi/config.toml
		atf_check -s exit:1 -e 'match:config.toml:1: .*(nest|deep|too long)' kigi -p task
	done
	rm .kigi/config.toml
	times_over 100000 '{"a":' >"$HOME/.claude/settings.json"
	atf_check -s exit:1 -e 'match:settings.json:1: ' kigi -p task
	rm "$HOME/.claude/settings.json"
	atf_check -s exit:1 -e match:JSON kigi --prompt-json "$(times_over 100000 '[')"

	printf -- '---\nmetadata: %s\n---\nText.\n' "$(times_over 20000 '[')" >.kigi/skills/a/SKILL.md
	# Deeper than any path can name.
	mkdir -p "$(times_over 3000 d/)"
	trap 'rm -rf "$HOME/project/d"' EXIT
	atf_check -o 'inline:Done.\n' -e 'match:SKILL.md.*(nest|deep)' kigi -p task --yolo
	atf_check test -e made
	no_helper_died
}
