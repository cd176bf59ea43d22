#!/usr/bin/env atf-sh
# The build's own promises: installing, the demonstration, set-up and the structure check.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# The tree is read-only here, and already built.
make_built() {
	atf_check -o ignore make -C "$KIGI_SOURCE" -o all BUILD="$KIGI_BUILD" "$@"
}

# usage: stub NAME SCRIPT
stub() {
	mkdir -p "$TOP/stubs"
	printf '#!/bin/sh\n%s\n' "$2" >"$TOP/stubs/$1"
	chmod +x "$TOP/stubs/$1"
	PATH=$TOP/stubs:$PATH
}

test_case a_staged_install_works_where_it_is_moved
a_staged_install_works_where_it_is_moved() {
	make_built install DESTDIR="$TOP/the stage" PREFIX=/opt/kigi
	atf_check -o 'inline:opt\n' ls "$TOP/the stage"
	mv "$TOP/the stage/opt/kigi" "$HOME/.local"
	atf_check test -s "$HOME/.local/share/man/man1/kigi.1"
	atf_check grep -q 'context_window' "$HOME/.local/share/man/man5/kigi-config.5"
	atf_check grep -q '^\.Ss Profiles' "$HOME/.local/share/man/man7/kigi-sandbox.7"
	ln -s "$HOME/.local/bin/kigi" "$TOP/kigi"
	model <<-'END'
		run echo hello >greeting
		say Done.
	END
	atf_check -o 'inline:Done.\n' "$TOP/kigi" -p task --yolo
	atf_check -o 'inline:hello\n' cat greeting

	rm "$HOME/.local/libexec/kigi/kigi-agent"
	atf_check -s exit:1 -e 'match:\.local/libexec/kigi/kigi-agent' "$TOP/kigi" -p task
}

test_case uninstall_removes_what_install_made
uninstall_removes_what_install_made() {
	make_built install PREFIX="$TOP/prefix"
	touch "$TOP/prefix/bin/other"
	make_built uninstall PREFIX="$TOP/prefix"
	atf_check -o "inline:$TOP/prefix/bin/other\n" find "$TOP/prefix" -type f
}

test_case without_namespaces_run_and_test_still_work
without_namespaces_run_and_test_still_work() {
	refuse="$KIGI_BUILD/regress/standin/refuse unshare --"
	mkdir build
	cp -R "$KIGI_BUILD/bin" "$KIGI_BUILD/libexec" build
	atf_check -o 'match:runs from a copy' -o 'match:landlock tier' -o 'match:checks pass' \
	    -e ignore -x "$refuse $KIGI_SOURCE/mk/first-run build/bin/kigi"
	atf_check -o 'match:^cmdline/home_test:.*skipped: this host refuses namespaces' \
	    -o 'match:^1 passed, 0 failed, [1-9][0-9]* skipped' -x "$refuse $KIGI_SOURCE/regress/bare \
	    $KIGI_BUILD cmdline/home_test cmdline/tier_test:it_takes_landlock_abi_3"
}

test_case programs_are_hardened
programs_are_hardened() {
	for program in "$KIGI_BUILD/bin/kigi" "$KIGI_BUILD"/libexec/kigi/*; do
		atf_check -o 'match:Flags: NOW PIE' -o match:GNU_RELRO -o 'match:GNU_STACK.* RW ' \
		    -o match:__stack_chk_fail readelf -Wdl --dyn-syms "$program"
	done
}

test_case a_first_run_plays_the_demonstration_and_leaves_nothing
a_first_run_plays_the_demonstration_and_leaves_nothing() {
	mkdir "$TOP/scratch"
	atf_check -o match:SCRIPTED -o 'match:^\+.*year % 400' -o 'match:checks pass' \
	    -o 'match:export .*_API_KEY' -e ignore \
	    env TMPDIR="$TOP/scratch" "$KIGI_SOURCE/mk/first-run" "$KIGI_BUILD/bin/kigi"
	atf_check find "$TOP/scratch" . -mindepth 1
}

test_case a_run_with_a_model_starts_kigi
a_run_with_a_model_starts_kigi() {
	model </dev/null
	stub kigi "[ \$# = 0 ] && echo opened || exec '$KIGI_BUILD/bin/kigi' \"\$@\""
	atf_check -o 'inline:opened\n' "$KIGI_SOURCE/mk/first-run" "$TOP/stubs/kigi"
}

test_case missing_packages_are_named_and_then_installed
missing_packages_are_named_and_then_installed() {
	stub sudo 'echo "sudo $*" >&2'
	stub dpkg-query 'printf "installed %s\n" bash ca-certificates libyaml-0-2 python3; echo config-files git'
	"$KIGI_SOURCE/mk/packages" install run >said 2>&1
	atf_check -o 'match:^Installing .* sudo: +git ripgrep sudo .* install .* git ripgrep$' \
	    paste -sd ' ' said
	stub dpkg-query 'printf "installed %s\n" bash ca-certificates libyaml-0-2 python3 git ripgrep'
	atf_check "$KIGI_SOURCE/mk/packages" install run
}

test_case ci_adds_up_its_steps_and_fails_if_any_does
# shellcheck disable=SC2016 # the stubs' own variables
ci_adds_up_its_steps_and_fails_if_any_does() {
	mkdir -p .ci mk regress/interop
	cp "$KIGI_SOURCE/.ci/run" .ci
	ln -s /bin/true mk/packages
	ln -s /bin/true regress/interop/install
	stub make 'case $* in *lint | *test-programs) ;; *) echo "3 passed, 0 failed, 1 skipped" ;; esac'
	atf_check -o save:said .ci/run
	atf_check -o 'inline:12 passed, 0 failed, 4 skipped\n' sed -n '/[0-9] passed, /,$p' said
	stub make '[ $2 != lint ] || { echo a finding; exit 2; }'
	atf_check -s exit:1 -o 'match:^a finding$' -o 'match:^0 passed, 1 failed, 0 skipped$' .ci/run
	stub make 'case $* in *test) echo "3 passed, 2 failed, 0 skipped" ;; esac; exit 2'
	atf_check -s exit:1 -o 'match:^6 passed, 9 failed, 0 skipped$' .ci/run
}

test_case the_structure_check_catches_each_breach
the_structure_check_catches_each_breach() {
	check="$KIGI_SOURCE/mk/check-structure"
	mkdir -p lib policy supervisor worker/agent netproxy ui/ctl
	echo '#include "policy/host.h"' >supervisor/main.c
	atf_check -o 'match:hold 1 lines' "$check" /bin/true
	for header in policy/host.h ui/tui/screen.h lib/../supervisor/front/ui.c; do
		echo "#include \"$header\"" >ui/ctl/main.c
		atf_check -s exit:1 -o ignore -e "match:ui/ctl/main.c:1:.*$header" "$check" /bin/true
	done
	rm ui/ctl/main.c
	atf_check -s exit:1 -o ignore -e match:libcurl "$check" "$KIGI_BUILD/libexec/kigi/kigi-uplink"
	seq 10000 >lib/long.c
	atf_check -s exit:1 -o 'match:hold 10001 lines' -e ignore "$check" /bin/true
}
