#!/usr/bin/env atf-sh
# Published ports. Each test has a network namespace of its own, so its port numbers are free.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"

serve() {
	echo page >index.html
	echo "python3 -m http.server --bind $1 8000 >/dev/null 2>&1 & until ss -Hltn | grep -q :8000; do sleep 0.02; done"
}

test_case the_flag_lets_a_browser_in
the_flag_lets_a_browser_in() {
	forge
	head -c 5000000 /dev/urandom >large
	with_etc kigi sandbox run --publish 9000:8000 -- \
	    sh -c "$(serve ::1); touch ready; until [ -e over ]; do sleep 0.02; done" &
	wait_until test -e ready
	atf_check -o file:large with_etc curl -sS http://127.0.0.1:9000/large
	atf_check -o 'match:127.0.0.1:9000' -o not-match:8000 with_etc ss -Hltn
	atf_check -s exit:1 -e 'match:cannot publish on port 9000.*in use' \
	    with_etc kigi sandbox run --publish 9000 -- true
	touch over
	wait $!
	atf_check -o not-match:9000 with_etc ss -Hltn
}

test_case the_command_opens_and_closes_a_running_server
the_command_opens_and_closes_a_running_server() {
	forge
	model_runs <<-EOF
		$(serve 127.0.0.1)
		curl -s http://localhost:8000/
	EOF
	mkfifo "$TOP/steps"
	with_etc "$ATTENDED" --yolo <"$TOP/steps" >"$TOP/frames" &
	exec 9>"$TOP/steps"
	step() {
		printf '%s\n' "$@" "say after $1" >&9
		wait_until grep -qF "after $1" "$TOP/frames"
	}
	step 'prompt go' 'await turn_end'
	result_has 2 '^page'
	atf_check -s exit:7 with_etc curl -s http://127.0.0.1:8000/
	step 'command network publish 8000'
	frames_have 'is at http://127.0.0.1:8000/'
	atf_check -o 'inline:page\n' with_etc curl -s http://127.0.0.1:8000/
	step 'command network unpublish 8000'
	atf_check -s exit:7 with_etc curl -s http://127.0.0.1:8000/
	exec 9>&-
	wait $!
}

test_case a_forwarded_port_does_not_lead_back_in
a_forwarded_port_does_not_lead_back_in() {
	forge
	inside -s not-exit:0 --publish 8000 --allow-host localhost:8000 -- curl -s http://localhost:8000/
	atf_check -o 'inline:1\n' grep -c 'visitor of port 8000 found no server' "$KIGI_LOG_FILE"
}

test_case bad_ports_and_the_administrator_stop_the_launch
bad_ports_and_the_administrator_stop_the_launch() {
	forge
	for ports in 0 65536 web 80: :80 1:2:3 ''; do
		inside -s exit:1 -e 'match:give PORT or' --publish "$ports" -- true
	done
	inside --publish 8000 -- true
	printf '[sandbox]\nallow_publish = false\n' >"$TOP/etc-kigi/requirements.toml"
	inside -s exit:1 -e 'match:administrator does not allow' --publish 8000 -- true
}
