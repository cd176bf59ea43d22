#!/usr/bin/env atf-sh
# A host's credential: granted once, presented to that host alone, and never seen in the cell.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# shellcheck disable=SC2016 # for the shell inside
ASK='curl -sS -H "Authorization: Bearer $FORGE_TOKEN"'

prepare() {
	forge
	allow_forge 8443
	forge_credential
	mkdir "$ORIGIN/www/private"
	echo classified >"$ORIGIN/www/private/file"
	FILE=https://$HOST/private/file
}

test_case git_clones_fetches_and_pushes_over_https
git_clones_fetches_and_pushes_over_https() {
	prepare
	forge_repository
	url=https://$HOST/git/repo.git
	inside -s exit:128 -e "match:--allow-credential $HOST" -- git clone -q "$url"
	origin_missed dummy
	inside --allow-credential "$HOST" -- git clone -q "$url"
	forge_commit second
	head -c 3000000 /dev/urandom >repo/large
	# shellcheck disable=SC2016 # for the shell inside
	inside --allow-credential "$HOST" -- sh -c 'cd repo && git pull -q && git add large &&
	    git commit -qm third && git push -q && git clone -q "$(git remote get-url origin)" ../again'
	atf_check -o 'inline:third\nsecond\nfirst\n' git -C "$ORIGIN/git/repo.git" log --format=%s
	atf_check cmp repo/large again/large
	atf_check -s exit:1 grep -rF "$TOKEN" "$HOME" "$KIGI_LOG_FILE"
}

test_case the_grant_is_asked_once_and_can_be_revoked
the_grant_is_asked_once_and_can_be_revoked() {
	prepare
	converse no project <<-EOF
		curl -sS https://$HOST/hello; env
		$ASK $FILE; $ASK $FILE
		$ASK -Z $FILE $FILE $FILE
		$ASK --noproxy '*' $FILE
	EOF
	frames_have "^ask .* credential .*$HOST session=.* project=.* all=.* no="
	result_has 1 '^hello'
	result_has 1 '^FORGE_TOKEN=kigi-placeholder'
	result_lacks 2 classified
	result_has 3 classified
	result_has 4 classified
	atf_check -s exit:1 grep -rF "$TOKEN" "$HOME" "$MODEL" "$TOP/frames" "$KIGI_LOG_FILE"
	inside -o 'inline:classified\n' -- sh -c "$ASK $FILE"
	atf_check -o "match:$HOST.*credential" kigi permissions
	atf_check -o ignore kigi permissions revoke "$HOST"
	inside -o 'match:has not been granted' -e ignore -- sh -c "$ASK $FILE"
}

test_case only_that_host_and_only_its_login_header_get_it
only_that_host_and_only_its_login_header_get_it() {
	prepare
	cat >script <<-EOF
		$ASK https://other.example.test/a https://$HOST:8443/b http://$HOST/c
		$ASK -H Host:other.example.test https://$HOST/d
		$ASK -X TRACE https://$HOST/e
		$ASK -H "X-Note: \$FORGE_TOKEN" --compressed https://$HOST/echo/length
	EOF
	inside -o 'match:Host does not agree' -o 'match:TRACE would' -o 'match:X-Note: kigi-placeholder' \
	    -o 'match:Accept-Encoding: identity' --allow-credential "$HOST" -- sh script
	atf_check -o 'inline:3\n' grep -c ' /[abc] kigi-placeholder' "$ORIGIN/log"
	atf_check -o "inline:presented $HOST /echo/length $TOKEN\n" grep -F "$TOKEN" "$ORIGIN/log"
}

test_case an_echo_is_masked_in_every_framing
an_echo_is_masked_in_every_framing() {
	prepare
	echo 'username = "me"' | configure
	urls="https://$HOST/echo/length https://$HOST/echo/chunks https://$HOST/echo/close"
	inside -o save:seen --allow-credential "$HOST" \
	    -- sh -c "$ASK -i $urls && curl -sSi -u \"x:\$FORGE_TOKEN\" $urls"
	origin_saw 'chunks me:dummy'
	atf_check -s exit:1 grep -F -e "$TOKEN" -e "$(printf %s "me:$TOKEN" | base64)" seen
	atf_check -o 'inline:12\n' grep -cE '^(X-Echo|Authorization): (Bearer|Basic) \*{22}' seen
	# Each body ends in what could have begun the token, and that is not lost.
	atf_check -o 'inline:6\n' grep -cF "${TOKEN%?}" seen
	inside -o save:direct -- curl -sS https://other.example.test/big
	inside -o file:direct --allow-credential "$HOST" -- sh -c "$ASK https://$HOST/big"
}

test_case an_echo_cannot_be_had_compressed_or_in_ranges
an_echo_cannot_be_had_compressed_or_in_ranges() {
	prepare
	inside -o 'match:^Authorization: Bearer other' \
	    -- curl -sS --compressed -H 'Authorization: Bearer other' "https://$HOST/echo/gzip"
	inside -o 'match:it is compressed' -o not-match:dummy --allow-credential "$HOST" \
	    -- sh -c "$ASK --compressed https://$HOST/echo/gzip"
	inside -o match:Range: -o match:Accept-Ranges \
	    -- curl -sSi -r 0-5 -H 'Authorization: Bearer other' "https://$HOST/echo/length"
	inside -o 'match:Accept-Encoding: identity' -o not-match:Range --allow-credential "$HOST" \
	    -- sh -c "$ASK -i -r 0-5 https://$HOST/echo/length"
}

test_case the_framing_of_a_reply_does_not_confirm_a_guess
the_framing_of_a_reply_does_not_confirm_a_guess() {
	prepare
	for guess in dum dun; do
		inside -o save:"$guess" --allow-credential "$HOST" \
		    -- sh -c "$ASK --raw https://$HOST/say/$(printf %0200d 0)$guess"
	done
	atf_check -o match:dum cat dum
	atf_check -o file:dun sed s/dum/dun/ dum
}

test_case it_is_presented_in_the_landlock_tier_too
it_is_presented_in_the_landlock_tier_too() {
	prepare
	host_refuses
	inside -o match:classified -o match:kigi-placeholder -o not-match:dummy -o 'match:TMPDIR=.*/kigi-' \
	    --min-tier landlock --allow-credential "$HOST" -- sh -c "$ASK $FILE; env"
}

test_case an_unverified_or_forbidden_server_gets_nothing
an_unverified_or_forbidden_server_gets_nothing() {
	forge
	forge_credential
	allow "$HOST"
	inside -o 'match:--allow-host 127.0.0.2' -e ignore --allow-credential "$HOST" \
	    -- sh -c "$ASK https://$HOST/hello"
	inside -o 'inline:hello\n' --allow-credential "$HOST" --allow-host 127.0.0.2 \
	    -- sh -c "$ASK https://$HOST/hello"
	: >"$ORIGIN/log"
	unset SSL_CERT_FILE
	inside -o 'match:cannot reach.*certificate' --allow-credential "$HOST" --allow-host 127.0.0.2 \
	    -- sh -c "$ASK https://$HOST/hello"
	origin_missed presented
}

test_case a_token_command_runs_when_needed_and_again_after_a_refusal
a_token_command_runs_when_needed_and_again_after_a_refusal() {
	prepare
	unset FORGE_TOKEN
	echo "auth_provider_command = 'echo >>$TOP/runs; cat $TOP/token; echo $TOKEN >$TOP/token'" | configure
	printf '[credentials."*.example.test"]\napi_key = "dummy"\n' | configure
	echo expired-token >"$TOP/token"
	inside -o 'inline:hello\n' -e 'match:is ignored: name one host' --allow-credential "$HOST" \
	    -- curl -sS "https://$HOST/hello"
	[ ! -e "$TOP/runs" ] || atf_fail "the command ran unneeded"
	inside -o 'inline:classified\nclassified\n' -e ignore --allow-credential "$HOST" \
	    -- sh -c "$ASK $FILE $FILE $FILE"
	atf_check -o 'match:^2 ' wc -l "$TOP/runs"
}

test_case a_project_cannot_name_a_credential
a_project_cannot_name_a_credential() {
	prepare
	mkdir .kigi
	printf '[credentials."other.example.test"]\nenv_key = "FORGE_TOKEN"\n' >.kigi/config.toml
	inside -e 'match:a project cannot set' -o 'inline:classified\n' --trust --allow-credential "$HOST" \
	    --allow-credential other.example.test -- sh -c "$ASK https://other.example.test/a $FILE"
	origin_saw '/a kigi-placeholder'
}
