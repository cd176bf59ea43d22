#!/usr/bin/env atf-sh
# Limits on a cell, its package caches, and GPU devices. Every runaway here stops by itself.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

setting() {
	printf '[sandbox]\n%s\n' "$1" | configure
}

test_case too_many_processes_end_that_command_alone
too_many_processes_end_that_command_alone() {
	allowed 'for i in $(seq 60); do sleep 20 & done'
	setting 'max_processes = 24'
	model <<-'END'
		run sleep 20 >/dev/null 2>&1 & echo $! >server
		run for i in $(seq 60); do sleep 20 & done; wait
		run kill $(cat server) && echo answered
		say Done.
	END
	atf_check -o ignore -e 'match:more than 24 processes' kigi -p task --yolo
	result_has 2 'Killed by signal 9'
	result_has 2 max_processes
	result_has 3 '^answered'
	refused_only_inside 'ulimit -p 1000'
	allowed 'for i in $(seq 26); do sleep 20 & done; wait' -s exit:137 -e match:max_processes
}

test_case too_much_memory_ends_the_largest_process
too_much_memory_ends_the_largest_process() {
	setting 'max_memory_mb = 200'
	cat >hog.py <<-'EOF'
		import mmap, os, sys, time
		reserved = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE)
		held = b"x" * (int(sys.argv[1]) << 20)
		os.fork() and os.fork() and os.fork()
		time.sleep(float(sys.argv[2]))
	EOF
	# Neither address space nor the pages that four processes share count against it.
	allowed 'python3 hog.py 80 0.6'
	allowed 'python3 hog.py 260 20; echo $?' -o 'inline:137\n' \
	    -e 'match:killed python3, .* 200 MiB of memory'
	host_refuses
	flags='--min-tier landlock'
	allowed 'python3 hog.py 260 20; echo $?' -o 'inline:137\n' -e 'match:killed python3'
}

test_case a_full_tmp_does_not_stop_kigi
a_full_tmp_does_not_stop_kigi() {
	allowed 'for d in /tmp /var/tmp /dev/shm /run; do head -c 5M /dev/zero >$d/big || exit; done'
	setting 'max_temp_mb = 4'
	model <<-'END'
		run for d in /tmp /var/tmp /dev/shm /run; do head -c 5M /dev/zero >$d/big; done
		run seq 20000
		run rm /tmp/big && head -c 3M /dev/zero >/tmp/fits && echo room
		say Done.
	END
	atf_check -o ignore kigi -p task --yolo
	atf_check -o 'inline:4\n' grep -c 'No space left' "$MODEL/result.1"
	result_has 2 '^20000'
	result_has 3 '^room'
}

test_case the_administrator_caps_the_limits
the_administrator_caps_the_limits() {
	prepare_etc
	setting 'max_temp_mb = 8'
	for pair in 4:4M 16:8M; do
		printf '[sandbox]\nmax_temp_mb = %s\n' "${pair%:*}" >"$TOP/etc-kigi/requirements.toml"
		atf_check -o "match:^ *${pair#*:}" with_etc kigi sandbox run -- df -BM --output=size /tmp
	done
}

test_case gpu_devices_are_opt_in
gpu_devices_are_opt_in() {
	# /dev/zero stands in for each device, in a /dev of the test's own.
	cat >"$TOP/with_gpu" <<-'EOF'
		mkdir -p dev && mount -t tmpfs dev dev && mkdir dev/dri dev/pts dev/shm
		for name in null zero urandom nvidia0 nvidiactl dri/renderD128 dri/card0; do
			touch dev/$name
			case $name in null | urandom) from=$name ;; *) from=zero ;; esac
			mount --bind /dev/$from dev/$name
		done
		mount --rbind dev /dev
		exec kigi sandbox run -- sh -c 'for name in nvidia0 nvidiactl dri/renderD128 dri/card0
		    do test -c /dev/$name && echo >/dev/$name && echo $name; done; true'
	EOF
	atf_check unshare -Urm sh -e "$TOP/with_gpu"
	setting 'gpu = true'
	atf_check -o 'inline:nvidia0\nnvidiactl\ndri/renderD128\n' unshare -Urm sh -e "$TOP/with_gpu"
	prepare_etc
	printf '[sandbox]\ngpu = false\n' >"$TOP/etc-kigi/requirements.toml"
	atf_check with_etc unshare -m sh -e "$TOP/with_gpu"
}

test_case the_persons_packages_are_read_and_never_changed
the_persons_packages_are_read_and_never_changed() {
	mkdir -p ~/.cargo/registry ~/.m2/repository
	echo real | tee ~/.cargo/registry/crate ~/.cargo/credentials.toml ~/.m2/settings.xml >~/.m2/repository/jar
	allowed 'cat ~/.m2/repository/jar; cd ~/.cargo/registry; echo changed >>crate; touch new' \
	    -o 'inline:real\n'
	allowed 'cat ~/.cargo/registry/crate; rm ~/.m2/repository/jar' -o 'inline:real\nchanged\n'
	atf_check -o 'inline:real\nreal\n' cat ~/.cargo/registry/* ~/.m2/repository/jar
	refused_only_inside 'cat ~/.cargo/credentials.toml || cat ~/.m2/settings.xml'
	mkdir ../other
	cd ../other || atf_fail cd
	allowed 'cat ~/.cargo/registry/*' -o 'inline:real\n'
	setting 'deny = ["~/.cargo/registry/crate"]'
	refused 'cat ~/.cargo/registry/crate'
}

test_case two_live_cells_keep_their_layers_apart
two_live_cells_keep_their_layers_apart() {
	mkdir -p ~/.npm/_cacache
	touch ~/.npm/_cacache/real
	boxed 'touch ~/.npm/_cacache/first started; until [ -e done ]; do sleep 0.02; done' &
	wait_until test -e started
	allowed 'ls ~/.npm/_cacache; touch done' -o 'inline:real\n'
	wait $! || atf_fail "the first cell failed"
	allowed 'ls ~/.npm/_cacache' -o 'inline:first\nreal\n'
}

test_case worktrees_share_a_configurable_cache
worktrees_share_a_configurable_cache() {
	repository
	mkdir part "$TOP/other"
	git worktree add -q "$TOP/tree"
	setting 'cache_dir = "~/.packages"'
	allowed 'touch ~/.npm/package'
	atf_check test -e ~/.packages/*/npm/package -a ! -e ~/.cache/kigi
	for workspace in "$PWD/part" "$TOP/tree"; do
		cd "$workspace" || atf_fail cd
		allowed 'test -e ~/.npm/package'
	done
	cd "$TOP/other" || atf_fail cd
	refused 'test -e ~/.npm/package'
	sed -i "s|~/.packages|$PWD/cache|" ~/.kigi/config.toml
	allowed true -e 'match:no package caches, since tools could change'
}

test_case the_least_recently_used_cache_goes
the_least_recently_used_cache_goes() {
	setting 'max_cache_mb = 5'
	mkdir ../old ../recent
	for name in old recent; do
		flags="--cwd ../$name"
		allowed "mkdir ~/.npm/$name; head -c 3M /dev/zero >~/.npm/$name/file; chmod 500 ~/.npm/$name"
	done
	root=~/.cache/kigi
	old=$(dirname "$root"/*/npm/old)
	touch -d yesterday "$old/../lock" "$root/unrelated"
	rm -f "$root/trimmed"
	flags=
	boxed 'until [ -e done ]; do sleep 0.02; done' &
	wait_until test -e "$root/trimmed"
	touch 'done'
	wait $! || atf_fail "kigi failed"
	atf_check -o 'inline:recent\nunrelated\n' -x \
	    "find $root -name old -o '(' -name recent -o -name unrelated ')' -printf '%f\n' | sort
	    find $root -name old"
}

test_case commands_are_the_first_that_the_kernel_kills
commands_are_the_first_that_the_kernel_kills() {
	atf_check -o not-inline:'800\n' cat /proc/self/oom_score_adj
	atf_check -o inline:'800\n' kigi sandbox run -- cat /proc/self/oom_score_adj
}
