# shellcheck shell=sh
# A company's gateway, issuer and proxy for tests. regress/server/company.py describes them.

# Sets COMPANY to the server's directory, PORT and URL.
# usage: company [OPTION...]
company() {
	COMPANY=$(mktemp -d "$TOP/company.XXXXXX")
	PORT=$("$KIGI_SOURCE/regress/server/company.py" "$COMPANY" "$@") ||
	    atf_fail "the company's server did not start"
	# shellcheck disable=SC2034 # for the test
	URL=http://127.0.0.1:$PORT
}

# Configures a model, "house", at that base URL. Further settings come from the arguments.
house() {
	printf '[model.house]\nbase_url = "%s"\n' "$1" | configure
	shift
	printf '%s\n' "$@" | configure
}

# usage: answers [FLAG...]; fails_with PATTERN [FLAG...]
answers() {
	atf_check -o 'inline:pong\n' -e ignore kigi -p ping "$@"
}
fails_with() {
	pattern=$1
	shift
	atf_check -s exit:1 -o ignore -e "match:$pattern" kigi -p ping "$@"
}

# What the latest server was sent. usage: saw PATTERN; never_saw PATTERN
saw() { atf_check -o "match:$1" cat "$COMPANY/log"; }
never_saw() { atf_check -o "not-match:$1" cat "$COMPANY/log"; }

# Makes $TOP/NAME.pem, a self-signed certificate for that name, and NAME.both with its key too.
certificate() {
	atf_check -e ignore openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
	    -subj "/CN=$1" -addext "subjectAltName=DNS:$1" -keyout "$TOP/$1.key" -out "$TOP/$1.pem"
	cat "$TOP/$1.pem" "$TOP/$1.key" >"$TOP/$1.both"
}

# Makes every stored token expire that many seconds from now.
expire_in() {
	jq --arg at $(($(date +%s) + $1)) '.credentials[].expires_at = $at' "$HOME/.kigi/auth.json" \
	    >"$TOP/auth.new"
	mv "$TOP/auth.new" "$HOME/.kigi/auth.json"
}

# Runs eight tasks at once, each of which must answer with that text.
race() {
	for racer in 1 2 3 4 5 6 7 8; do
		kigi -p ping >"$TOP/racer.$racer" 2>&1 </dev/null &
		set -- "$@" $!
	done
	expected=$1
	shift
	wait "$@"
	for racer in 1 2 3 4 5 6 7 8; do
		atf_check -o "match:^$expected\$" cat "$TOP/racer.$racer"
	done
}
