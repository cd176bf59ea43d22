#!/usr/bin/env atf-sh
# What an earlier kigi stored opens whole. regress/formats/1 holds files at version 1, byte for byte
# as commit cfa03ac wrote them; MEMORY.md is from a3e71b8, since that had no memory. Never renew them.
. "$KIGI_SOURCE/regress/cmdline/hook.sh"

OLD=$KIGI_SOURCE/regress/formats/1
SESSION=01a2ccea-2a76-784b-b543-df5c1ad47130

digest() { sha256sum | cut -d ' ' -f 1; }
project_hash() { printf %s "$PWD" | digest; }

# Copies a stored file, with this test's home and model server in place of those that it names.
# usage: restore NAME PATH
restore() {
	mkdir -p "$(dirname "$2")"
	sed -e "s,/srv/work/v1/home,$HOME,g" -e "s,http://127.0.0.1:[0-9]*,${MODEL_URL%/v1},g" \
	    "$OLD/$1" >"$2"
}

restore_project() {
	restore project.json "$HOME/.kigi/projects/$(project_hash).json"
	mkdir "$HOME/.kigi/projects/scripts"
	cp "$OLD/project/hooks/guard.sh" "$HOME/.kigi/projects/scripts/$(digest <"$OLD/project/hooks/guard.sh")"
}

# Has the model make some files, and checks which it could.
# usage: makes 'WANTED...' 'MADE...' [FLAG...]
makes() {
	for name in $1; do
		echo "run touch $name"
	done >"$TOP/script"
	echo 'say Done.' >>"$TOP/script"
	model <"$TOP/script"
	made=$2
	shift 2
	atf_check -o ignore -e save:"$TOP/errors" kigi -p task "$@"
	atf_check_equal "$made" "$(find . -maxdepth 1 -type f -printf '%P\n' -delete | sort | xargs)"
}

test_case a_session_resumes_with_its_conversation_and_sandbox
a_session_resumes_with_its_conversation_and_sandbox() {
	model messages --lenient <<-'END'
		run touch ../extra/made
		say Resumed.
	END
	stored=$HOME/.kigi/sessions/$(printf %s "$PWD" | jq -Rr @uri)/$SESSION
	restore journal.jsonl "$stored/journal.jsonl"
	restore sandbox.json "$stored/sandbox.json"
	restore messages.jsonl "$TOP/sent-then"
	cp "$stored/journal.jsonl" "$TOP/journal"
	mkdir ../extra
	atf_check -o "match:$SESSION" -o 'match:Change the notes' kigi sessions list --json
	atf_check -o 'match:Change the notes' -o 'match:touch granted' -o 'match:Second answer' \
	    kigi sessions export "$SESSION"

	work --resume "$SESSION"
	jq -c '.messages[] | del(.. | .cache_control?)' "$MODEL/1.json" >"$TOP/sent"
	atf_check -o "file:$TOP/sent-then" head -n "$(wc -l <"$TOP/sent-then")" "$TOP/sent"
	request_is 1 '.messages[9].content[0].text == "Second answer."'
	atf_check test -e ../extra/made
	atf_check -o "file:$TOP/journal" head -n "$(wc -l <"$TOP/journal")" "$stored/journal.jsonl"
}

test_case trust_still_covers_the_same_files
trust_still_covers_the_same_files() {
	cp -R "$OLD/project" .kigi
	makes trusted ''
	told 'not trusted'
	restore_project
	makes 'trusted other' trusted
	atf_check -o 'not-match:not trusted' cat "$TOP/errors"
}

test_case held_restrictions_still_bind
held_restrictions_still_bind() {
	makes 'held hooked other' 'held hooked other' --yolo
	restore_project
	makes 'held hooked other' other --yolo
	result_has 2 'Refused by a hook: guarded'
}

test_case grants_still_count
grants_still_count() {
	makes granted ''
	restore_project
	restore all.json "$HOME/.kigi/projects/all.json"
	makes 'granted other' granted
	atf_check -o 'match:Bash\(touch granted\)' -o match:a.example.test:37835 \
	    -o match:b.example.test:37835 kigi permissions
}

test_case a_preference_still_chooses_the_sandbox
a_preference_still_chooses_the_sandbox() {
	status_is profile=workspace
	restore preference.json "$HOME/.local/state/kigi-sandbox-preference/$(project_hash).json"
	status_is enabled=true profile=strict source=preference
}

test_case credentials_still_serve_and_outlast_a_change
credentials_still_serve_and_outlast_a_change() {
	model <<-'END'
		say Done.
	END
	sed -i '/^api_key/d' "$HOME/.kigi/config.toml"
	atf_check -s exit:1 -o ignore -e 'match:kigi login' kigi -p task
	restore auth.json "$HOME/.kigi/auth.json"
	atf_check -o 'inline:Done.\n' kigi -p task
	atf_check -e 'match:signed out' kigi logout scripted
	json_is "$HOME/.kigi/auth.json" \
	    '.credentials == {"https://api.openai.com": {kind: "key", access_token: "dummy-openai"}}'
}

test_case notes_are_recalled_and_found
notes_are_recalled_and_found() {
	model <<-'END'
		call memory_search {"query":"make twice"}
		say Done.
	END
	restore MEMORY.md "$HOME/.kigi/memory/project-$(project_hash | cut -c 1-16)/MEMORY.md"
	work --experimental-memory
	request_has 1 'Use snake_case'
	request_has 1 'Run make twice'
	result_has 1 'Run make twice'
}
