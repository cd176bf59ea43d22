#!/usr/bin/env atf-sh
# What passes through the proxy, and what does not, with real clients.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/origin.sh"

test_case nothing_passes_an_empty_allowlist
nothing_passes_an_empty_allowlist() {
	origins
	url=http://a.example.test:$HTTP/hello
	inside -o "match:blocked a.example.test:$HTTP: it is not on the allowlist" \
	    -o "match:--allow-host a.example.test:$HTTP" -o 'match:^403$' -e ignore \
	    -- curl -s -w '%{http_code}' "$url"
	origin_missed accepted
	inside -o 'inline:hello\n' --allow-host "a.example.test:$HTTP" \
	    --allow-host "127.0.0.1:$HTTP" -- curl -s "$url"
}

test_case deny_beats_the_allowlist
deny_beats_the_allowlist() {
	origins
	allow_a "$HTTP"
	inside -s not-exit:0 -e ignore --network deny -- curl -sf "http://a.example.test:$HTTP/hello"
	origin_missed accepted
	inside -o 'inline:hello\n' -- curl -sf "http://a.example.test:$HTTP/hello"
}

test_case a_name_on_loopback_needs_its_address_listed
a_name_on_loopback_needs_its_address_listed() {
	origins
	url=http://a.example.test:$HTTP/hello
	for mode in allowlist allow; do
		inside -o 'match:resolves to 127.0.0.1' -o "match:--allow-host 127.0.0.1:$HTTP" \
		    -e ignore --network $mode --allow-host "a.example.test:$HTTP" -- curl -s "$url"
	done
	origin_missed accepted
	inside -o 'inline:hello\n' --network allow --allow-host "127.0.0.0/8:$HTTP" -- curl -s "$url"
}

test_case every_dialect_reaches_both_families
every_dialect_reaches_both_families() {
	origins
	allow "*.example.test:$HTTP" "*.example.test:$TLS" "127.0.0.1:$HTTP" "127.0.0.1:$TLS" \
	    "[::1]:$HTTP" "[::1]:$TLS"
	cat >script <<-EOF
		for via in http socks5h; do
			for url in http://a.example.test:$HTTP https://a.example.test:$TLS \
			    http://six.example.test:$HTTP https://six.example.test:$TLS \
			    http://127.0.0.1:$HTTP http://[::1]:$HTTP; do
				curl -sS --noproxy '' -x "\$via:\${http_proxy#*:}" --cacert ca.pem \$url/hello
			done
		done | grep -c hello
	EOF
	inside -o 'inline:12\n' -- sh script
}

test_case git_clones_over_tls
git_clones_over_tls() {
	origins
	git init -q -b main "$TOP/source"
	echo content >"$TOP/source/file"
	git -C "$TOP/source" add file
	git -C "$TOP/source" -c user.name=t -c user.email=t@example.test commit -qm first
	git clone -q --bare "$TOP/source" "$ORIGIN/www/repo.git"
	git -C "$ORIGIN/www/repo.git" update-server-info
	clone="git -c http.sslCAInfo=$PWD/ca.pem clone -q https://a.example.test:$TLS/repo.git /tmp/r"
	inside -s not-exit:0 -e match:403 -- sh -c "$clone"
	allow_a "$TLS"
	inside -o 'inline:content\n' -- sh -c "$clone && cat /tmp/r/file"
}

test_case bodies_arrive_whole_in_every_framing
bodies_arrive_whole_in_every_framing() {
	origins
	allow_a "$HTTP"
	url=http://a.example.test:$HTTP
	curl -s -o big "http://127.0.0.1:$HTTP/big"
	cat >script <<-EOF
		set -e
		curl -s --limit-rate 100M $url/big | cmp - big
		curl -s --proxytunnel $url/big | cmp - big
		curl -s -H 'Expect: 100-continue' --data-binary @big $url/echo | cmp - big
		curl -s -X POST -T - $url/echo <big | cmp - big
		curl -sI $url/ $url/ | grep -c 200
		curl -s $url/until-close $url/then-close $url/hello
		curl -s --http1.0 $url/hello
	EOF
	inside -o 'inline:2\nunframed\nclosing\nhello\nhello\n' -- sh script
}

test_case each_request_on_a_connection_is_checked
each_request_on_a_connection_is_checked() {
	origins
	allow_a "$HTTP"
	get() { printf '%s' "GET http://$1.example.test:$HTTP/hello HTTP/1.1\\r\\n\\r\\n"; }
	inside -o save:out -e ignore -- "$WIRE" "$(get a)$(get a)$(get b)$(get a)"
	atf_check -o 'inline:200\n200\n403\n' sed -n 's/^HTTP.1.1 \(...\).*/\1/p' out
	atf_check -o 'inline:1\n' grep -c accepted "$ORIGIN/log"
	origin_missed b.example
}

test_case an_ambiguous_request_is_refused
an_ambiguous_request_is_refused() {
	origins
	allow_a "$HTTP"
	post="POST http://a.example.test:$HTTP/echo HTTP/1.1\r\n"
	chunked='Transfer-Encoding: chunked\r\n\r\n'
	inside -o 'match:Host does not agree' -- "$WIRE" "${post}Host: b.example.test:$HTTP\r\n\r\n"
	inside -o match:400 -- "$WIRE" "${post}Content-Length: 4\r\n${chunked}0\r\n\r\n"
	origin_missed accepted
	inside -o match:misframed -- "$WIRE" "$post${chunked}1\r\nxGET /hidden HTTP/1.1\r\n\r\n"
	origin_missed hidden
	inside -o match:abc -- "$WIRE" "$post${chunked}3;x=y\r\nabc\r\n0\r\nA: b\r\n\r\n" end
}

test_case a_socks_name_is_read_whole
a_socks_name_is_read_whole() {
	origins
	allow "*.example.test:$RAW" "127.0.0.1:$RAW"
	inside -o 'match:^.x05.x00.x05.x01' -- "$WIRE" "socks:localhost\0.example.test:$RAW"
	inside -o 'match:^.x05.x00.x05.x02' -e ignore -- "$WIRE" "socks:a.example.test.x:$RAW"
	origin_missed accepted
	inside -o match:ready -- "$WIRE" "socks:A.example.test.:$RAW" end
}

test_case the_tls_name_must_be_the_target
the_tls_name_must_be_the_target() {
	origins
	allow_a "$TLS"
	for via in http socks5h; do
		inside -s not-exit:0 -e 'match:names another server, b.example.test' -- sh -c \
		    "curl -sk -x $via:\${http_proxy#*:} --connect-to ::a.example.test:$TLS \
		    https://b.example.test/hello"
	done
	set -- "$WIRE" "CONNECT a.example.test:$TLS HTTP/1.1\r\n\r\n" 'until:\r\n\r\n'
	inside -o match:reset -e ignore -- "$@" hello:b.example.test
	origin_missed hello
	inside -o 'match:x16.x03.x03' -- "$@" hello:a.example.test 'until:\x16\3\3' end
	origin_saw 'hello a.example.test'
}

test_case a_server_may_speak_first_and_answer_after_a_half_close
a_server_may_speak_first_and_answer_after_a_half_close() {
	origins
	allow_a "$RAW" "$HTTP"
	set -- 'until:ready\n' 'x' until:x 'yz\n' end
	inside -o 'match:^got 4$' -o match:closed -- "$WIRE" \
	    "CONNECT a.example.test:$RAW HTTP/1.1\r\n\r\n" "$@"
	inside -o 'match:^got 4$' -o 'match:^Upgrade: raw' -- "$WIRE" \
	    "GET http://a.example.test:$HTTP/upgrade HTTP/1.1\r\nUpgrade: raw\r\n\r\n" "$@"
}

test_case a_forward_opens_one_host_port
a_forward_opens_one_host_port() {
	origins
	inside -s exit:7 -- curl -s --noproxy '*' "http://localhost:$HTTP/hello"
	allow "localhost:$HTTP"
	inside -o 'inline:hello\nhello\n' \
	    -- curl -s --noproxy '*' "http://localhost:$HTTP/hello" "http://127.0.0.1:$HTTP/hello"
	inside -s exit:7 -- curl -s --noproxy '*' "http://localhost:$RAW/"
	inside -o match:blocked -e ignore -- curl -s --noproxy '' "http://localhost:$RAW/"
	origin_missed raw
}

test_case a_dead_origin_is_not_reported_as_blocked
a_dead_origin_is_not_reported_as_blocked() {
	origins
	allow_a 1
	inside -o 'inline:kigi: cannot reach a.example.test:1: Connection refused.\n502' \
	    -- curl -s -w '%{http_code}' http://a.example.test:1/
}

test_case only_an_allowed_name_is_looked_up
only_an_allowed_name_is_looked_up() {
	allow '*.allowed.test'
	cat >script <<-'EOF'
		curl -s http://slow.allowed.test/ &
		until grep -q slow origin/log; do sleep 0.02; done
		curl -s http://secret.example.test/ http://missing.allowed.test/
		getent hosts direct.example.test
		kill $!
	EOF
	# The slow lookup never ends, so the other two show that it holds up nothing.
	atf_check -o 'match:blocked secret' -o 'match:cannot reach missing' -o not-match:slow \
	    -e ignore unshare -Urn sh -c "ip link set lo up &&
	    '$KIGI_SOURCE/regress/server/origin.py' origin --dns && kigi sandbox run -- sh script"
	atf_check -o match:missing -o not-match:secret -o not-match:direct cat origin/log
}

test_case nothing_listens_on_the_host
nothing_listens_on_the_host() {
	cat >script <<-'EOF'
		ip link set lo up
		kigi sandbox run -- sh -c 'curl -s http://a.example.test/; ss -Hltn >inner
		    until [ -e outer ]; do sleep 0.02; done' &
		until [ -s inner ]; do sleep 0.02; done
		ss -Hltuxn >listing
		mv listing outer
		wait
	EOF
	atf_check -o match:blocked -e ignore unshare -Urn sh script
	atf_check -o match:LISTEN cat inner
	atf_check cat outer
}

test_case allowed_traffic_is_chained_to_the_company_proxy
allowed_traffic_is_chained_to_the_company_proxy() {
	origins
	allow "unresolved.example.test:$HTTP" "unresolved.example.test:$TLS"
	export http_proxy="http://user:p%40ss-w0rd@proxy.example.test:$COMPANY"
	export https_proxy="$http_proxy"
	inside -o 'match:^hello' -o match:User-Agent -o 'match:blocked b.example' -e ignore \
	    -o not-match:w0rd -o not-match:Authorization -- sh -c "env; curl -s --cacert ca.pem \
	    https://unresolved.example.test:$TLS/hello http://unresolved.example.test:$HTTP/head \
	    http://b.example.test:$HTTP/"
	origin_saw "company CONNECT unresolved.example.test:$TLS"
	origin_saw "company GET http://unresolved.example.test:$HTTP/head"
	origin_missed b.example
	inside -o 'inline:hello\n' --network allow -- curl -s "http://b.example.test:$HTTP/hello"
}

test_case the_company_password_is_never_shown
the_company_password_is_never_shown() {
	origins
	url=http://a.example.test:$HTTP/hello
	allow_a "$HTTP"
	export http_proxy="http://user:wr0ng@127.0.0.1:$COMPANY"
	export https_proxy="$http_proxy"
	inside -o 'match:407, so check' -o not-match:Basic -- curl -s "$url"
	inside -o 'match:407, so check' -o not-match:Basic \
	    -- "$WIRE" "CONNECT a.example.test:$HTTP HTTP/1.1\r\n\r\n"
	inside -o match:TRACE -e ignore -- curl -s -X TRACE "$url"
	http_proxy=socks5://user:wr0ng@127.0.0.1:$COMPANY
	inside -o 'match:http_proxy: only http' -o not-match:wr0ng -- curl -s "$url"
	origin_missed accepted
	atf_check -s exit:1 grep -r -e wr0ng -e "$(printf user:wr0ng | base64)" "$TOP/kigi.log" "$HOME"
}

test_case no_proxy_names_are_dialled_directly
no_proxy_names_are_dialled_directly() {
	origins
	allow_a "$HTTP"
	export http_proxy="http://user:p%40ss-w0rd@127.0.0.1:$COMPANY"
	for NO_PROXY in example.test 'x, .example.test' "a.example.test:$HTTP" '*'; do
		export NO_PROXY
		inside -o 'inline:hello\n' -- curl -s "http://a.example.test:$HTTP/hello"
	done
	origin_missed company
	NO_PROXY=ample.test,a.example.test:1
	inside -o 'inline:hello\n' -- curl -s "http://a.example.test:$HTTP/hello"
	origin_saw company
}

test_case a_tls_company_proxy_needs_the_company_ca
a_tls_company_proxy_needs_the_company_ca() {
	origins
	allow_a "$HTTP"
	url=http://a.example.test:$HTTP
	curl -s -o big "http://127.0.0.1:$HTTP/big"
	export http_proxy="https://user:p%40ss-w0rd@proxy.example.test:$COMPANY_TLS"
	export https_proxy="$http_proxy"
	inside -o match:certificate -- curl -s "$url/hello"
	origin_missed company
	export SSL_CERT_FILE="$ORIGIN/ca.pem"
	inside -o 'inline:hello\n' -- sh -c "curl -s $url/hello &&
	    curl -s --proxytunnel --data-binary @big $url/echo | cmp - big"
	http_proxy=https://127.0.0.1:$COMPANY_TLS
	inside -o match:mismatch -- curl -s "$url/hello"
}

test_case limits_turn_a_client_away_and_spare_the_next
limits_turn_a_client_away_and_spare_the_next() {
	origins
	allow_a "$HTTP"
	url=http://a.example.test:$HTTP/hello
	inside -o 'match:longer than 64 KiB' -- curl -s -H "X: $(printf %070000d 0)" "$url"
	cat >script <<-EOF
		proxy=/dev/tcp/127.0.0.1/\${http_proxy##*:}
		(for n in {1..32}; do exec {fd}<>\$proxy; done; curl -s $url || echo full)
		for n in {1..500}; do curl -s $url && break; done
	EOF
	atf_check -o 'inline:full\nhello\n' prlimit --nofile=128 with_etc kigi sandbox run -- bash script
}
