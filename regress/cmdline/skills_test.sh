#!/usr/bin/env atf-sh
# Skills: where they are found, how they read, and how they reach the model.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/skill.sh"

# Checks a jq expression of each skill that kigi finds, the bundled ones aside.
# usage: skills_are EXPRESSION EXPECTED
skills_are() {
	atf_check -o "save:$TOP/report" -e "save:$TOP/errors" kigi inspect --json
	atf_check -o "inline:$2\n" \
	    jq -r "[.skills[] | select(.source != \"bundled\") | $1] | join(\" \")" "$TOP/report"
}

test_case skills_come_from_every_location_and_the_nearest_keeps_the_name
skills_come_from_every_location_and_the_nearest_keeps_the_name() {
	git init -q
	echo '.claude' >.gitignore
	for directory in src/.kigi/skills/same .kigi/skills/same .agents/skills/same .claude/skills/a \
	    .cursor/skills/group/b ../.kigi/skills/same ../.agents/skills/c ../.claude/skills/d \
	    ../.cursor/skills/e ../.cursor/skills/canvas ../team/deep/f ../team/wip/g; do
		skill "$directory"
	done
	mkdir -p .claude/commands/web ../.kigi/commands
	echo 'Ship it.' | tee .claude/commands/ship.md >.claude/commands/web/ship.md
	echo 'Tidy up.' >../.kigi/commands/Tidy_Up.md
	printf '[skills]\npaths = ["~/team"]\nignore = ["~/team/wip"]\ndisabled = ["c"]\n' | configure
	cd src || atf_fail "no directory"
	skills_are .name 'same repo:same a ship web:ship b user:same tidy-up c d e f'
	atf_check -o 'inline:config\nhelp create-skill check-work\n' jq -r '(.skills[] | select(.name == "f")
	    | .source), ([.skills[] | select(.source == "bundled") | .name] | sort | reverse | join(" "))' \
	    "$TOP/report"
	export KIGI_CURSOR_SKILLS_ENABLED=false
	printf '[compat.claude]\nskills = false\n' | configure
	skills_are 'select(.state == "disabled") | .name' 'a ship ship b c d e'
}

test_case line_ends_bom_and_folded_yaml_read_like_a_clean_file
line_ends_bom_and_folded_yaml_read_like_a_clean_file() {
	for form in clean crlf cr folded loose; do
		mkdir -p "$form/.kigi/skills/x"
	done
	body='First line.\n\nSecond line.\n'
	front='name: demo\ndescription: "Use when: it fits."\nwhen-to-use: always\n'
	printf '%b' "---\n$front---\n$body" >clean/.kigi/skills/x/SKILL.md
	{ printf '\357\273\277' && sed 's/$/\r/' clean/.kigi/skills/x/SKILL.md; } >crlf/.kigi/skills/x/SKILL.md
	tr '\n' '\r' <clean/.kigi/skills/x/SKILL.md >cr/.kigi/skills/x/SKILL.md
	printf '%b' "--- \nname: 'Demo'\ndescription: >\n  Use when:\n  it fits.\nwhenToUse: |\n  always\n---\n\n$body" \
	    >folded/.kigi/skills/x/SKILL.md
	printf '%b' "---\nname: demo\ndescription: Use when: it\n  fits.\nwhen_to_use: always\n---\n$body" \
	    >loose/.kigi/skills/x/skill.md
	printf 'say Done.\n+ repeat 5\n' >"$TOP/script"
	model <"$TOP/script"
	request=0
	for form in clean crlf cr folded loose; do
		atf_check -o ignore kigi --cwd "$form" -p /demo
		sed "s,/$form,,g" "$MODEL/$((request += 1)).text" >"$TOP/$form"
		atf_check -o "file:$TOP/clean" cat "$TOP/$form"
	done
	request_has 1 '^- demo: Use when: it fits. Use when: always$'
	request_has 1 '^Second line.$'
}

test_case malformed_skill_warns_and_spoils_no_other
malformed_skill_warns_and_spoils_no_other() {
	mkdir -p .kigi/skills
	cd .kigi/skills || atf_fail "no directory"
	skill good
	skill syntax 'tools: [a'
	skill nested "x: $(printf '[%.0s' $(seq 5000))"
	skill alias 'a: &a [b]' 'c: *a'
	mkdir open wide large fifo secret
	printf -- '---\nname: open\n' >open/SKILL.md
	printf '\377\376-\0' >wide/SKILL.md
	head -c 300000 /dev/zero | tr '\0' a >large/SKILL.md
	mkfifo fifo/SKILL.md
	echo token >"$HOME/token"
	ln -s "$HOME/token" secret/SKILL.md
	cd ../.. || atf_fail "no directory"
	skills_are .name good
	for fault in 'syntax/.*line 4 of' 'nested/.*too deeply' 'alias/.*alias' 'open/.*no closing' \
	    'wide/.*UTF-8' 'large/.*over 256 KiB' 'fifo/.*not a regular' 'secret/.*link'; do
		atf_check -o "match:Skipped .*/$fault" cat "$TOP/errors"
	done
}

test_case model_gets_descriptions_and_loads_a_body_on_demand
model_gets_descriptions_and_loads_a_body_on_demand() {
	skill .kigi/skills/usual 'effort: high'
	skill .kigi/skills/manual 'disable-model-invocation: True'
	skill .kigi/skills/off
	printf '[skills]\ndisabled = ["off"]\n' | configure
	model <<-'END'
		call skill {"name":"usual","arguments":"the parser"}
		call skill {"name":"manual"}
		call skill {"name":"off"}
		say Done.
		say Done.
		say Done.
	END
	atf_check -o ignore kigi -p task
	request_has 1 '^- usual: About .kigi/skills/usual.$'
	request_has 1 '^- check-work: '
	request_lacks 1 'BODY:|manual|skills/off'
	result_has 1 'BODY:.kigi/skills/usual'
	result_has 1 "directory=\"$PWD/.kigi/skills/usual\""
	result_has 1 'Arguments: the parser'
	result_lacks 2 BODY
	result_lacks 3 BODY
	request_is 1 '.reasoning_effort == null'
	request_is 2 '.reasoning_effort == "high"'
	atf_check -o ignore kigi -p task --disallowed-tools skill
	request_lacks 5 usual
	atf_check -o ignore kigi -p task --system-prompt Obey.
	request_has 6 '^- usual: '
}

test_case slash_command_takes_arguments_and_a_qualified_name
slash_command_takes_arguments_and_a_qualified_name() {
	skill .kigi/skills/same
	skill ../.kigi/skills/same 'disable-model-invocation: true'
	skill .kigi/skills/compact
	skill .kigi/skills/inner 'user-invocable: false'
	mkdir .kigi/commands
	cat >.kigi/commands/fix.md <<-'END'
		Fix <$2> <$1> <$ARGUMENTS[0]> of <$ARGUMENTS> for $5 in ${CLAUDE_SKILL_DIR}.
	END
	yes 'say Done.' | head -n 5 >"$TOP/script"
	model <"$TOP/script"
	for prompt in "/fix 'the bug' now" '/same please' /user:same /local:compact /inner; do
		atf_check -o ignore kigi -p "$prompt"
	done
	request_has 1 "^Fix <now> <the bug> <the bug> of <'the bug' now> for .5 in $PWD/.kigi/commands"
	request_has 2 '^BODY:.kigi/skills/same'
	request_has 2 '^Arguments: please'
	request_has 3 '^BODY:../.kigi/skills/same'
	request_has 4 '^BODY:.kigi/skills/compact'
	request_lacks 5 BODY
}

test_case only_your_own_skill_chooses_a_model_and_only_at_the_same_endpoint
only_your_own_skill_chooses_a_model_and_only_at_the_same_endpoint() {
	skill ../.kigi/skills/quick 'model: family-small'
	skill ../.kigi/skills/foreign 'model: claude-haiku'
	skill .kigi/skills/costly 'model: family-large' 'own: true'
	yes 'say Done.' | head -n 3 >"$TOP/script"
	model <"$TOP/script"
	sed -i 's/^model = .*/model = "family-usual"/' ../.kigi/config.toml
	atf_check -o ignore -e ignore "$KIGI_SOURCE/regress/server/acp.py" kigi agent stdio <<-'END'
		call init initialize {"protocolVersion":1}
		call new session/new {"cwd":"@cwd"}
		prompt a /quick
		wait a
		prompt b /foreign
		wait b
		prompt c /costly
		wait c
	END
	request_is 1 '.model == "family-small"'
	request_is 2 '.model == "family-usual"'
	request_is 3 '.model == "family-usual"'
}

test_case many_skills_keep_the_list_bounded_and_can_be_searched
many_skills_keep_the_list_bounded_and_can_be_searched() {
	mkdir -p .kigi/commands
	words=$(yes word | head -n 100 | xargs)
	for number in $(seq 200); do
		echo "$words needle$number." >".kigi/commands/c$number.md"
	done
	model <<-'END'
		call skill {"name":"needle77."}
		say Done.
	END
	atf_check -o ignore kigi -p task
	atf_check -o 'inline:200\n' grep -c '^- c[0-9]*: word' "$MODEL/1.text"
	atf_check test "$(grep '^- c[0-9]' "$MODEL/1.text" | wc -c)" -le 16384
	result_has 1 '^- c77: '
}

test_case own_files_are_readable_under_strict_and_nothing_beside_them
own_files_are_readable_under_strict_and_nothing_beside_them() {
	cd .. || atf_fail "no home"
	for directory in .kigi/skills/a .claude/skills/b .config/dotfiles/c; do
		skill "$directory"
		echo "NOTES:$directory" >"$directory/notes"
	done
	ln -s ../../.config/dotfiles/c .claude/skills/c
	mkdir -p .ssh .claude/skills/planted
	ln -s ../../../.ssh .claude/skills/planted/keys
	echo SECRET | tee .ssh/id .config/dotfiles/token >.claude/.credentials.json
	cd project || atf_fail "no project"
	for tier in '' "$KIGI_BUILD/regress/standin/refuse unshare --"; do
		model <<-'END'
			call skill {"name":"c"}
			run cd; cat .kigi/skills/a/notes .claude/skills/[bc]/notes .claude/skills/planted/keys/id .config/dotfiles/token .claude/.credentials.json .kigi/config.toml
			say Done.
		END
		# shellcheck disable=SC2086 # perhaps a command in front
		atf_check -o ignore -e ignore $tier kigi -p task --yolo --sandbox strict --min-tier landlock
		result_has 1 BODY:.config/dotfiles/c
		atf_check -o 'inline:3\n' grep -c NOTES: "$MODEL/result.2"
		result_lacks 2 'SECRET|api_key'
	done
}

test_case users_skills_cannot_be_changed_wherever_they_lie
users_skills_cannot_be_changed_wherever_they_lie() {
	skill linked
	skill listed/one
	skill .kigi/skills/own
	echo text >command.md
	mkdir -p ../.agents/skills ../.kigi/commands
	ln -s "$PWD/linked" ../.agents/skills/linked
	ln -s "$PWD/command.md" ../.kigi/commands/command.md
	printf '[skills]\npaths = ["~/project/listed"]\n' | configure
	atf_check -e 'match:linked is read-only' kigi sandbox run -- sh -c 'echo x >>.kigi/skills/own/SKILL.md'
	for attempt in 'echo x >>linked/SKILL.md' 'mv linked other' 'echo x >>command.md' 'rm command.md' \
	    'mkdir listed/two' 'mkdir ~/.agents/skills/new' 'echo x >>~/.kigi/skills/help/SKILL.md'; do
		atf_check -s not-exit:0 -e ignore kigi sandbox run --add-dir "$HOME" -- sh -c "$attempt"
	done
}

test_case skills_load_from_a_kigi_home_in_the_repository_which_stays_hidden
skills_load_from_a_kigi_home_in_the_repository_which_stays_hidden() {
	mv ../.kigi kigi
	ln -s project/kigi ../.kigi
	skill kigi/skills/mine
	model <<-'END'
		run cat /run/kigi/home/skills/mine/SKILL.md kigi/config.toml; echo x >>/run/kigi/home/skills/mine/SKILL.md
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p /mine --yolo
	request_has 1 'directory="/run/kigi/home/skills/mine"'
	result_has 1 BODY:kigi/skills/mine
	result_has 1 'config.toml: Permission denied'
	result_has 1 'Read-only file system'
}

test_case secrets_stay_hidden_in_the_skills_and_plugins_of_a_kigi_home_in_the_repository
secrets_stay_hidden_in_the_skills_and_plugins_of_a_kigi_home_in_the_repository() {
	mv ../.kigi kigi
	ln -s project/kigi ../.kigi
	skill kigi/skills/mine
	mkdir -p kigi/plugins/tool commands
	ln -s ../commands kigi/commands
	echo classified | tee kigi/skills/mine/open kigi/skills/mine/.env kigi/skills/mine/a.pem \
	    kigi/plugins/tool/.env >commands/.env
	echo '{"far": {"command": "true", "env": {"TOKEN": "classified"}}}' >kigi/plugins/tool/.mcp.json
	printf '[profiles.custom]\ndeny = ["**/*.pem"]\n' >kigi/sandbox.toml
	atf_check -s ignore -o inline:'/run/kigi/home/skills/mine/open\n' -e match:commands/.env \
	    kigi sandbox run --sandbox custom -- grep -Rl classified /run/kigi/home
	atf_check -o match:far -e ignore kigi mcp list
}

test_case links_among_other_agents_files_lead_to_nothing_that_a_tool_can_write
links_among_other_agents_files_lead_to_nothing_that_a_tool_can_write() {
	mkdir -p ../.claude/plugins/marketplaces ../.cursor unfinished market/.claude-plugin
	echo '{}' >market/.claude-plugin/marketplace.json
	for attempt in 'unfinished unfinished/plugin.json' \
	    'marketplaces/market market/.claude-plugin/marketplace.json'; do
		link=${attempt% *} file=${attempt#* }
		atf_check kigi sandbox run -- sh -c "echo {} >$file; rm -f unfinished/plugin.json"
		ln -s "$PWD/${file%%/*}" "../.claude/plugins/$link"
		atf_check -s not-exit:0 -e 'match:Read-only' kigi sandbox run -- sh -c "echo {} >$file"
		rm "../.claude/plugins/$link"
	done
	for link in .cursor/mcp.json .claude/plugins/installed_plugins.json; do
		ln -s "$PWD/absent.json" "../$link"
		atf_check -s exit:1 -e 'match:creating .*/absent.json' kigi sandbox run -- true
		rm "../$link"
	done
}

test_case released_home_gets_the_new_bundled_skills
released_home_gets_the_new_bundled_skills() {
	mkdir -p ../.kigi/skills/help ../.kigi/skills/check-work
	echo old >../.kigi/skills/help/SKILL.md
	echo mine >../.kigi/skills/check-work/SKILL.md
	printf '{"version":1,"kigi":"0.1.0","skills":"%s"}\n' "$(echo old | sha256sum | cut -c -64)" \
	    >../.kigi/version.json
	atf_check -o 'match:create-skill +bundled' kigi inspect
	atf_check -o 'match:^name: help' cat ../.kigi/skills/help/SKILL.md
	atf_check -o 'inline:mine\n' cat ../.kigi/skills/check-work/SKILL.md
}
