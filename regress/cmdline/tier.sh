# shellcheck shell=sh
# Hosts that refuse namespaces.

# Makes `kigi` run under a filter that refuses those calls, by default as Docker's does. The controls
# use $plain_kigi.
# usage: host_refuses [CALL[=ERRNO]...]
# shellcheck disable=SC2120 # the arguments are optional
host_refuses() {
	plain_kigi=$KIGI_BUILD/bin/kigi
	mkdir -p "$TOP/host"
	cat >"$TOP/host/kigi" <<-EOF
		#!/bin/sh
		exec "$KIGI_BUILD/regress/standin/refuse" ${*:-unshare setns mount pidfd_getfd} -- \\
		    "$plain_kigi" "\$@"
	EOF
	chmod +x "$TOP/host/kigi"
	PATH=$TOP/host:$PATH
}

# The same, with the landlock tier accepted.
# shellcheck disable=SC2120 # the arguments are optional
landlock_tier() {
	host_refuses "$@"
	grep -qs min_tier "$HOME/.kigi/config.toml" ||
	    printf '[sandbox]\nmin_tier = "landlock"\n' | configure
}

need_namespaces() {
	unshare -Urm true 2>/dev/null || atf_skip "this host refuses namespaces"
}

landlock_abi() {
	python3 -Sc 'import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))'
}
