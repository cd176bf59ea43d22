#!/usr/bin/env atf-sh
# Installing, from the Debian package and by `make install`, on a /usr and /var of the test's own.
. "$KIGI_SOURCE/regress/cmdline/users.sh"

# Makes /mnt/kigi a checkout of the files that git tracks. It gets the objects that were compiled
# from those same files, and so has only to link.
check_out() {
	mkdir -p /mnt/kigi/build
	git -c safe.directory="$KIGI_SOURCE" --git-dir="$KIGI_SOURCE/.git" ls-files >"$TOP/tracked" ||
	    atf_skip "the sources are not a git checkout"
	tar -C "$KIGI_SOURCE" --format=posix -cf - -T "$TOP/tracked" | tar -C /mnt/kigi --no-same-owner -xf -
	atf_check cp -R --preserve=timestamps "$KIGI_BUILD/obj" /mnt/kigi/build
}

# Makes /usr writable. The directories on standard input are made beforehand, because those of the
# host belong to a user who is unknown here and cannot be copied up.
cover_usr() {
	mkdir -p /mnt/upper /mnt/overlay-work
	(cd /mnt/upper && xargs mkdir -p)
	atf_check mount -t overlay -o userxattr,lowerdir=/usr,upperdir=/mnt/upper,workdir=/mnt/overlay-work \
	    overlay /usr
}

# Removes every trace of the sources and their build, and has a user do a task.
works_without_the_checkout() {
	model_for alice <<-'END'
		call read_file {"target_file":"sum.sh"}
		call search_replace {"file_path":"sum.sh","old_string":"-","new_string":"+"}
		run sh sum.sh; cat ~/.kigi/config.toml
		say Done.
	END
	rm -rf /mnt/kigi
	atf_check mount -t tmpfs tmpfs "$KIGI_SOURCE"
	atf_check mount -t tmpfs tmpfs "$KIGI_BUILD"
	atf_check as_alice sh -c 'echo "expr 40 - 2" >sum.sh'
	atf_check -o "inline:$1/bin/kigi\n" as_alice sh -c 'command -v kigi'
	atf_check -o 'inline:Done.\n' -e ignore as_alice kigi -p 'mend the sum' --yolo
	result_has 3 '^42$'
	result_lacks 3 "$MODEL_KEY"
	atf_check -o not-match:FAILED as_alice kigi doctor
}

# The host's parser only compiles: it is told to leave the kernel and its cache alone.
check_profile() {
	atf_check -o "match:^profile .*\"$1/libexec/kigi/kigi-worker\"" -o 'match:^  userns,$' \
	    cat "$1/share/kigi/apparmor"
	cp "$1/share/kigi/apparmor" "$TOP/profile"
	# AppArmor 3 knows neither of these lines.
	[ -e /etc/apparmor.d/abi/4.0 ] || sed -i 's|abi/4.0|abi/3.0|; /^  userns,$/d' "$TOP/profile"
	atf_check -e ignore apparmor_parser --skip-kernel-load --skip-cache --quiet "$TOP/profile"
}

test_case the_package_is_clean_installs_and_works
the_package_is_clean_installs_and_works() {
	users_start
	check_out
	atf_check -o ignore -e ignore env DEB_BUILD_OPTIONS=noautodbgsym make -C /mnt/kigi deb
	mv /mnt/kigi/build/deb/kigi_*.deb /mnt/kigi.deb
	atf_check -o not-match:^E: -e ignore lintian --fail-on error /mnt/kigi.deb
	atf_check -o 'match:libseccomp \(= ' dpkg-deb --field /mnt/kigi.deb Built-Using
	atf_check_equal "$(kigi version --json | jq -r .kigi)" "$(dpkg-deb --field /mnt/kigi.deb Version)"

	dpkg-deb --fsys-tarfile /mnt/kigi.deb | tar -t | sed -n 's|^\./\(usr/\)\?\(.*/\)$|\2|p' >directories
	cover_usr <directories
	mkdir -p /mnt/var/lib/dpkg/info /mnt/var/log
	cp /var/lib/dpkg/status /mnt/var/lib/dpkg
	atf_check mount --bind /mnt/var /var
	# Without /sys, AppArmor counts as off, so the package's script loads no profile.
	atf_check mount -t tmpfs tmpfs /sys
	sed -i '/^kigi-/d' /etc/passwd /etc/group
	has_apparmor_4=$(ls /etc/apparmor.d/abi/4.0 2>/dev/null)
	atf_check -o ignore -e ignore dpkg --install /mnt/kigi.deb
	atf_check -o ignore getent passwd kigi-key
	atf_check -o ignore getent group kigi-users
	[ -n "$has_apparmor_4" ] || atf_check test ! -L /etc/apparmor.d/kigi-worker
	atf_check -o ignore -e ignore systemd-analyze verify --man=no kigi-key@a.socket kigi-key@a.service
	atf_check -o ignore ls /usr/share/man/man1/kigi.1.gz /usr/share/man/man8/kigi-keyd.8.gz \
	    /usr/share/man/man5/kigi-config.5.gz /usr/share/man/man7/kigi-sandbox.7.gz \
	    /usr/share/bash-completion/completions/kigi /usr/share/zsh/vendor-completions/_kigi \
	    /usr/share/fish/vendor_completions.d/kigi.fish /usr/share/doc/kigi/examples/requirements.toml
	check_profile /usr
	works_without_the_checkout /usr

	touch /etc/apparmor.d/abi/4.0
	atf_check -o ignore -e ignore dpkg --install /mnt/kigi.deb
	atf_check cmp /etc/apparmor.d/kigi-worker /usr/share/kigi/apparmor
	atf_check -o ignore -e ignore dpkg --purge kigi
	atf_check find /mnt/upper /etc/apparmor.d -path '*kigi*'
}

test_case make_install_works_from_a_fresh_checkout
make_install_works_from_a_fresh_checkout() {
	users_start
	check_out
	echo local/bin local/libexec local/lib/systemd/system local/lib/sysusers.d local/share/doc \
	    local/share/man/man1 local/share/man/man5 local/share/man/man7 local/share/man/man8 \
	    local/share/zsh/site-functions \
	    local/share/fish/vendor_completions.d local/share/bash-completion/completions >directories
	cover_usr <directories
	atf_check -o ignore -e ignore sh -c 'umask 077 && make -C /mnt/kigi install'
	check_profile /usr/local
	works_without_the_checkout /usr/local
}
