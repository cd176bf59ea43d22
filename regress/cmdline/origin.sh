# shellcheck shell=sh
# Servers beyond the proxy. regress/server/origin.py describes them.

# shellcheck disable=SC2034 # for the tests
WIRE=$KIGI_SOURCE/regress/server/wire.py

# Starts them, sets HTTP, TLS, RAW, COMPANY and COMPANY_TLS to their ports, and has with_etc resolve
# a, b and proxy.example.test to 127.0.0.1, and six.example.test to ::1.
origins() {
	prepare_etc
	printf '%s\n' '127.0.0.1 a.example.test b.example.test proxy.example.test' \
	    '::1 six.example.test' >>"$TOP/hosts"
	ORIGIN=$TOP/origin
	eval "$("$KIGI_SOURCE/regress/server/origin.py" "$ORIGIN")"
	cp "$ORIGIN/ca.pem" . || atf_fail "the origins did not start"
}

# Allows entries in the user's configuration.
allow() {
	printf '[sandbox]\nallowed_hosts = [%s]\n' "$(printf '"%s",' "$@")" | configure
}

# Allows a.example.test and its address, on these ports.
allow_a() {
	# shellcheck disable=SC2046 # a list of entries
	allow $(for port; do echo "a.example.test:$port 127.0.0.1:$port"; done)
}

# usage: origin_saw PATTERN; origin_missed PATTERN
origin_saw() { atf_check -o "match:$1" cat "$ORIGIN/log"; }
origin_missed() { atf_check -o "not-match:$1" cat "$ORIGIN/log"; }

# Runs a command in the sandbox, after checks as atf_check takes them.
# usage: inside [-s|-o|-e CHECK]... [KIGI_OPTION...] -- COMMAND...
inside() {
	checked=
	for word; do
		shift
		case $checked:$word in
		:-[soe]) checked=value ;;
		value:*) checked= ;;
		:*)
			set -- "$@" with_etc kigi sandbox run
			checked=all
			;;
		esac
		set -- "$@" "$word"
	done
	atf_check "$@"
}
