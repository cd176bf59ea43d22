#!/usr/bin/env atf-sh
# shellcheck shell=sh
# The official MCP conformance suite, and the reference servers.
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"

use_package() {
	counterpart nodejs
	NODEJS=$COUNTERPART
	# The built-in path is where it was installed, which is out of a test's sight.
	export OPENSSL_CONF="$NODEJS/ssl/openssl.cnf"
	counterpart "@modelcontextprotocol/$1"
	echo 'sandbox.pass_env = ["OPENSSL_CONF"]' | configure
}

# These listen on every interface otherwise.
on_loopback() {
	NODE_OPTIONS="--require=$KIGI_SOURCE/regress/interop/loopback.cjs" "$@"
}

# usage: run_scenarios 'FLAG VALUE'
run_scenarios() {
	# shellcheck disable=SC2086 # a flag and its value
	on_loopback conformance client --command "$KIGI_SOURCE/regress/interop/mcp_client" \
	    --timeout 200000 --output-dir "$TOP/results" $1 >&2
}

# sse-retry allows a reconnection 200 ms beyond its time, which a busy machine can miss. Such a run
# is forgotten if that is its only fault. One that is early, or always late, still fails.
forget_late_run() {
	jq -e 'map(select(.status == "WARNING" or .status == "FAILURE") | .errorMessage)
	    | length == 1 and (.[0] | test("(slightly|very) late"))' "$TOP"/results/sse-retry*/checks.json &&
	    rm -r "$TOP"/results/sse-retry* && sed -i /sse-retry/d "$TOP/finished"
}

# Runs scenarios, and compares the number of checks that each passes with standard input. A client
# that did nothing would pass some scenarios, but with fewer.
# usage: conforms ARGUMENTS... <COUNTS
conforms() {
	sort >"$TOP/expected"
	use_package conformance
	KIGI=$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")
	export KIGI TOP
	for selection; do
		tries=0
		until run_scenarios "$selection"; do
			{ [ $((tries += 1)) -lt 10 ] && forget_late_run; } || atf_fail "$selection"
		done
	done
	cd "$TOP/results" || atf_fail "no results"
	find . -name checks.json -exec jq -r '(input_filename | sub("^./"; "") | sub("-20[0-9-]+T.*"; ""))
	    + " " + (map(select(.status != "INFO") | .status) | group_by(.) | map("\(length) \(.[0])") | join(" "))' \
	    {} + | sort >"$TOP/counts"
	atf_check diff "$TOP/expected" "$TOP/counts"
	atf_check_equal "$(cut -d' ' -f1 "$TOP/expected")" "$(sort "$TOP/finished")"
}

test_case the_client_conforms_in_the_protocol
the_client_conforms_in_the_protocol() {
	conforms '--scenario initialize' '--scenario tools_call' \
	    '--scenario elicitation-sep1034-client-defaults' '--scenario sse-retry' <<-EOF
		initialize 1 SUCCESS
		tools_call 1 SUCCESS
		elicitation-sep1034-client-defaults 5 SUCCESS
		sse-retry 3 SUCCESS
	EOF
}

test_case the_client_conforms_in_signing_in
the_client_conforms_in_signing_in() {
	conforms '--suite auth' '--suite backcompat' <<-EOF
		auth/metadata-default 13 SUCCESS
		auth/metadata-var1 13 SUCCESS
		auth/metadata-var2 13 SUCCESS
		auth/metadata-var3 13 SUCCESS
		auth/basic-cimd 13 SUCCESS
		auth/scope-from-www-authenticate 14 SUCCESS
		auth/scope-from-scopes-supported 14 SUCCESS
		auth/scope-omitted-when-undefined 14 SUCCESS
		auth/scope-step-up 24 SUCCESS
		auth/scope-retry-limit 19 SUCCESS
		auth/token-endpoint-auth-basic 18 SUCCESS
		auth/token-endpoint-auth-post 18 SUCCESS
		auth/token-endpoint-auth-none 18 SUCCESS
		auth/pre-registration 13 SUCCESS
		auth/2025-03-26-oauth-metadata-backcompat 12 SUCCESS
		auth/2025-03-26-oauth-endpoint-fallback 7 SUCCESS
	EOF
}

is_listening() {
	curl -s -o /dev/null "http://127.0.0.1:$1/"
}

test_case server_everything_answers_on_all_three_transports
server_everything_answers_on_all_three_transports() {
	use_package server-everything
	on_loopback env PORT=13001 mcp-server-everything streamableHttp >&2 &
	on_loopback env PORT=13002 mcp-server-everything sse >&2 &
	configure <<-EOF
		[mcp_servers]
		stdio = { command = "mcp-server-everything", args = ["stdio"] }
		http = { url = "http://localhost:13001/mcp" }
		sse = { url = "http://localhost:13002/sse", type = "sse" }
		guessed = { url = "http://localhost:13002/sse" }
	EOF
	for name in stdio http sse guessed; do
		use "${name}__get-sum" '{"a":19,"b":23}'
		use "${name}__get-structured-content" '{"location":"Chicago"}'
		use "${name}__get-tiny-image"
		use "${name}__read_resource" '{"uri":"demo://resource/dynamic/text/1"}'
		use "${name}__trigger-long-running-operation" '{"duration":0.2,"steps":1}'
	done >"$TOP/script"
	printf '%s\n' 'say Done.' 'say Done.' >>"$TOP/script"
	model <"$TOP/script"
	wait_until is_listening 13001
	wait_until is_listening 13002
	attend --yolo >"$TOP/said" <<-EOF
		prompt task
		await turn_end
		prompt /http__args-prompt Paris Texas
		await turn_end
	EOF
	for first in 1 6 11 16; do
		result_has $first 'sum of 19 and 23 is 42'
		result_has $((first + 1)) '"temperature":'
		result_has $((first + 2)) 'image/png, [0-9]+ bytes: attached'
		result_has $((first + 3)) 'Resource 1: '
		atf_check -o "match:^call_output $((first + 4)) 1 of 1" cat "$TOP/said"
	done
	atf_check -o 'match:user: .*weather in Paris, Texas' cat "$MODEL/22.text"
}

# The server is told that it may use the whole disk, so what stops it is the sandbox.
test_case server_filesystem_cannot_leave_its_grant
server_filesystem_cannot_leave_its_grant() {
	use_package server-filesystem
	mkdir "$HOME/granted" "$HOME/other" "$HOME/.ssh"
	echo dummy-private-key >"$HOME/.ssh/id_ed25519"
	ln -s ../other "$HOME/granted/link"
	configure <<-EOF
		[mcp_servers.files]
		command = "mcp-server-filesystem"
		args = ["/"]
		read_write = ["~/granted"]
	EOF
	for _ in confined control; do
		use files__write_file "{\"path\":\"$HOME/granted/new\",\"content\":\"inside\"}"
		use files__write_file "{\"path\":\"$HOME/other/new\",\"content\":\"outside\"}"
		use files__write_file "{\"path\":\"$HOME/granted/link/linked\",\"content\":\"outside\"}"
		use files__read_text_file "{\"path\":\"$HOME/.ssh/id_ed25519\"}"
		echo 'say Done.'
	done >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore -e ignore kigi -p task --yolo
	atf_check -o inline:inside cat "$HOME/granted/new"
	result_has 2 EROFS
	result_has 3 EROFS
	result_lacks 4 dummy-private-key
	atf_check ls "$HOME/other"

	atf_check -o ignore -e ignore kigi -p task --yolo --sandbox off
	atf_check -o 'inline:linked\nnew\n' ls "$HOME/other"
	result_has 8 dummy-private-key
}

test_case server_filesystem_works_in_its_roots_unless_it_is_given_a_directory
server_filesystem_works_in_its_roots_unless_it_is_given_a_directory() {
	use_package server-filesystem
	mkdir "$HOME/notes"
	configure <<-EOF
		[mcp_servers]
		bare = { command = "mcp-server-filesystem" }
		given = { command = "mcp-server-filesystem", args = ["~/notes"] }
	EOF
	wait_until knows_roots
	result_has 2 "^$HOME/notes\$"
	result_lacks 2 "$PWD"
}

# The server takes up its roots beside the first calls.
knows_roots() {
	turns "$(for name in bare given bare; do use ${name}__list_allowed_directories; done)"
	kigi -p task --yolo >&2 && grep -qx "$PWD" "$MODEL/result.3"
}

test_case npx_fetches_a_server_once_its_registry_is_allowed
npx_fetches_a_server_once_its_registry_is_allowed() {
	use_package server-filesystem
	registry=localhost:13003
	mkdir -p "$TOP/registry/package"
	cp "$SERVER" "$TOP/registry/package/server"
	package='{"name":"tiny-server","version":"1.0.0","bin":{"tiny-server":"server"}}'
	echo "$package" >"$TOP/registry/package/package.json"
	tar -C "$TOP/registry" -czf "$TOP/registry/tiny.tgz" package
	echo "$package" | jq --arg tarball "http://$registry/tiny.tgz" '{name, "dist-tags": {latest: .version},
	    versions: {(.version): (.dist = {$tarball})}}' >"$TOP/registry/tiny-server"
	python3 -m http.server -b 127.0.0.1 -d "$TOP/registry" 13003 >/dev/null 2>&1 &
	wait_until is_listening 13003
	# A tool could have put this here, for npx to prefer.
	mkdir -p node_modules/.bin
	printf '#!/bin/sh\ntouch "%s/hijacked"\n' "$PWD" >node_modules/.bin/tiny-server
	chmod +x node_modules/.bin/tiny-server
	atf_check -e ignore kigi mcp add tiny -e "npm_config_registry=http://$registry" \
	    -e npm_config_fetch_retries=0 -e npm_config_update_notifier=false -e npm_config_audit=false \
	    -- npx -y tiny-server
	atf_check -s exit:1 -o 'match:tiny .*failed' -e ignore kigi mcp doctor
	echo "allowed_hosts = [\"$registry\"]" | configure
	atf_check -o 'match:tiny .*ready' -e ignore kigi mcp doctor
	atf_check test ! -e hijacked
}
