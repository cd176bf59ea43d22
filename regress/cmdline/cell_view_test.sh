#!/usr/bin/env atf-sh
# What each profile lets a command read and write.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

test_case only_the_workspace_is_writable
only_the_workspace_is_writable() {
	mkdir "$HOME/other" "$TOP/outside"
	echo old >"$HOME/other/file"
	allowed 'echo new >file && cat ~/other/file' -o 'inline:old\n'
	atf_check -o 'inline:new\n' cat file
	ln -s "$HOME/other" link
	for command in 'echo new >~/other/file' 'touch ~/new' "touch $TOP/outside/new" \
	    'touch link/new' 'chmod 600 ~/other/file' 'ln ~/other/file hard' 'rm ~/other/file'; do
		refused_only_inside "$command"
	done
}

test_case dot_entries_are_hidden_but_for_toolchains
dot_entries_are_hidden_but_for_toolchains() {
	mkdir -p "$HOME/.ssh" "$HOME/snap" "$HOME/.pyenv" "$HOME/.cargo/bin" "$HOME/.tool/bin"
	for file in .ssh/id .netrc snap/key .cargo/credentials.toml .tool/key .pyenv/version \
	    .cargo/bin/cargo .tool/bin/tool; do
		echo text >"$HOME/$file"
	done
	PATH=$PATH:$HOME/.tool/bin
	allowed 'cd; cat .pyenv/version .cargo/bin/cargo .tool/bin/tool' -o 'inline:text\ntext\ntext\n'
	for file in .ssh/id .netrc snap/key .cargo/credentials.toml .tool/key; do
		refused_only_inside "cat ~/$file"
	done
	for file in .bashrc .pyenv/version .cargo/bin/cargo .tool/bin/tool; do
		refused_only_inside "echo changed >~/$file"
	done
}

test_case keys_linked_from_dotfiles_are_hidden
keys_linked_from_dotfiles_are_hidden() {
	mkdir -p "$HOME/dotfiles/ssh"
	echo key >"$HOME/dotfiles/ssh/id"
	echo plain >"$HOME/dotfiles/vimrc"
	ln -s dotfiles/ssh "$HOME/.ssh"
	allowed 'cat ~/dotfiles/vimrc' -o 'inline:plain\n'
	refused_only_inside 'cat ~/dotfiles/ssh/id'
}

test_case a_link_on_the_path_reveals_nothing
a_link_on_the_path_reveals_nothing() {
	mkdir "$HOME/.ssh"
	echo key >"$HOME/.ssh/id"
	PATH=$PATH:$PWD/bin
	allowed 'ln -s ~/.ssh bin'
	refused_only_inside 'cat bin/id'
}

test_case other_homes_are_hidden
other_homes_are_hidden() {
	script='mount -t tmpfs home /home; mkdir /home/other; echo diary >/home/other/diary'
	atf_check -o inline:'diary\n' -x "unshare -Urm sh -ec '$script
	    kigi sandbox run -- ls /home; kigi sandbox run --sandbox devbox -- ls /home/other'"
}

test_case caches_are_the_projects_own
caches_are_the_projects_own() {
	mkdir -p "$HOME/.npm" "$HOME/second"
	echo real >"$HOME/.npm/package"
	allowed 'echo mine >~/.npm/package && mkdir ~/.cache/pip ~/.cargo/registry'
	allowed 'cat ~/.npm/package' -o 'inline:mine\n'
	atf_check -o 'inline:real\n' cat "$HOME/.npm/package"
	cd ../second || atf_fail cd
	refused 'cat ~/.npm/package'
}

test_case a_cache_that_cannot_be_made_is_left_out
a_cache_that_cannot_be_made_is_left_out() {
	touch "$HOME/.cache"
	allowed 'mkdir -p "$XDG_CACHE_HOME/pip" && echo "$XDG_CACHE_HOME"' -o 'inline:/tmp/.cache\n'
}

test_case read_only_writes_only_temporary_files
read_only_writes_only_temporary_files() {
	echo old >file
	flags='--sandbox read-only'
	allowed 'cp file /tmp/copy && cat /tmp/copy' -o 'inline:old\n'
	refused_only_inside 'echo new >file'
}

test_case strict_reads_only_the_workspace_and_system
strict_reads_only_the_workspace_and_system() {
	echo text | tee "$HOME/notes" >"$TOP/notes"
	allowed "cat ~/notes $TOP/notes" -o 'inline:text\ntext\n'
	flags='--sandbox strict'
	allowed 'id -un >file && python3 -c pass'
	refused 'cat ~/notes'
	refused "cat $TOP/notes"
	refused 'touch /new'
}

test_case devbox_reaches_all_but_kigis_own
devbox_reaches_all_but_kigis_own() {
	mkdir "$HOME/.ssh"
	echo key | tee "$HOME/.ssh/id" >.env
	touch "$HOME/.kigi/config.toml"
	program=$(kigi_with unused /bin/true)
	PATH=$(dirname "$program"):$PATH
	flags='--sandbox devbox'
	allowed "cat ~/.ssh/id .env && touch ~/.bashrc $TOP/new" -o 'inline:key\nkey\n'
	for command in 'cat ~/.kigi/config.toml' 'touch ~/.kigi/sandbox.toml' 'mv ~/.kigi ~/moved' \
	    'touch ~/.local/state/kigi-sandbox-preference/x.json' 'mv ~/.local ~/moved' \
	    "rm $program" "touch $TOP/install/libexec/kigi/new" "mv $TOP/install $TOP/moved"; do
		refused "$command"
	done
}

test_case grants_open_what_they_name
grants_open_what_they_name() {
	mkdir -p "$HOME/.data" "$TOP/scratch" vendor
	echo text >"$HOME/.data/file"
	echo KEY=1 >"$TOP/scratch/.env"
	refused 'cat ~/.data/file'
	refused "touch $TOP/scratch/new"
	profile <<-EOF
		read_only = ["~/.data", "vendor"]
		read_write = ["$TOP/scratch"]
	EOF
	allowed "cp ~/.data/file $TOP/scratch/new"
	refused 'touch ~/.data/new'
	refused 'touch vendor/new'
	refused "cat $TOP/scratch/.env"
}

test_case a_grant_through_a_tools_link_stops_the_launch
a_grant_through_a_tools_link_stops_the_launch() {
	mkdir out "$HOME/other"
	ln -s other "$HOME/mine"
	echo 'read_write = ["out", "~/mine"]' | profile
	flags='--sandbox custom'
	allowed 'touch out/new ~/mine/new && rm -r out/new'
	rmdir out
	ln -s "$HOME/other" out
	launch_stops 'passes through the symbolic link .*/out'
}

test_case denied_files_cannot_be_touched
denied_files_cannot_be_touched() {
	mkdir -p deep/er private
	echo text | tee deep/er/key.pem private/file exact "$HOME/outside.pem" >deep/plain
	profile <<-EOF
		deny = ["**/*.pem", "private", "exact", "~/*.pem"]
	EOF
	allowed 'cat deep/plain && mv deep/plain moved && ln moved deep/er/link' -o 'inline:text\n'
	for command in 'cat deep/er/key.pem' 'cat private/file' 'cat exact' 'cat ~/outside.pem' \
	    'echo new >exact' 'chmod 644 exact' 'ln exact hard' 'mv exact other' 'rm exact' \
	    'mv deep/er deep/other' 'mv deep other' 'mv private other'; do
		refused "$command"
	done
	atf_check -o 'inline:text\n' cat exact
}

test_case no_command_runs_while_a_guard_is_missing
no_command_runs_while_a_guard_is_missing() {
	# A mask is as long as its file.
	truncate -s 1M .env
	limited='trap "" XFSZ; ulimit -f 256; exec kigi sandbox run -- touch ran'
	atf_check -s exit:1 -e 'match:cannot guard .*/\.env: File too large' sh -c "$limited"
	atf_check test ! -e ran
	echo KEY=1 >.env
	atf_check sh -c "$limited"
	atf_check test -e ran
}

test_case env_files_are_hidden_until_granted
env_files_are_hidden_until_granted() {
	mkdir -p app venv/.env
	echo KEY=1 | tee .env app/.env.local .env.example real venv/.env/file >/dev/null
	ln -s real .env.linked
	allowed 'cat .env.example venv/.env/file' -o 'inline:KEY=1\nKEY=1\n'
	for file in .env app/.env.local .env.linked; do
		refused_only_inside "cat $file"
	done
	refused 'echo KEY=2 >.env'
	profile <<-EOF
		read_only = [".env"]
	EOF
	allowed 'cat .env' -o 'inline:KEY=1\n'
	refused 'cat app/.env.local'
}

test_case closing_a_directory_does_not_unhide_it
closing_a_directory_does_not_unhide_it() {
	mkdir app
	echo KEY=1 >app/.env
	allowed 'chmod 0 app'
	refused 'chmod 755 app; cat app/.env'
	chmod 755 app
}

test_case a_secret_that_arrives_or_is_replaced_is_hidden
a_secret_that_arrives_or_is_replaced_is_hidden() {
	echo KEY=old >.env
	model <<-'END'
		run touch first; until [ -e replaced ]; do sleep 0.02; done; while cat .env >/dev/null; do sleep 0.02; done; echo masked
		run cat .env late.pem; echo KEY=own >.env.test
		run cat .env.test
		say Done.
	END
	profile <<-EOF
		deny = ["*.pem"]
	EOF
	kigi -p task --yolo --sandbox custom >/dev/null &
	wait_until test -e first
	echo KEY=new | tee late.pem >new
	mv new .env
	touch replaced
	wait $! || atf_fail "kigi failed"
	result_has 1 masked
	result_lacks 2 KEY=
	result_has 3 KEY=own
}

test_case the_home_as_workspace_keeps_its_dot_entries
the_home_as_workspace_keeps_its_dot_entries() {
	echo text >"$HOME/.bashrc"
	cd "$HOME" || atf_fail cd
	flags=--allow-home
	allowed 'touch project/new'
	for command in 'cat .bashrc' 'echo new >.bashrc' 'touch .profile' 'mkdir .claude'; do
		refused "$command"
	done
	cd "$TOP" || atf_fail cd
	allowed 'touch new home/project/newer'
	refused 'cat home/.bashrc'
	refused 'mv home moved'
}

test_case linked_and_hidden_places_work
linked_and_hidden_places_work() {
	mkdir -p "$HOME/.config/editor" "$HOME/.config/keys"
	ln -s home "$TOP/link"
	HOME=$TOP/link
	cd "$HOME/.config/editor" || atf_fail cd
	allowed 'touch new ~/.config/editor/newer && ls ~/.config' -o 'inline:editor\n'
	atf_check -o 'inline:new\nnewer\n' ls
}

test_case a_home_and_workspace_under_tmp_work
a_home_and_workspace_under_tmp_work() {
	as_root 'export HOME=/tmp/a/home; mkdir -p $HOME/.ssh /tmp/b/work; touch /tmp/other
	    cd /tmp/b/work; kigi sandbox run -- sh -c "touch new /tmp/private; ls -d /tmp/o* ~/.ssh
	    mv /tmp/b /tmp/c" 2>/dev/null || ls . /tmp' >"$TOP/out"
	atf_check -o 'inline:.:\nnew\n\n/tmp:\na\nb\nother\n' cat "$TOP/out"
	as_root 'cd /tmp; kigi sandbox run -- sh -c "touch new; echo \$TMPDIR"; ls' >"$TOP/out"
	atf_check -o 'inline:/var/tmp\nnew\n' cat "$TOP/out"
}

test_case nothing_is_left_in_the_project
nothing_is_left_in_the_project() {
	repository
	echo KEY=1 >.env
	find . | sort >"$TOP/before"
	allowed 'find . | sort' -o "file:$TOP/before"
	atf_check -o "file:$TOP/before" -x 'find . | sort'
}

test_case explain_names_the_rule_and_the_grant
explain_names_the_rule_and_the_grant() {
	repository
	mkdir "$HOME/.ssh" "$HOME/other"
	touch .env "$HOME/.ssh/id" "$HOME/other/file"
	while read -r path expected; do
		atf_check -o "match:$expected" -x "kigi sandbox explain '$path' | tr -s ' \n' ' '"
	done <<-EOF
		./file read:? (true|yes) write:? (true|yes)
		./.env read:? (false|no) .*files are hidden.*read_only = \\["$PWD/.env"\\]
		~/.ssh/id read:? (false|no) .*dot-entries.*read_only = \\["$HOME/.ssh/id"\\]
		../other/file (true|yes) write:? (false|no) .*read_write = \\["$HOME/other"\\]
		./.git/config write:? (false|no) .*tells git what to run
		./.git/commondir write:? (false|no) .*tells git what to run
		~/.kigi/auth.json read:? (false|no) .*under every profile
	EOF
}

test_case an_edit_rule_binds_the_shell_also_for_new_files
an_edit_rule_binds_the_shell_also_for_new_files() {
	mkdir -p ci src
	echo text | tee ci/job src/a.lock >src/a.c
	configure <<-'EOF'
		[permission]
		deny = ["Edit(ci/**)", "Edit(**/*.lock)"]
	EOF
	allowed 'cat ci/job src/a.lock >src/a.c'
	for command in 'echo new >ci/job' 'touch ci/new' 'echo new >src/a.lock' 'mv src moved'; do
		refused "$command"
	done
}
