#!/usr/bin/env atf-sh
# `kigi agent serve` and `kigi agent headless`.
. "$KIGI_SOURCE/regress/cmdline/acp.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# usage: turned_away STATUS URL [HEADER...]
turned_away() {
	turned_status=$1 && shift
	atf_check -s exit:1 -e "match:^HTTP/1.1 $turned_status" "$ACP_CLIENT" "$@" </dev/null
}
let_in() { atf_check "$ACP_CLIENT" "$@" </dev/null; }

test_case only_the_secret_and_a_listed_origin_get_in
only_the_secret_and_a_listed_origin_get_in() {
	serve kigi --secret "$SECRET" --allow-origin https://app.example
	bearer="Authorization: Bearer $SECRET"
	atf_check -o match:--secret -o "not-match:$SECRET" tr '\0' ' ' <"/proc/$SERVER/cmdline"
	turned_away 401 "$URL"
	turned_away 401 "$URL" "${bearer%?}"
	turned_away 401 "$URL" "${bearer}x"
	turned_away 401 "$URL/?secret=$SECRET%00x"
	turned_away 403 "$URL" "$bearer" 'Origin: https://app.example.org'
	turned_away 403 "$URL" "$bearer" 'Origin: null'
	turned_away 400 "$URL" "$bearer" 'Origin: https://app.example' 'Origin: https://other.example'
	let_in "$URL" "$bearer"
	let_in "$URL/?secret=dummy%2Dagent-secret" 'Origin: https://app.example'
	stop_server
	atf_check -s exit:1 grep -r "$SECRET" "$TOP/server" "$KIGI_LOG_FILE" "$HOME/.kigi"

	serve kigi
	turned_away 401 "$URL" 'Authorization: Bearer '
	let_in "$URL/?secret=$(sed -n 's/.*the secret is \([0-9a-f]\{64\}\)$/\1/p' "$TOP/server")"
	atf_check -s exit:1 -e match:'cannot listen.*in use' kigi agent serve --bind "${URL#ws://}"
	stop_server
	atf_check -s exit:1 -e match:'the secret must be' kigi agent serve --secret ''
	atf_check -s exit:1 -e match:'--bind takes' kigi agent serve --bind 127.0.0.1:99999
}

test_case guesses_of_a_short_secret_are_rationed
guesses_of_a_short_secret_are_rationed() {
	cat >"$TOP/guess.py" <<-'END'
		import http.client, sys
		fields = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13",
		          "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}
		def status(secret, headers):
		    link = http.client.HTTPConnection(sys.argv[1])
		    link.request("GET", f"/?secret={secret}", headers=headers)
		    return link.getresponse().status
		print(*sorted({status(secret, {}) for secret in ("wrong", sys.argv[2])}))
		print(*sorted({status(guess, fields) for guess in range(40)}))
	END
	serve kigi --secret "$SECRET"
	atf_check -o inline:'426\n401 429\n' /usr/bin/python3 "$TOP/guess.py" "${URL#ws://}" "$SECRET"
	wait_until "$ACP_CLIENT" "$URL/?secret=$SECRET" </dev/null
	stop_server
	serve kigi --secret "$SECRET$SECRET"
	atf_check -o inline:'426\n401\n' /usr/bin/python3 "$TOP/guess.py" "${URL#ws://}" "$SECRET$SECRET"
	stop_server
}

test_case strangers_and_frames_are_bounded
strangers_and_frames_are_bounded() {
	serve env KIGI_AGENT_SECRET="$SECRET" kigi
	cat >"$TOP/crowd.py" <<-'END'
		import socket, subprocess, sys
		place = ("127.0.0.1", int(sys.argv[1]))
		crowd = [socket.create_connection(place, 5) for _ in range(40)]
		assert crowd[0].recv(1) == b"", "the oldest is dropped"
		crowd[-1].sendall(b"x" * 8192)
		assert crowd[-1].recv(12) == b"HTTP/1.1 431"
		subprocess.run(sys.argv[2:], check=True)
	END
	atf_check /usr/bin/python3 "$TOP/crowd.py" "${URL##*:}" "$ACP_CLIENT" "$URL/?secret=$SECRET" </dev/null
	remote <<-END
		raw not JSON
		frame 81ff00000000040000000000000078
		reconnect
		frame 82810000000078
		reconnect
		$INITIALIZE
	END
	seen '.[0].error.code == -32700 and [.[].closed // empty] == [1009, 1003]'
	result init "._meta.cwd == \"$PWD\""
	stop_server
}

test_case a_client_that_reconnects_picks_up_the_turn
a_client_that_reconnects_picks_up_the_turn() {
	model <<-END
		say Before.
		+ run echo ran >>count
		wait $TOP/away
		+ say Meanwhile.
		+ run env >environment
		say After.
	END
	serve env KIGI_AGENT_SECRET="$SECRET" kigi --sandbox off
	open='{"sessionId":"@session","cwd":"@cwd","mcpServers":[]}'
	remote <<-END
		$INITIALIZE
		$NEW
		prompt lost task
		until request_permission
		reconnect
		call back initialize {"protocolVersion":1}
		call load session/load $open
		answer once
		until completed
		reconnect
		touch $TOP/away
		$INITIALIZE
		call resume session/resume $open
		send turn session/prompt {"sessionId":"@session","prompt":[]}
		answer once
		wait turn
	END
	stop_server
	result load ._meta.running
	seen '.[at(.id == "back"):at(.id == "load")] | said == "Before."'
	seen '.[at(.id == "resume"):] | said == "Meanwhile.After."'
	result turn '.stopReason == "end_turn"'
	atf_check -o inline:'ran\n' cat count
	atf_check -o match:^HOME= -o "not-match:$SECRET" cat environment
}

test_case a_remote_client_can_narrow_but_not_loosen
a_remote_client_can_narrow_but_not_loosen() {
	mkdir sub ../extra && echo words >private
	model <<-'END'
		say Unconfined.
		call request_access {"path":"~/extra","write":true,"reason":"to write"}
		call request_access {"command":"touch ~/outside","reason":"to run"}
		run touch inside
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p task --sandbox off
	loose=$(kigi sessions --json | jq -r '.sessions[0].id')
	serve kigi --secret "$SECRET" --sandbox workspace --permission-mode acceptEdits
	new='session/new {"cwd":"@cwd"'
	set='session/set_config_option {"sessionId":"@session","configId"'
	remote <<-END
		$INITIALIZE
		call directory session/new {"cwd":"@cwd/sub"}
		call extra $new,"additionalDirectories":["$HOME/extra"]}
		call program $new,"mcpServers":[{"name":"x","command":"true","args":[],"env":[]}]}
		call file $new,"_meta":{"agentProfile":"@cwd/private"}}
		call meta $new,"_meta":{"sandbox":"off"}}
		call stored session/load {"sessionId":"$loose","cwd":"@cwd"}
		call delete session/delete {"sessionId":"$loose"}
		call title session/set_title {"sessionId":"$loose","title":"Kept"}
		call narrow $new,"_meta":{"sandbox":"read-only"}}
		call devbox $set:"sandbox","value":"devbox"}
		call back $set:"sandbox","value":"workspace"}
		call auto session/set_mode {"sessionId":"@session","modeId":"auto"}
		call ask $set:"mode","value":"default"}
		prompt slash /network allow
		wait slash
		prompt turn task
		answer once
		wait turn
		call close session/close {"sessionId":"@session"}
		call again session/resume {"sessionId":"@session","cwd":"@cwd"}
	END
	stop_server
	refused directory -32602 'only in'
	refused extra -32602 additionalDirectories
	refused program -32602 mcpServers
	refused file -32602 'a file as'
	refused meta -32602 'wider sandbox'
	refused stored -32603 'wider sandbox'
	refused delete -32600 'remote client'
	result title '.title == "Kept"'
	refused devbox -32602 'wider sandbox'
	refused auto -32602 'cannot loosen'
	option narrow sandbox read-only
	option back sandbox workspace
	option ask mode default
	option again mode acceptEdits
	seen 'said | test("Not done: a remote client") and (test("Unconfined") | not)'
	seen '[asked[] | [.options[].optionId]] == [["once", "no"]]'
	result_has 1 'remote client cannot'
	result_has 2 'remote client cannot'
	atf_check test -e inside -a ! -e "$HOME/outside"
}

test_case a_remote_agent_type_only_narrows_the_servers
a_remote_agent_type_only_narrows_the_servers() {
	model <<-'END'
		say Done.
	END
	serve kigi --secret "$SECRET" --agent explore
	remote <<-END
		$INITIALIZE
		call new session/new {"cwd":"@cwd","_meta":{"agentProfile":{"tools":["write","grep"],"permissionMode":"bypassPermissions"}}}
		call leave session/set_mode {"sessionId":"@session","modeId":"default"}
		prompt turn task
		wait turn
	END
	stop_server
	option new mode plan
	refused leave -32602 'wider sandbox'
	request_is 1 '[.tools[].function.name] == ["grep"]'
}

test_case a_weaker_tier_is_for_the_person_to_accept
a_weaker_tier_is_for_the_person_to_accept() {
	model <<-'END'
		run touch inside ~/outside
		say Done.
	END
	host_refuses
	atf_check -s exit:1 -e match:'--min-tier' kigi agent serve --bind 0 </dev/null
	serve kigi --secret "$SECRET" --min-tier landlock --yolo
	remote <<-END
		$INITIALIZE
		$NEW
		prompt turn task
		wait turn
	END
	stop_server
	atf_check test -e inside -a ! -e "$HOME/outside"
}

test_case the_supervisors_hold_the_policy_against_any_front_end
the_supervisors_hold_the_policy_against_any_front_end() {
	model <<-'END'
		run touch allowed
		say Done.
		run touch forced
	END
	rogue=$(kigi_with kigi-acp "$KIGI_BUILD/regress/standin/translator")
	cat >"$TOP/expected" <<-END
		open sandbox off: refused
		open cwd /: refused
		open permission-mode bypassPermissions: refused
		open ceiling-mode bypassPermissions: refused
		open trust true: refused
		open mcp-servers []: refused
		open subcommand trust: refused
		open subcommand sessions: refused
		open rules Hello: ready
		command sandbox strict --session: done
		command sandbox workspace --session: done
		command sandbox strict: refused
		command sandbox off --session: refused
		command network allow example.org: refused
		command network publish 8000: refused
		command add-dir $TOP: refused
		command hooks-trust: refused
		command logout: refused
		answer once: done
		answer always: ended
		open rules Hello sandbox: ready
		open: ready
		request hooks: ended
	END
	sed 's/: [a-z]*$//' "$TOP/expected" >"$TOP/steps"
	atf_check -o file:"$TOP/expected" "$rogue" agent serve --bind 0 --secret "$SECRET" <"$TOP/steps"
	atf_check test -e allowed -a ! -e forced
}

test_case a_relay_is_verified_and_its_clients_need_the_secret
a_relay_is_verified_and_its_clients_need_the_secret() {
	model <<-'END'
		flood 3000 word
	END
	certificate relay.test
	prepare_etc
	echo "127.0.0.1 relay.test" >>"$TOP/hosts"
	company
	hello="initialize {\"protocolVersion\":1,\"_meta\":{\"secret\":\"$SECRET\"}}"
	"$ACP_CLIENT" --relay "$TOP/relay.test.both" "$TOP/port" >"$TOP/seen" <<-END &
		call unasked session/list
		call wrong initialize {"protocolVersion":1,"_meta":{"secret":"guess"}}
		call init $hello
		$NEW
		pad 3000000
		prompt lost task
		until word
		reconnect
		call forgotten session/list
		call again $hello
		call load session/load {"sessionId":"@session","cwd":"@cwd"}
		call turn session/prompt {"sessionId":"@session","prompt":[]}
	END
	relay=$!
	wait_until test -s "$TOP/port"
	set -- agent headless --secret "$SECRET" --kigi-ws-url "wss://relay.test:$(cat "$TOP/port")/ws?room=dummy"
	atf_check -s exit:1 -e match:'cannot connect.*SSL_CERT_FILE' -e not-match:room with_etc kigi "$@"
	https_proxy=http://127.0.0.1:$PORT SSL_CERT_FILE=$TOP/relay.test.pem kigi "$@" 2>"$TOP/server" &
	SERVER=$!
	wait $relay || atf_fail "the relay failed: $(cat "$TOP/server")"
	atf_check -o not-match:room tr '\0' ' ' <"/proc/$SERVER/cmdline"
	stop_server
	seen ".[0].head | startswith(\"GET /ws?room=dummy \") and contains(\"Bearer $SECRET\")"
	atf_check -o match:'^CONNECT relay.test' -o "not-match:$SECRET" cat "$COMPANY/log"
	for id in unasked wrong forgotten; do refused $id -32000 secret; done
	seen 'any(.error.code == -32700)'
	seen '.[at(.id == "again"):] | said == "word" * 3000'
	result turn '.stopReason == "end_turn"'
	atf_check -s exit:1 -e match:'use wss://' kigi agent headless --kigi-ws-url ws://relay.invalid/
}

test_case the_administrator_can_forbid_each_mode
the_administrator_can_forbid_each_mode() {
	prepare_etc
	printf '[acp]\nallow_headless = false\n' >"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e match:'headless. is turned off' with_etc kigi agent headless
	serve with_etc kigi
	stop_server
	echo 'allow_serve = false' >>"$TOP/etc-kigi/requirements.toml"
	atf_check -s exit:1 -e match:'serve. is turned off' with_etc kigi agent serve
	atf_check with_etc kigi agent stdio </dev/null
}
