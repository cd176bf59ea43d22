# shellcheck shell=sh
# What every test against the real programs shares.

# Declares a test case that starts in an empty project, with an empty home beside it.
# usage: test_case NAME; NAME() { ...; }
test_case() {
	atf_test_case "$1"
	eval "$1_body() { enter_project; $1; check_log; }"
	test_cases="${test_cases:-} $1"
}

atf_init_test_cases() {
	for name in $test_cases; do
		atf_add_test_case "$name"
	done
}

enter_project() {
	TOP=$PWD
	export HOME="$TOP/home" KIGI_LOG_FILE="$TOP/kigi.log"
	mkdir -p "$HOME/.kigi" "$HOME/project"
	cd "$HOME/project" || atf_fail "no project directory"
}

# Called by bash, which runs these tests. A check whose name is wrong would otherwise pass.
command_not_found_handle() {
	echo "$1: command not found" | tee -a "$TOP/not-found" >&2
	return 127
}

# A helper's stderr is the log, so that is where a sanitizer reports.
check_log() {
	if grep -s -A 30 -e Sanitizer -e 'runtime error:' "$TOP/kigi.log"; then
		atf_fail "a sanitizer reported a fault"
	fi
	[ ! -s "$TOP/not-found" ] || atf_fail "$(head -n 1 "$TOP/not-found")"
}

# Appends standard input to the user's configuration.
configure() {
	cat >>"$HOME/.kigi/config.toml"
}

# Runs a command until it succeeds, with 20 seconds of pauses at most. They grow, so that a test
# which has long to wait leaves the processor to the others.
retry() {
	for _pause in 0.01 0.01 0.02 0.02 0.02 0.04 0.04 0.04; do
		"$@" && return
		sleep $_pause
	done
	for _ in $(seq 250); do
		"$@" && return
		sleep 0.08
	done
	false
}

wait_until() {
	retry "$@" || atf_fail "timed out waiting for: $*"
}

# Prints the path of a kigi whose helper NAME is the given program.
# usage: kigi_with NAME PROGRAM
kigi_with() {
	mkdir -p "$TOP/install"
	cp -R "$KIGI_BUILD/bin" "$KIGI_BUILD/libexec" "$TOP/install"
	cp "$2" "$TOP/install/libexec/kigi/$1"
	echo "$TOP/install/bin/kigi"
}

# Creates a command, with_etc, that runs another with $TOP/etc-kigi as a root-owned /etc/kigi, and
# with $TOP/hosts as /etc/hosts.
prepare_etc() {
	mkdir -p "$TOP/etc-kigi" "$TOP/bin"
	cp /etc/hosts "$TOP/hosts"
	cat >"$TOP/bin/with_etc" <<-EOF
		#!/bin/sh
		exec unshare -Urm sh -c 'mount --bind "$TOP/etc-kigi" /etc/kigi &&
		    mount --bind "$TOP/hosts" /etc/hosts && exec "\$@"' sh "\$@"
	EOF
	chmod +x "$TOP/bin/with_etc"
	PATH=$TOP/bin:$PATH
}

# Runs a session whose front end follows the script on standard input and prints what it is told:
# see regress/standin/frontend.c.
# usage: attend [FLAG...] <SCRIPT
attend() {
	[ -x "$TOP/install/bin/kigi" ] || kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend" >/dev/null
	"$TOP/install/bin/kigi" "$@"
}

# Prints the process id of the most recently started helper of that name, from the log.
helper_pid() {
	sed -n "s/.* $1 is process //p" "$KIGI_LOG_FILE" | tail -n 1
}

is_gone() {
	! kill -0 "$1" 2>/dev/null
}

# Checks fields of `kigi sandbox status`, such as profile=strict. Other words are its flags.
status_is() {
	status_flags=
	for word; do
		case $word in -*) status_flags="$status_flags $word" ;; esac
	done
	# shellcheck disable=SC2086 # a list of flags, and perhaps a command in front
	atf_check -e ignore -o save:"$TOP/status" ${status_prefix:-} kigi sandbox status --json $status_flags
	for word; do
		case $word in -*) continue ;; esac
		atf_check_equal "$word" "${word%%=*}=$(jq -r ".${word%%=*}" "$TOP/status")"
	done
}
