#!/usr/bin/env atf-sh
# The landlock tier: how a host comes to have it, and what it does with files.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

test_case it_runs_only_once_accepted
it_runs_only_once_accepted() {
	host_refuses
	launch_stops "refuses user namespaces.*git's hooks.*\.env.*AppArmor.*--min-tier landlock"
	echo 'say Done.' | model
	atf_check -s exit:1 -e 'match:--min-tier landlock' kigi -p task --yolo
	atf_check -s exit:1 -o 'match:sandbox +FAILED.*landlock tier' -e 'match:weaker sandbox' \
	    -x 'echo n | kigi doctor'
	status_is --min-tier=landlock tier=landlock
	status_is --sandbox=off tier=none
	launch_stops 'To accept that'

	atf_check -o 'match:sandbox +ok +tier landlock.*\.env' -e 'match:Accept\?' \
	    -x 'echo y | kigi doctor'
	status_is enabled=true tier=landlock
	allowed 'echo started' -o 'inline:started\n'
	atf_check -o 'match:"tier".*landlock' kigi sandbox log --json
	flags='--min-tier full'
	launch_stops 'min_tier is "full"'
}

test_case a_project_cannot_accept_it
a_project_cannot_accept_it() {
	host_refuses
	mkdir .kigi
	printf '[sandbox]\nmin_tier = "landlock"\n' >.kigi/config.toml
	flags=--trust
	launch_stops 'To accept that'
}

test_case the_requirements_are_a_floor
the_requirements_are_a_floor() {
	need_namespaces
	host_refuses
	prepare_etc
	printf '[sandbox]\nmin_tier = "full"\n' >"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e 'match:min_tier is "full"' \
	    with_etc kigi sandbox run --min-tier landlock -- true
	atf_check with_etc "$plain_kigi" sandbox run -- true
	printf '[sandbox]\nmin_tier = "landlock"\n' >"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e 'match:To accept that' with_etc kigi sandbox run -- true
	atf_check with_etc kigi sandbox run --min-tier landlock -- true
}

# AppArmor lets unshare() pass and refuses the mounts. Podman refuses only a new /proc.
test_case each_step_of_the_set_up_is_probed
each_step_of_the_set_up_is_probed() {
	need_namespaces
	for refusal in unshare=28 mount=13 fsmount move_mount setns chroot; do
		landlock_tier $refusal
		status_is tier=landlock
	done
	atf_check -o 'match:tier +full' "$plain_kigi" sandbox status
	landlock_tier unshare=12
	launch_stops 'cannot set up the sandbox: unshare: Cannot allocate memory'
}

test_case without_landlock_nothing_runs
without_landlock_nothing_runs() {
	landlock_tier landlock_create_ruleset=38
	launch_stops 'no Landlock.*lsm=.*WSL2'
	atf_check -s exit:1 -o 'match:no Landlock' -x 'kigi doctor 2>&1'
}

test_case only_the_workspace_and_its_own_temp_change
only_the_workspace_and_its_own_temp_change() {
	landlock_tier
	mkdir ~/other
	echo one >~/other/file
	allowed 'mkdir a b; cp ~/other/file a; mv a/file b; ln b/file a; cat a/file' -o 'inline:one\n'
	for change in 'echo two >>~/other/file' 'truncate -s 1 ~/other/file' 'ln ~/other/file link' \
	    'touch ~/new' 'mv ~/other/file .'; do
		refused_only_inside "$change"
	done
	boxed 'echo kept >"$TMPDIR/note"; mkdir -m 0 "$TMPDIR/closed"; echo "$TMPDIR"' >"$TOP/temp"
	atf_check -o match:/tmp cat "$TOP/temp"
	wait_until test ! -e "$(dirname "$(cat "$TOP/temp")")"
	allowed 'echo x >"$XDG_CACHE_HOME/note"; echo x >"$npm_config_cache/note"'
	allowed 'cat "$XDG_CACHE_HOME/note"' -o 'inline:x\n'
	atf_check test ! -e ~/.cache/note -a ! -e ~/.npm
	atf_check -o 'match:write +false' -o 'match:use \$TMPDIR' kigi sandbox explain /dev/shm/new
}

test_case metadata_changes_only_where_files_can
metadata_changes_only_where_files_can() {
	landlock_tier
	mkdir ~/other
	touch ~/other/file file
	ln -s ~/other/file link
	cat >change.py <<-'EOF'
		import errno, os, sys
		path = sys.argv[1]
		for target in path, os.open(path, os.O_RDONLY), f"/proc/self/fd/{os.open(path, os.O_PATH)}":
		    for change in (lambda: os.chmod(target, 0o750), lambda: os.chown(target, os.getuid(), -1),
		                   lambda: os.utime(target, (7, 7)), lambda: os.setxattr(target, "user.a", b"b"),
		                   lambda: os.removexattr(target, "user.a")):
		        try:
		            change()
		            print("ok")
		        except OSError as error:
		            print("ok" if error.errno == errno.ENOTSUP else errno.errorcode[error.errno])
	EOF
	allowed 'python3 change.py file | uniq; stat -c "%a %Y" file' -o 'inline:ok\n750 7\n'
	allowed 'python3 change.py link | uniq; stat -Lc %a link' -o 'inline:EPERM\n644\n'
	atf_check -o 'inline:ok\n' -x 'python3 change.py link | uniq'
	allowed 'touch -hd @9 link; stat -c %Y link ~/other/file' -o 'inline:9\n7\n'
	allowed 'tar cf a.tar file link; mkdir a; tar xpf a.tar -C a; cp -a a b; stat -c "%a %Y" b/file' \
	    -o 'inline:750 7\n'
	refused_only_inside 'chmod 755 ~/.kigi'
}

test_case keys_and_kigis_own_files_are_closed
keys_and_kigis_own_files_are_closed() {
	landlock_tier
	mkdir ~/.ssh ~/.kigi/sessions
	echo secret | tee ~/.ssh/key ~/.kigi/sessions/other >~/notes
	allowed 'cat ~/notes' -o 'inline:secret\n'
	for command in 'cat ~/.ssh/key' 'ls ~/.kigi/sessions' 'cat ~/.kigi/sessions/other' \
	    'cat ~/.kigi/config.toml' 'echo >>~/.kigi/config.toml' "cat /proc/$$/environ" \
	    'touch ~/.local/state/kigi-sandbox-preference/new'; do
		refused_only_inside "$command"
	done
	refused 'cat /proc/$PPID/environ || ls /proc/$PPID/fd/*/'
	atf_check -o 'match:read +false' -o match:dot-entries kigi sandbox explain ~/.ssh/key
	flags='--sandbox strict'
	refused 'cat ~/notes'
	allowed 'touch new'
	flags='--sandbox read-only'
	refused 'rm new || chmod 600 new'
}

test_case another_session_is_out_of_reach
another_session_is_out_of_reach() {
	landlock_tier
	boxed 'echo secret >"$TMPDIR/note"; echo $$ >pid; echo "$TMPDIR" >temp; exec sleep 600' &
	wait_until test -s temp
	refused_only_inside 'cat "$(cat temp)/note"'
	refused_only_inside 'cat "/proc/$(cat pid)/environ"'
	refused_only_inside 'prlimit --pid "$(cat pid)" --core=0'
	[ "$(landlock_abi)" -lt 6 ] || refused_only_inside 'kill -0 "$(cat pid)"'
	kill "$(cat pid)"
	wait
}

test_case a_rule_that_needs_a_mount_stops_the_launch
a_rule_that_needs_a_mount_stops_the_launch() {
	landlock_tier
	mkdir private ~/shared ~/shared/private
	echo secret | tee ~/shared/private/key >~/shared/open
	flags='--sandbox custom'
	echo 'deny = ["private"]' | profile
	launch_stops 'cannot hide .*/private within'
	echo 'deny = ["~/shared/**/*.key"]' | profile
	launch_stops 'cannot hide .*\.key within'
	echo "read_only = [\"$PWD/private\"]" | profile
	launch_stops 'cannot be writable apart from .*/private'
	flags='--deny Edit(private/**)'
	launch_stops 'cannot protect .*/private within'
	flags='--sandbox custom'
	echo 'deny = ["~/shared/private"]' | profile
	allowed 'cat ~/shared/open' -o 'inline:secret\n'
	refused_only_inside 'cat ~/shared/private/key'
}

test_case a_grant_that_holds_kigis_files_stops_the_launch
a_grant_that_holds_kigis_files_stops_the_launch() {
	landlock_tier
	for flags in '--sandbox devbox' "--add-dir $HOME" "--add-dir $KIGI_BUILD"; do
		launch_stops "cannot be writable, because it holds .*kigi's own"
	done
	flags='--add-dir /tmp'
	launch_stops 'cannot be (granted|writable)'
	mkdir ~/other rules
	flags="--add-dir $HOME/other"
	allowed 'touch ~/other/new'
	ln -s "$PWD/rules" ~/.claude
	launch_stops "holds .*/rules, which is kigi's own"
}

test_case git_works_and_what_is_planted_is_set_aside
git_works_and_what_is_planted_is_set_aside() {
	landlock_tier
	repository
	repository ~/other
	git config --global http.extraHeader secret
	touch ~/other/.git/hooks/pre-commit
	allowed 'echo two >file; git commit -qam Second; git log -1 --format=%an' -o 'inline:Tester\n'
	refused_only_inside 'git config http.extraHeader'
	allowed 'echo /elsewhere >.git/commondir' -e 'match:set aside .*commondir'
	allowed 'mkdir sub; echo "gitdir: $HOME/other/.git" >sub/.git' -e ignore
	atf_check test -e ~/other/.git/hooks/pre-commit
}

test_case a_session_edits_and_shares_its_temp
a_session_edits_and_shares_its_temp() {
	landlock_tier
	echo one >script
	echo secret >.env
	chmod 750 script
	model <<-'END'
		call read_file {"target_file":"script"}
		call search_replace {"file_path":"script","old_string":"one","new_string":"two"}
		run echo first >$TMPDIR/note; sleep 600 & echo $! >pid
		run cat $TMPDIR/note; kill $(cat pid) && echo stopped
		call read_file {"target_file":".env"}
		run cat ~/.kigi/config.toml
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p task --yolo
	atf_check -o 'inline:two\n750\n' -x 'cat script; stat -c %a script'
	result_has 4 first
	result_has 4 stopped
	result_lacks 5 secret
	result_has 6 'kept from sandboxed commands'
}

test_case nothing_outlives_the_supervisor
nothing_outlives_the_supervisor() {
	landlock_tier
	kigi sandbox run -- flock lock sh -c \
	    'trap "" TERM; (setsid sleep 600 &); echo "$TMPDIR" >temp; sleep 600' &
	wait_until test -s temp
	atf_check -s exit:1 flock -n lock true
	kill -KILL $!
	wait_until flock -n lock true
	wait_until test ! -e "$(cat temp)"
}

# The second run is as in a container that lacks the capability to shrink the bounding set.
test_case root_keeps_no_capability
root_keeps_no_capability() {
	need_namespaces
	landlock_tier
	touch closed
	chmod 0 closed
	for start in env 'setpriv --bounding-set -setpcap'; do
		as_root "cat closed; $start kigi sandbox run -- sh -c 'id -u; touch new
		    cat closed 2>/dev/null || grep ^Cap[^B] /proc/self/status | cut -f 2 | uniq'" >"$TOP/out"
		atf_check -o 'inline:0\n0000000000000000\n' cat "$TOP/out"
		atf_check rm new
	done
}

# Passes either way, and shows the refusal where interop/kernel_test runs it.
test_case it_takes_landlock_abi_3
it_takes_landlock_abi_3() {
	landlock_tier
	if [ "$(landlock_abi)" -lt 3 ]; then
		launch_stops 'refuses user namespaces.*Linux 6.2 or later'
	else
		allowed true
	fi
}

# The cell's first process meets this refusal while the keeper is already placing guards.
test_case a_refused_network_namespace_is_named
a_refused_network_namespace_is_named() {
	need_namespaces
	start='exec kigi sandbox run -- echo started'
	atf_check -o 'inline:started\n' unshare -Ur sh -c "$start"
	atf_check -s exit:1 -e 'match:a network namespace.*--min-tier landlock' \
	    unshare -Ur sh -ec "echo 0 >/proc/sys/user/max_net_namespaces; $start"
}
