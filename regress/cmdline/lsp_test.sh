#!/usr/bin/env atf-sh
# Language servers, with regress/server/language.py as one.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# Prints the member of an lsp.json for files named *.EXTENSION. Later keys add to these.
# usage: server NAME EXTENSION MODE [TAG [MORE]]
server() {
	mkdir -p "$HOME/bin"
	cp "$KIGI_SOURCE/regress/server/language.py" "$HOME/bin"
	printf '"%s":{"command":"%s","args":["%s","%s"],"extensionToLanguage":{".%s":"x"},%s}' \
	    "$1" "$HOME/bin/language.py" "$3" "${4:-}" "$2" "${5:-\"startupTimeout\":30000,\"diagnosticsTimeout\":30000}"
}

servers() { echo "{$1}" >"$HOME/.kigi/lsp.json"; }
writes() { printf 'call write {"file_path":"%s","content":"%s"}\n' "$@"; }
script() { echo 'say Done.' >>"$TOP/script" && model <"$TOP/script" && rm "$TOP/script"; }

test_case only_new_diagnostics_come_back_with_an_edit
only_new_diagnostics_come_back_with_an_edit() {
	servers "$(server pusher a push),$(server puller b pull)"
	for kind in a b; do
		writes "é 1.$kind" 'warning old\nhint trifle\nerror first\n' \
		    "é 1.$kind" '\nwarning old\nerror first\nerror first\n' \
		    "é 1.$kind" 'other near\nother private\n'
		printf 'call search_replace {"file_path":"é 1.%s","old_string":"other near","new_string":"error first"}\n' $kind
	done >"$TOP/script"
	writes notes.txt 'error unseen' >>"$TOP/script"
	script
	echo text | tee near >private
	work --deny 'Read(private)'
	for first in 1 5; do
		atf_check_equal ':3:1: error: first,:1:1: warning: old' \
		    "$(model_result $first | sed -n 's/^é 1\..//p' | paste -sd ,)"
		atf_check_equal ':4:1: error: first' "$(model_result $((first + 1)) | sed -n 's/^é 1\..//p')"
		result_has $((first + 2)) '^near:1:1: error: broken in near$'
		result_lacks $((first + 2)) 'broken in private'
		result_has $((first + 3)) ':1:1: error: first$'
	done
	result_has 5 '^New diagnostics from puller:$'
	result_lacks 9 'diagnostics|language server'
}

test_case a_slow_or_dead_server_breaks_no_edit
a_slow_or_dead_server_breaks_no_edit() {
	servers "$(server mute a mute '' '"startupTimeout":50'),
	    $(server frail b push '' '"startupTimeout":30000,"maxRestarts":1'),$(server noisy c noise),
	    $(server astray e push '' '"allowed_hosts":["no host"]'),
	    \"absent\":{\"command\":\"no-such-server\",\"startupTimeout\":30000,\"extensionToLanguage\":{\"d\":\"d\"}}"
	writes 1.a text 1.b crash 1.b 'error back' 1.b crash 1.b 'error gone' 1.c text 1.d text \
	    1.e text >"$TOP/script"
	script
	work
	result_has 1 'mute is still starting'
	result_has 2 'frail has stopped: it exited with code 1: out of luck'
	result_has 3 'error: back'
	result_lacks 5 'error: gone|language server'
	result_has 6 'does not speak the Language Server Protocol'
	result_has 7 'there is no program no-such-server on PATH'
	result_has 8 'astray was not started: its "allowed_hosts" cannot hold "no host"'
	atf_check -o match:'frail: .*will not be started again' cat "$TOP/errors"
	atf_check -o 'inline:texterror gonetexttext' cat 1.a 1.b 1.c 1.d

	servers "$(server stuck a push '' '"startupTimeout":30000,"diagnosticsTimeout":100')"
	writes 1.a text 1.a hang 1.a "$(printf %0200000d 0)" >"$TOP/script"
	script
	work
	result_has 3 'stuck has said nothing of this version yet'
}

test_case a_server_is_confined_to_the_sandbox_and_its_own_grants
a_server_is_confined_to_the_sandbox_and_its_own_grants() {
	mkdir "$HOME/.sdk"
	echo sdk-text >"$HOME/.sdk/file"
	servers "$(server plain a push),$(server granted b push '' \
	    '"startupTimeout":30000,"read_only":["~/.sdk"],"settings":{"a":{"b":[1,true]}}')"
	for tier in full landlock; do
		[ $tier = full ] || landlock_tier
		writes 1.a "peek $HOME/.sdk/file" 1.b "peek $HOME/.sdk/file\\nsetting" >"$TOP/script"
		printf 'run cat ~/.sdk/file; echo {} >~/.kigi/lsp.json\n' >>"$TOP/script"
		script
		work
		result_has 1 'error: hidden'
		result_has 2 'error: sdk-text'
		result_has 2 'error: \[\[1, true\]\]'
		result_lacks 3 sdk-text
		atf_check grep -q granted "$HOME/.kigi/lsp.json"
	done
}

test_case a_server_follows_the_sandbox_when_that_changes
a_server_follows_the_sandbox_when_that_changes() {
	mkdir "$HOME/notes"
	echo note-text >"$HOME/notes/file"
	servers "$(server one a push '' "\"startupTimeout\":30000,\"read_only\":[\"~/bin\"]")"
	for name in 1.a 2.a; do
		writes $name "peek $HOME/notes/file"
		echo 'say Done.'
	done >"$TOP/script"
	script
	attend --yolo >"$TOP/out" <<-'END'
		prompt one
		await turn_end
		command sandbox profile strict
		prompt two
		await turn_end
	END
	result_has 1 'error: note-text'
	result_has 2 '^2.a:1:1: error: hidden'
}

test_case a_trusted_project_outranks_the_user_who_outranks_plugins
a_trusted_project_outranks_the_user_who_outranks_plugins() {
	mkdir -p .kigi "$HOME/.kigi/plugins/kit"
	printf '\357\273\277{\r\n%s,\r\n"faulty":{"command":"x","args":"y"}}\r\n' \
	    "$(server one a push -user)" >"$HOME/.kigi/lsp.json"
	echo "{$(server one a push -project)}" >.kigi/lsp.json
	echo "{$(server one c push -plugin),$(server two b push -plugin),$(server three a push -plugin)}" \
	    >"$HOME/.kigi/plugins/kit/.lsp.json"
	writes 1.a 'error by' 1.b 'error by' 1.c 'error by' >"$TOP/script"
	script
	work
	atf_check -o match:'lsp.json:3: language server faulty is left out: "args" must be a list' cat "$TOP/errors"
	result_has 1 'by-user$'
	result_has 2 'by-plugin$'
	result_lacks 3 'error: by'
	writes 1.a 'error by' >"$TOP/script"
	script
	work --trust
	result_has 1 'by-project$'
}

test_case the_tool_is_a_read_and_is_off_until_asked_for
the_tool_is_a_read_and_is_off_until_asked_for() {
	servers "$(server one a push)"
	printf 'error 😀 names name\n' | tee 1.a >private.a
	echo 'say Done.' >"$TOP/script"
	script
	work
	request_is 1 'all(.tools[]; .function.name != "lsp")'
	printf '[features]\nlsp_tools = true\n' | configure
	model <<-'END'
		call lsp {"operation":"hover","file_path":"1.a","line":1,"symbol":"name"}
		+ call lsp {"operation":"diagnostics","file_path":"1.a"}
		+ call lsp {"operation":"hover","file_path":"1.a","line":2,"symbol":"name"}
		+ call lsp {"operation":"symbols","file_path":"1.a"}
		+ call lsp {"operation":"diagnostics","file_path":"private.a"}
		+ call lsp {"operation":"symbols","file_path":"1.txt"}
		say Done.
	END
	work --deny 'Read(private.a)'
	result_has 1 '^at column 15$'
	result_has 2 '^1.a:1:1: error: 😀 names name$'
	result_has 3 'a word that stands on that line'
	result_has 4 'refused: no such method'
	result_has 5 '^Refused'
	result_has 6 'No language server is set up for 1.txt'
}

test_case the_interface_shows_them_and_a_cancelled_wait_keeps_the_edit
the_interface_shows_them_and_a_cancelled_wait_keeps_the_edit() {
	servers "$(server one a push)"
	writes 1.a 'error a fault' 2.a hang >"$TOP/script"
	script
	launch --yolo
	enter task
	wait_until test -e hung
	see '1.a:1:1: error: a fault'
	press C-c
	see 'Cancelled after'
	enter more
	see Done.
	result_lacks 2 cancelled
	quit
}
