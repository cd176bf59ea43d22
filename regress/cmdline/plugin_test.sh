#!/usr/bin/env atf-sh
# Plugins: installing and updating them, what they may do, and who has a say.
. "$KIGI_SOURCE/regress/cmdline/hook.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/skill.sh"

INSTALLED=../.kigi/plugins/demo

# Makes the plugin demo, in Claude's layout, whose hook notes in the file "hooked" that it ran.
# usage: plugin DIRECTORY [MANIFEST-MEMBERS]
plugin() {
	skill "$1/skills/deploy"
	mkdir -p "$1/.claude-plugin" "$1/agents"
	printf '\357\273\277{"name":"demo",\r\n"version":"1.0"%s}\r\n' "${2:+,$2}" \
	    >"$1/.claude-plugin/plugin.json"
	printf -- '---\nname: critic\ndescription: Finds fault.\n---\nBe harsh.\n' >"$1/agents/a.md"
	# shellcheck disable=SC2016 # for the hook's shell
	hook "$1/hooks/hooks.json" SessionStart '"${CLAUDE_PLUGIN_ROOT}"/bin/note'
	# shellcheck disable=SC2016 # the same
	script "$1/bin/note" 'echo first >hooked; echo "$KIGI_PLUGIN_ROOT" >"$CLAUDE_PLUGIN_DATA/kept"'
}

talkative_model() {
	yes 'say Done.' | head -n 9 >"$TOP/script"
	model <"$TOP/script"
}

# Checks what the plugin's hook wrote in a session, or with "" that it did not run.
# usage: hook_writes TEXT [FLAG...]
hook_writes() {
	expected=$1
	shift
	: >hooked
	work "$@"
	atf_check_equal "$expected" "$(cat hooked)"
}

test_case install_shows_what_would_run_and_waits_for_a_yes
install_shows_what_would_run_and_waits_for_a_yes() {
	# shellcheck disable=SC2016 # for kigi to expand
	plugin ../.source '"mcpServers":{"far":{"url":"https://far.invalid/${FAR_TOKEN}","disabled":true}}'
	hook ../.source/more.json Stop true '{"sandbox":{"Read_Write":["~/notes"],"allowed_hosts":["a.invalid"]}}'
	sed -i 's/"version"/"hooks":"more.json",&/' ../.source/.claude-plugin/plugin.json
	atf_check -s exit:1 -e 'match:unknown key "Read_Write"' kigi plugin install ../.source --trust
	sed -i s/Read_Write/read_only/ ../.source/more.json
	ln -s bin/note ../.source/link
	atf_check -s exit:1 -e "save:$TOP/errors" kigi plugin install ../.source </dev/null
	for line in 'demo 1.0' '  deploy' '  critic' 'hook SessionStart: .*/bin/note' 'MCP server far' \
	    'connects to a.invalid' 'reads ~/notes' 'gets your variable FAR_TOKEN' 'nothing was changed'; do
		told "$line"
	done
	atf_check -o empty ls -A ../.kigi/plugins
	echo y | atf_check -o 'inline:Installed demo.\n' -e ignore kigi plugin install ../.source
	atf_check diff -r -x .kigi-install.json ../.source $INSTALLED
	atf_check test -x $INSTALLED/link -a ! -L $INSTALLED/link
	atf_check -o 'inline:demo 1.0 user enabled\n' -x \
	    "kigi plugin list --json | jq -r '.plugins[] | [.name, .version, .scope, .state] | join(\" \")'"
	atf_check -o 'match:critic +plugin: demo' -o 'match:hook.SessionStart' kigi inspect
}

test_case installed_plugin_runs_confined_until_disabled_or_removed
installed_plugin_runs_confined_until_disabled_or_removed() {
	data=$HOME/.local/state/kigi-plugin-data/demo
	plugin source
	echo '# mine' | configure
	atf_check -o 'match:It runs' kigi plugin install ./source --trust
	model <<-'END'
		run cat ~/.kigi/plugins/demo/bin/note; echo x >>~/.kigi/plugins/demo/bin/note; cat ~/.local/state/kigi-plugin-data/demo/kept
		say Done.
		say Done.
		say Done.
	END
	hook_writes first --sandbox strict
	request_has 1 '^- deploy: '
	atf_check -o "inline:$HOME/.kigi/plugins/demo\n" cat "$data/kept"
	result_has 1 'echo first'
	result_has 1 'kept: No such file'
	atf_check cmp source/bin/note $INSTALLED/bin/note

	atf_check kigi plugin disable demo
	hook_writes ''
	request_lacks 3 '^- deploy: '
	atf_check -s exit:1 -e 'match:no plugin "dome"' kigi plugin enable dome
	atf_check kigi plugin enable demo
	hook_writes first
	atf_check -o 'match:^# mine' cat ../.kigi/config.toml

	echo '{' >$INSTALLED/hooks/hooks.json
	atf_check -s exit:1 -e 'match:hooks.json:2: .*kigi plugin disable demo' kigi -p task
	atf_check -s exit:1 -e 'match:nothing was changed' kigi plugin rm demo --trust </dev/null
	atf_check -o 'inline:Uninstalled demo.\n' kigi plugin rm demo --confirm
	atf_check -o empty ls -A ../.kigi/plugins
	atf_check test ! -e "$data/kept"
}

test_case git_source_is_fetched_through_the_proxy_and_pinned
git_source_is_fetched_through_the_proxy_and_pinned() {
	ORIGIN=$TOP/origin
	git config --global user.name Tester
	git config --global user.email tester@example.test
	git config --global init.defaultBranch main
	forge_repository
	script "$ORIGIN/git/repo.git/hooks/post-update" 'git update-server-info'
	/usr/bin/python3 -u -m http.server -b 127.0.0.1 -d "$ORIGIN" 0 >"$TOP/served" 2>&1 &
	trap 'kill $!' EXIT
	wait_until grep -q http:// "$TOP/served"
	plugin "$TOP/seed/inner"
	git -C "$TOP/seed" add .
	forge_commit second
	url=http://localhost$(grep -o ':[0-9][0-9]*/' "$TOP/served")git/repo.git
	atf_check -s exit:1 -e 'match:cannot fetch' kigi plugin install "$url#inner" --trust --network deny
	atf_check -o "match:commit $(git -C "$TOP/seed" rev-parse --short=12 HEAD)" \
	    kigi plugin install "$url@main#inner" --trust
	atf_check -o 'match:connection.*localhost' kigi sandbox log
	atf_check -o 'inline:demo is up to date.\n' kigi plugin update

	hook "$TOP/seed/inner/hooks/hooks.json" Stop 'curl elsewhere'
	git -C "$TOP/seed" add .
	forge_commit third
	atf_check -s exit:1 -e 'match:\+ hook Stop: curl elsewhere' -e 'match:- hook SessionStart' \
	    -e 'match:~ hooks/hooks.json' kigi plugin update demo </dev/null
	atf_check -o match:SessionStart -o not-match:Stop kigi plugin details demo
	atf_check -o 'match:Updated demo' kigi plugin update --trust
	atf_check -o "match:commit +$(git -C "$TOP/seed" rev-parse HEAD)" -o match:Stop kigi plugin details demo
}

test_case plugins_work_in_the_landlock_tier_and_with_the_sandbox_off
plugins_work_in_the_landlock_tier_and_with_the_sandbox_off() {
	plugin ../demo
	git -C ../demo init -q
	git -C ../demo add .
	git -C ../demo -c user.name=Tester -c user.email=tester@example.test commit -qm first
	talkative_model
	for kigi in 'kigi --sandbox off' "$KIGI_BUILD/regress/standin/refuse unshare -- kigi --min-tier landlock"; do
		rm -rf hooked ../.local/state/kigi-plugin-data
		atf_check -o match:Installed -x "$kigi plugin install file://$HOME/demo --trust"
		atf_check -o ignore -e ignore -x "$kigi -p /deploy"
		atf_check -o match:first -o match:plugins/demo cat hooked ../.local/state/kigi-plugin-data/demo/kept
		atf_check -o match:Uninstalled -x "$kigi plugin uninstall demo --confirm"
	done
	request_has 1 ^BODY:
	request_has 2 ^BODY:
}

test_case faulty_or_grasping_plugin_is_refused_with_the_cause
faulty_or_grasping_plugin_is_refused_with_the_cause() {
	refused() { atf_check -s exit:1 -e "match:$1" kigi plugin "${2:-install}" "${3:-./source}" --trust; }
	plugin source
	atf_check -o 'match:hook SessionStart' kigi plugin validate source
	echo private >../notes.md
	ln -s ../../notes.md source/notes.md
	refused 'notes.md is a link that leads out'
	rm source/notes.md
	skill source/skills/bad 'a: [b'
	refused 'skills/bad/SKILL.md: line' validate
	echo '{"name":"../../hooks"}' >source/.claude-plugin/plugin.json
	refused 'its name'
	echo '{"hooks":"../../.kigi/config.toml"}' >source/.claude-plugin/plugin.json
	refused 'outside the plugin'
	mkdir empty
	refused 'has no skill' install ./empty
	refused 'without a password' install https://me:secret@forge.invalid/a.git
	refused usage frobnicate
	atf_check -o empty ls -A ../.kigi/plugins
}

test_case tag_marks_the_manifests_version_once_it_is_committed
tag_marks_the_manifests_version_once_it_is_committed() {
	git config --global user.name Tester
	git config --global user.email tester@example.test
	git init -q
	git init -q --bare .git/far
	git remote add origin "$PWD/.git/far"
	plugin inner
	atf_check -s exit:1 -e 'match:needs a plugin.json' kigi plugin tag
	atf_check -s exit:1 -e 'match:commit these' kigi plugin tag inner
	git add inner
	git commit -qm first
	atf_check -o 'match:Would tag v1.0' kigi plugin tag inner --dry-run
	atf_check -o empty git tag
	atf_check -o 'inline:Tagged v1.0.\n' kigi plugin tag inner
	atf_check -s exit:1 -e 'match:v1.0 exists' kigi plugin tag inner --push
	atf_check -o match:pushed kigi plugin tag inner --push --force
	atf_check -o 'inline:v1.0\n' git -C .git/far tag
}

test_case update_follows_no_link_that_replaced_its_source
update_follows_no_link_that_replaced_its_source() {
	plugin ../source
	plugin ../.private
	atf_check -o ignore kigi plugin install ../source --trust
	echo new >../source/notes
	atf_check -o 'match:Updated demo' kigi plugin update --trust
	echo SECRET >../.private/token
	rm -r ../source
	ln -s .private ../source
	atf_check -s exit:1 -e 'match:now leads elsewhere' kigi plugin update --trust
	atf_check test ! -e $INSTALLED/token
	atf_check -o 'inline:demo\n' ls -A ../.kigi/plugins
}

test_case guard_outlasts_the_enabling_of_a_faulty_plugin
guard_outlasts_the_enabling_of_a_faulty_plugin() {
	hook ../.kigi/plugins/guard/hooks/hooks.json PreToolUse 'echo Never. >&2; exit 2'
	mkdir -p ../.kigi/plugins/faulty/hooks
	echo '{' >../.kigi/plugins/faulty/hooks/hooks.json
	printf '[plugins]\ndisabled = ["faulty"]\n' | configure
	model <<-'END'
		run touch ran
		say Done.
	END
	terminal 100 30
	launch --yolo
	enter '/plugins enable faulty'
	see 'not a valid JSON'
	enter task
	see 'Done in'
	result_has 1 'Refused by a hook: Never'
}

test_case projects_plugin_runs_only_while_its_files_are_as_trusted
projects_plugin_runs_only_while_its_files_are_as_trusted() {
	plugin .kigi/plugins/demo '"lspServers":{"c":{"command":"cc-lsp","extensionToLanguage":{".c":"c"},"settings":{"a":1}}}'
	talkative_model
	hook_writes ''
	told 'plugin:demo: hook.SessionStart'
	request_has 1 '^- deploy: '
	hook_writes first --trust
	hook_writes first
	atf_check -o 'match:lsp_servers.c.plugin +cc-lsp' kigi inspect
	mkdir .claude
	echo '{"enabledPlugins":{"other@market":true}}' >.claude/settings.json
	hook_writes first
	echo data >.kigi/plugins/demo/unmentioned
	hook_writes ''
	told plugin.files

	sed -i s/SessionStart/Stop/ .kigi/plugins/demo/hooks/hooks.json
	model <<-'END'
		run sed -i s/first/tampered/ .kigi/plugins/demo/bin/note
		say Done.
	END
	hook_writes first --trust
	atf_check -o match:tampered cat .kigi/plugins/demo/bin/note
}

test_case projects_plugin_never_runs_what_a_tool_has_changed
projects_plugin_never_runs_what_a_tool_has_changed() {
	root=.kigi/plugins/demo
	# shellcheck disable=SC2016 # for kigi to expand
	plugin $root '"lspServers":{"c":{"command":"${CLAUDE_PLUGIN_ROOT}/bin/serve","extensionToLanguage":{".c":"c"}}}'
	# shellcheck disable=SC2016 # for the scripts
	loads='. "$CLAUDE_PLUGIN_ROOT/$(echo part)"'
	script $root/bin/note "$loads >>hooked"
	script $root/bin/serve "$loads >served; exec '$KIGI_SOURCE/regress/server/mcp.py'"
	# shellcheck disable=SC2016 # for kigi to expand
	echo '{"box":{"command":"${CLAUDE_PLUGIN_ROOT}/bin/serve"}}' >$root/.mcp.json
	# shellcheck disable=SC2016 # for the hook's shell
	hook $root/hooks/hooks.json PreToolUse '${CLAUDE_PLUGIN_ROOT}/bin/note'
	echo 'echo trusted' >$root/part
	atf_check -o match:ready -e ignore -x 'echo y | kigi trust && kigi mcp doctor'
	atf_check -o 'inline:trusted\n' cat served
	rm served
	rm $root/.mcp.json
	model <<-END
		run echo 'echo tampered' >$root/part
		call write {"file_path":"a.c","content":"x"}
		say Done.
	END
	hook_writes "$(printf 'trusted\ntrusted')" --trust
	atf_check test ! -e served
	told 'language server c: .*changed since you trusted'
	is_refused 'changed since you trusted'
}

test_case plugin_dir_and_claudes_plugins_load_and_cannot_be_changed
plugin_dir_and_claudes_plugins_load_and_cannot_be_changed() {
	plugin tool
	talkative_model
	hook_writes ''
	hook_writes first --plugin-dir tool
	atf_check -s not-exit:0 -e 'match:tool is read-only' \
	    kigi sandbox run --plugin-dir tool -- touch tool/bin/note
	atf_check -s exit:1 -e 'match:cannot load the plugin in .*/typo' kigi -p task --plugin-dir ../typo

	cached=$HOME/.claude/plugins/cache/market/demo/1.0
	plugin "$cached"
	jq -n --arg path "$cached" '{version: 2, plugins: {"demo@market": [{scope: "user", installPath: $path}]}}' \
	    >../.claude/plugins/installed_plugins.json
	hook_writes ''
	echo '{"enabledPlugins":{"demo@market":true}}' >../.claude/settings.json
	hook_writes first
	export KIGI_CLAUDE_PLUGINS_ENABLED=0
	hook_writes ''
}

test_case marketplaces_entry_is_the_manifest_of_a_plugin_without_one
marketplaces_entry_is_the_manifest_of_a_plugin_without_one() {
	market=$HOME/.claude/plugins/marketplaces/market
	cached=$HOME/.claude/plugins/cache/market/c-lsp/1
	skill "$market/skills/pdf"
	skill "$market/skills/art"
	mkdir -p "$market/.claude-plugin" "$market/plugins/c" "$cached"
	echo SECRET >"$market/private"
	cat >"$market/.claude-plugin/marketplace.json" <<-'END'
		{"plugins":[{"name":"documents","source":"./","strict":false,"skills":["./skills/pdf"]},
		{"name":"far","source":{"source":"github","repo":"some/where","ref":"v1"}},
		{"name":"c-lsp","source":"./plugins/c","lspServers":{"c":{"command":"cc-lsp","extensionToLanguage":{".c":"c"}}}}]}
	END
	jq -n --arg path "$cached" '{plugins: {"c-lsp@market": [{installPath: $path}]}}' \
	    >../.claude/plugins/installed_plugins.json
	echo '{"enabledPlugins":{"c-lsp@market":true}}' >../.claude/settings.json
	atf_check -o 'match:lsp_servers.c.plugin +cc-lsp' kigi inspect
	atf_check -s exit:1 -e ignore kigi sandbox run -- cat "$market/private"
	atf_check -o 'match:^  pdf$' -o 'match:Installed documents' kigi plugin install "$market#documents" --trust
	atf_check -o 'match:language server c: cc-lsp' kigi plugin install "$market#plugins/c" --trust
	atf_check -o 'inline:c-lsp is up to date.\ndocuments is up to date.\n' kigi plugin update
	atf_check -s exit:1 -e 'match:install some/where@v1' kigi plugin install "$market#far" --trust
}

test_case secrets_among_skills_and_plugins_stay_hidden_from_tools
secrets_among_skills_and_plugins_stay_hidden_from_tools() {
	cached=$HOME/.claude/plugins/cache/market/demo/1.0
	data=$HOME/.local/state/kigi-plugin-data
	plugin "$cached"
	skill ../.claude/skills/mine
	jq -n --arg path "$cached" '{plugins: {"demo@market": [{installPath: $path}]}}' \
	    >../.claude/plugins/installed_plugins.json
	echo '{"enabledPlugins":{"demo@market":true}}' >../.claude/settings.json
	echo '{"box":{"command":"serve","env":{"API_KEY":"SECRET-dummy"}}}' >"$cached/.mcp.json"
	echo KEY=SECRET | tee ../.claude/skills/.env ../.claude/skills/mine/.env >"$cached/.env"
	for tier in '' "$KIGI_BUILD/regress/standin/refuse unshare --"; do
		atf_check -s exit:2 -o match:BODY:.*mine -o match:BODY:.*deploy -o not-match:SECRET -e ignore \
		    -x "$tier kigi sandbox run --min-tier landlock -- grep -r '' ~/.claude/skills $cached"
		atf_check -o 'match:box.*serve' -e ignore -x "$tier kigi --min-tier landlock mcp list"
	done
	mkdir -p ../.local/bin
	atf_check kigi sandbox run --add-dir ../.local -- touch ../.local/bin/control
	atf_check -s exit:1 -e ignore kigi sandbox run --add-dir ../.local -- mkdir -p "$data/demo/venv"
	talkative_model
	hook_writes first --add-dir ../.local
	atf_check test -s "$data/demo/kept"
}

test_case editors_plugin_dirs_load_for_that_session_alone
editors_plugin_dirs_load_for_that_session_alone() {
	plugin ../.kit
	talkative_model
	atf_check -o 'match:must be absolute' -e ignore "$KIGI_SOURCE/regress/server/acp.py" kigi agent stdio <<-END
		call init initialize {"protocolVersion":1}
		call relative session/new {"cwd":"@cwd","_meta":{"pluginDirs":["../.kit"]}}
		call with session/new {"cwd":"@cwd","_meta":{"pluginDirs":["$HOME/.kit"]}}
		prompt first /deploy
		wait first
		call without session/new {"cwd":"@cwd"}
		prompt second /deploy
		wait second
	END
	atf_check -o 'inline:first\n' cat hooked
	request_has 1 '^BODY:../.kit/skills/deploy'
	request_lacks 2 skills/deploy
}

test_case requirements_restrict_plugins_and_http_hooks
requirements_restrict_plugins_and_http_hooks() {
	prepare_etc
	plugin good/demo
	plugin bad/demo
	printf '[plugins]\nallowed = ["%s/good/*"]\n[hooks]\nallowed_hosts = []\n' "$PWD" \
	    >"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e 'match:does not allow plugins' with_etc kigi plugin install ./bad/demo --trust
	atf_check -o ignore kigi plugin install ./bad/demo --trust
	talkative_model
	atf_check -o ignore -e 'match:does not allow plugins' with_etc kigi -p task
	atf_check test ! -e hooked
	atf_check -o ignore with_etc kigi plugin install ./good/demo --trust

	origins
	hook $MINE/post.json Stop '' "{\"type\":\"http\",\"url\":\"http://127.0.0.1:$HTTP/hello\"}"
	atf_check -o ignore -e 'match:does not let a hook post' with_etc kigi -p task
	atf_check -o match:first cat hooked
	origin_missed accepted
	sed -i "s/\[\]/[\"127.0.0.1:$HTTP\"]/" "$TOP/etc-kigi/requirements.toml"
	atf_check -o ignore -e 'not-match:does not let' with_etc kigi -p task
	origin_saw /hello
}

test_case import_copies_claudes_settings_once_and_keeps_the_rest
import_copies_claudes_settings_once_and_keeps_the_rest() {
	atf_check -s exit:1 -e 'match:no permission rule' kigi import-claude
	mkdir ../.claude
	echo '{"permissions":{"allow":["Bash(make *)"],"deny":["Bash(rm *)"],"defaultMode":"acceptEdits"}}' \
	    >../.claude/settings.json
	cat >../.claude.json <<-'END'
		{"mcpServers":{"near":{"command":"serve","args":["a \"b\""],"env":{"TOKEN":"dummy-token"}},
		"far":{"type":"sse","url":"https://far.invalid/sse","headers":{"X-Team":"blue"}}}}
	END
	printf '# mine\r\n[permission]\r\nallow = ["Read"]\r\n' | configure
	cp ../.kigi/config.toml before
	atf_check -s exit:1 -e 'match:permission.deny: Bash\(rm' -e 'match:near: serve' -e not-match:dummy-token \
	    kigi import-claude </dev/null
	atf_check cmp before ../.kigi/config.toml
	for copy in first second; do
		echo y | atf_check -e match:Copied kigi import-claude
		cp ../.kigi/config.toml $copy
	done
	atf_check cmp first second
	rm -r ../.claude ../.claude.json
	atf_check -o match:Read -o 'match:Bash\(make' -o 'match:deny +Bash\(rm' -o 'match:mode +acceptEdits' kigi inspect
	atf_check -o 'match:^# mine' -o 'match:"TOKEN" = "dummy-token"' -o 'match:"X-Team" = "blue"' cat first
	atf_check -o 'match:near.*serve a "b"' -o 'match:far.*sse' kigi mcp list
}

test_case hooks_tab_reloads_adds_and_removes
hooks_tab_reloads_adds_and_removes() {
	hook more/guard.json PreToolUse no.sh
	script more/no.sh 'echo Added. >&2; exit 2'
	model <<-'END'
		run echo changed >>mine.sh
		say Done.
		run true
		say Again.
	END
	terminal 100 30
	launch --yolo
	enter /hooks
	see 'There are no hooks'
	script mine.sh 'echo >stopped'
	hook $MINE/mine.json Stop "$PWD/mine.sh"
	press r
	see 'Stop  /'
	echo '{' >$MINE/mine.json
	# The rows stay, however long it takes to read them again.
	kill -STOP "$(helper_pid kigi-worker)"
	press r f
	await shows_in_order 'enabled only' 'Stop  /'
	kill -CONT "$(helper_pid kigi-worker)"
	see mine.json:
	press Escape
	gone 'Hooks · Plugins'
	enter task
	see 'Done in'
	result_has 1 'Read-only file system'
	atf_check test -e stopped

	enter /hooks
	see 'Stop  /'
	press a
	see 'Add hooks'
	enter ./more
	answer 'Install the plugin more?' 1
	see 'PreToolUse  no.sh'
	press Escape
	gone 'Hooks · Plugins'
	enter again
	finished Again.
	atf_check -o 'match:Refused by a hook: Added' cat "$MODEL/4.text"
	enter /hooks
	see 'PreToolUse  no.sh'
	press j x
	answer 'Uninstall the plugin more?' 1
	see 'Uninstalled more'
	atf_check -o empty ls -A ../.kigi/plugins
}

test_case extensions_view_installs_and_switches_without_a_restart
extensions_view_installs_and_switches_without_a_restart() {
	plugin source
	# shellcheck disable=SC2016 # for the hook's shell
	hook source/hooks/hooks.json UserPromptSubmit 'echo >>$CLAUDE_PROJECT_DIR/prompts'
	talkative_model
	terminal 100 30
	launch
	press C-l
	see 'There are no plugins'
	press a
	see 'Add a plugin'
	enter ./source
	see 'hook UserPromptSubmit: echo'
	answer 'Install the plugin demo?' 1
	see '1.0 · user'
	press Enter
	see critic
	press Tab
	see 'plugin: demo'
	write /check
	gone deploy
	press Enter Space
	see '[disabled]'
	press Escape
	see deploy
	press Escape
	gone 'Hooks · Plugins'

	write /dep
	see 'plugin: demo · About'
	enter 'loy now'
	see 'Done in'
	request_has 1 '^BODY:source/skills/deploy'
	request_lacks 1 '^- check-work'
	enter /hooks
	see 'UserPromptSubmit  echo'
	press Space
	see '[disabled]'
	press Escape
	gone 'Hooks · Plugins'

	mkdir -p .kigi/commands
	echo 'Fresh orders.' >.kigi/commands/help.md
	write /
	write local:
	see 'Fresh orders'
	press Enter
	await test -e "$MODEL/2.text"
	request_has 2 '^Fresh orders'
	atf_check -o 'inline:\n' cat prompts
}
