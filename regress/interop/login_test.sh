#!/usr/bin/env atf-sh
# shellcheck shell=sh
# Signing in to oidc-provider, which checks PKCE and revokes a grant whose refresh token is reused.
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"

start_issuer() {
	counterpart nodejs
	# The built-in path is where it was installed, which is out of a test's sight.
	export OPENSSL_CONF="$COUNTERPART/ssl/openssl.cnf"
	counterpart oidc-provider
	node "$KIGI_SOURCE/regress/interop/oidc.mjs" "$COUNTERPART/node_modules" "$TOP" >&2 &
	wait_until test -s "$TOP/url"
	URL=$(cat "$TOP/url")
	house "$URL/v1" '[kigi_com_config.oidc]' "issuer = \"$URL\"" 'client_id = "kigi-test"'
}

visit() {
	curl -sSL -b "$TOP/cookies" -c "$TOP/cookies" -o "$TOP/page" "$@" || atf_fail "cannot open $1"
}

# Sends the page's first form, with its hidden fields and a name and password.
submit() {
	set -- "$(sed -n 's/.*<form[^>]* action="\([^"]*\)".*/\1/p' "$TOP/page" | head -1)"
	sed -n 's/.*type="hidden" name="\([^"]*\)" value="\([^"]*\)".*/\1=\2/p' "$TOP/page" >"$TOP/fields"
	while read -r field; do
		set -- "$@" --data-urlencode "$field"
	done <"$TOP/fields"
	visit "$@" -d login=tester -d password=dummy
}

# Runs kigi login, and does what a person would with the address that it prints.
sign_in() {
	kigi login "$@" 2>"$TOP/said" &
	wait_until grep -sq 'open http' "$TOP/said"
	visit "$(grep -o 'http://.*' "$TOP/said")"
	for _ in 1 2 3 4 5; do
		! grep -q '<form' "$TOP/page" || submit
	done
	! grep '<form' "$TOP/page" || atf_fail "the issuer keeps asking"
	wait $! || atf_fail "$(cat "$TOP/said")"
}

test_case the_browser_flow_gives_a_token_that_works
the_browser_flow_gives_a_token_that_works() {
	start_issuer
	fails_with 'kigi login house'
	sign_in
	atf_check -o 'inline:hello tester\n' kigi -p ping
	atf_check -o 'inline:authorization_code success\n' cat "$TOP/grants"
}

test_case the_device_flow_gives_a_token_that_works_and_renews
the_device_flow_gives_a_token_that_works_and_renews() {
	start_issuer
	sign_in --device-auth
	atf_check -o 'inline:hello tester\n' kigi -p ping
	expire_in -1
	atf_check -o 'inline:hello tester\n' kigi -p ping
	atf_check -o 'match:device_code success' -o 'match:refresh_token success' cat "$TOP/grants"
}

test_case eight_sessions_race_one_refresh
eight_sessions_race_one_refresh() {
	start_issuer
	sign_in
	for _ in 1 2; do
		: >"$TOP/grants"
		expire_in -1
		race 'hello tester'
		atf_check -o 'inline:refresh_token success\n' cat "$TOP/grants"
	done
}
