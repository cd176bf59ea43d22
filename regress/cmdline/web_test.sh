#!/usr/bin/env atf-sh
# web_fetch and web_search.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/origin.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# Starts regress/server/web.py on the files in $WWW. Sets HERE and THERE to its two host:port.
site() {
	WWW=$TOP/www PORT='' OTHER_PORT=''
	mkdir "$WWW"
	eval "$("$KIGI_SOURCE/regress/server/web.py" "$WWW")"
	HERE=127.0.0.1:$PORT THERE=127.0.0.1:$OTHER_PORT
	echo 'plain words' >"$WWW/plain"
}

# Has the model fetch each URL in turn.
fetches() {
	{ printf 'call web_fetch {"url":"%s"}\n' "$@" && echo 'say Done.'; } >"$TOP/script"
	model <"$TOP/script"
}

work() { atf_check -o ignore -e ignore kigi -p task "$@"; }
site_missed() { atf_check -o "not-match:$1" cat "$WWW/log"; }
web_tools() { jq -r '.tools[] | .name // .function.name' "$MODEL/$1.json" | grep web_ | xargs; }

test_case a_page_becomes_readable_text
a_page_becomes_readable_text() {
	site
	cat >"$WWW/page" <<-'END'
		<!doctype html><title>A
		  page</title><style>p { color: red }</style><script>if (a<b) alert("<p>no</p>")</script>
		<header>Banner</header><main><nav><a href="/">Home</a></nav>
		<h1>Caf&eacute; &amp; <em>more</em></h1><p>One <b>two</b> <i>three</i>,
		<a href="../up?a=1#b">a link</a><a href="/none"></a>, <code>x&lt;y</code>.<br>Next
		<p hidden>Unseen</p><ol><li><p>First</p><li>Second<ul><li>Inner</ul></ol>
		<pre>
		if (a)
		    b();
		</pre><table><tr><th>Key<th>Value<tr><td><p>a</p><td><img src=x alt="One"></table>
		</main><footer>Legal</footer>
	END
	printf '<meta charset="Shift_JIS"><p>\223\372\226\173' >"$WWW/japanese"
	printf '<meta charset="utf-8"><p>\223quoted\224' >"$WWW/western"
	printf '\377\376h\0i\0' >"$WWW/wide"
	printf 'a\0b' >"$WWW/binary"
	fetches "http://$HERE/file/page?text/html" "http://$HERE/file/japanese?text/html" \
	    "http://$HERE/file/western?text/html;charset=iso-8859-1" "http://$HERE/file/wide?text/plain" \
	    "http://$HERE/file/binary?application/octet-stream" "http://$HERE/file/plain?image/png" \
	    "http://$HERE/absent" "http://$HERE/file/plain?text/plain&key=plain+words"
	work --yolo --allow-host "$HERE"
	cat >"$TOP/expected" <<-END
		Title: A page

		# Café & more

		One two three, [a link](http://$HERE/up?a=1), \`x<y\`.
		Next

		1. First

		2. Second
		  - Inner

		\`\`\`
		if (a)
		    b();
		\`\`\`

		Key | Value
		a | (image: One)
	END
	atf_check -o "file:$TOP/expected" awk 'NR > 1' "$MODEL/result.1"
	result_has 2 '^日本$'
	result_has 3 '^“quoted”$'
	result_has 4 '^hi$'
	result_has 5 'is not text'
	result_has 6 'is not text \(image/png\)'
	result_has 7 'HTTP status 404'
	result_has 8 '^plain words$'
}

test_case each_redirect_meets_the_rules_and_the_proxy_again
each_redirect_meets_the_rules_and_the_proxy_again() {
	site
	fetches "http://$HERE/go?/file/plain?text/plain" "http://$HERE/go?/private/a" \
	    "http://$HERE/x/%2e%2e/%70rivate/b" "http://$HERE/go?http://$THERE/file/plain" \
	    "http://$HERE/go?file:///etc/passwd" "http://me:secret@$HERE/private/c" "http://$HERE/loop"
	work --yolo --allow-host "$HERE" --deny "WebFetch(http://$HERE/private/*)"
	result_has 1 '^plain words$'
	result_has 2 '^Refused: the deny rule'
	result_has 3 '^Refused: the deny rule'
	result_has 4 "to allow it: --allow-host $THERE"
	result_has 5 'Cannot follow the redirect to file:'
	result_has 6 'holds a user name'
	result_has 7 'Gave up after 10 redirects'
	site_missed "^[0-9]+ /private|^$OTHER_PORT"

	printf '[toolset.web_fetch]\nallowed_domains = ["%s", "%s"]\n' "$HERE" "$THERE" | configure
	model <<-END
		call web_fetch {"url":"http://$HERE/go?http://$THERE/file/plain"}
		run curl -sf --noproxy '' http://$THERE/file/plain
		say Done.
		call web_fetch {"url":"http://$HERE/unasked"}
		say Done.
	END
	work --yolo
	result_has 1 '^plain words$'
	result_lacks 2 'plain words'
	work
	result_has 3 'needs approval'
	site_missed unasked
}

test_case size_and_time_are_bounded
size_and_time_are_bounded() {
	site
	seq 20000 >"$WWW/long"
	seq 3000 | sed 's,.*,<b title="é">日本\&amp;&</b><!-- é --><script>é</script>,' >"$WWW/many"
	model <<-END
		call web_fetch {"url":"http://$HERE/file/long"}
		call web_fetch {"url":"http://$HERE/file/long","offset":80000}
		call web_fetch {"url":"http://$HERE/endless"}
		call web_fetch {"url":"http://$HERE/file/many?text/html"}
		say Done.
		call web_fetch {"url":"http://$HERE/stall"}
		say Done.
	END
	work --yolo --allow-host "$HERE"
	result_has 1 'Go on with offset 40000'
	result_lacks 1 '^20000$'
	result_has 2 '^20000$'
	result_has 3 'Only the first 8 MiB'
	atf_check_equal "$(seq -f '日本&%g' -s ' ' 3000)" "$(model_result 4 | sed 1d)"
	printf '[toolset.web_fetch]\ntimeout_secs = 1\n' | configure
	work --yolo --allow-host "$HERE"
	result_has 5 'no whole answer in 1 s'
}

test_case https_is_verified_and_the_landlock_tier_fetches_too
https_is_verified_and_the_landlock_tier_fetches_too() {
	origins
	allow_a "$TLS" "$HTTP"
	fetches "https://a.example.test:$TLS/hello"
	atf_check -o ignore -e ignore with_etc kigi -p task --yolo
	result_has 1 'certificate'
	fetches "a.example.test:$TLS/hello"
	SSL_CERT_FILE=$ORIGIN/ca.pem atf_check -o ignore -e ignore with_etc kigi -p task --yolo
	result_has 1 '^hello$'
	echo 'min_tier = "landlock"' >"$TOP/tier"
	sed -i "/^\[sandbox\]/r $TOP/tier" "$HOME/.kigi/config.toml"
	landlock_tier
	fetches "http://127.0.0.1:$HTTP/hello"
	work --yolo
	result_has 1 '^hello$'
}

test_case the_tools_are_offered_only_where_they_can_work
the_tools_are_offered_only_where_they_can_work() {
	printf 'say Done.\n+ repeat 7\n' >"$TOP/script"
	model <"$TOP/script"
	work
	echo 'web_search = true' | configure
	work
	work --network deny
	work --disable-web-search
	KIGI_WEB_FETCH=0 work
	attend --network deny >"$TOP/out" <<-'END'
		prompt one
		await turn_end
		command network allowlist
		prompt two
		await turn_end
	END
	atf_check_equal 'web_fetch,web_fetch web_search,,,web_search,,web_fetch web_search' \
	    "$(for n in 1 2 3 4 5 6 7; do web_tools $n; done | paste -sd ,)"
	atf_check -o not-match:kigi-web cat "$KIGI_LOG_FILE"
}

test_case a_provider_that_searches_needs_no_setting
a_provider_that_searches_needs_no_setting() {
	for row in anthropic:messages:yes openai:responses:yes openrouter:chat_completions:yes \
	    xai:chat_completions:no; do
		echo 'say Done.' >"$TOP/script"
		model "$(echo $row | cut -d : -f 2)" <"$TOP/script"
		echo "provider = \"${row%%:*}\"" | configure
		work
		atf_check_equal "${row##*:}" "$(web_tools 1 | grep -q web_search && echo yes || echo no)"
	done
}

test_case a_search_goes_to_the_endpoint_as_text
a_search_goes_to_the_endpoint_as_text() {
	site
	printf '[toolset.web_search]\nendpoint = "http://%s/search"\n' "$HERE" | configure
	model <<-END
		call web_search {"query":"a&format=html #é"}
		call web_search {"query":"forbidden"}
		call web_search {"query":"secret plan"}
		call web_fetch {"url":"http://$HERE/file/plain"}
		say Done.
	END
	work --allow WebFetch --deny 'WebSearch(secret*)'
	result_has 1 '^10\. On a&format=html #é$'
	result_has 1 '^   two lines$'
	result_lacks 1 example.test/11
	result_has 2 'search.formats has json'
	result_has 3 '^Refused'
	result_has 4 'the sandbox blocked'
	site_missed 'secret|plain'
}

test_case a_providers_search_is_a_request_with_only_the_query
a_providers_search_is_a_request_with_only_the_query() {
	for protocol in $PROTOCOLS; do
		source='"url":"https://example.test/a","title":"A page"'
		case $protocol in
		messages)
			tool=web_search_20250305
			event='{"type":"content_block_start","index":9,"content_block":{"type":"web_search_tool_result","content":[{"type":"web_search_result",'$source'}]}}'
			;;
		responses)
			tool=web_search
			event='{"type":"response.output_text.annotation.added","annotation":{"type":"url_citation",'$source'}}'
			;;
		*)
			tool=openrouter:web_search
			event='{"choices":[{"delta":{"annotations":[{"type":"url_citation","url_citation":{'$source'}}]}}]}'
			;;
		esac
		model "$protocol" <<-END
			call web_search {"query":"news"}
			say It rained.
			call web_search {"query":"sources"}
			data $event
			+ data {"type":"message_stop","choices":[{"delta":{},"finish_reason":"stop"}]}
			+ data {"type":"response.completed","response":{"status":"completed"}}
			call web_search {"query":"secret plan"}
			call web_search {"query":"broken"}
			error 400 {"error":{"message":"not enabled"}}
			say Done.
		END
		echo 'web_search = true' | configure
		atf_check -o 'inline:Done.\n' -e ignore kigi -p 'private task' --deny 'WebSearch(secret*)'
		request_is 2 "[.tools[].type] == [\"$tool\"]"
		atf_check -o match:news -o not-match:private cat "$MODEL/2.text"
		result_has 1 '^It rained.$'
		result_has 2 '^- https://example.test/a A page$'
		result_has 3 '^Refused'
		result_has 4 'search failed: .*not enabled'
	done
}

test_case the_person_is_asked_about_the_page_and_then_its_host
the_person_is_asked_about_the_page_and_then_its_host() {
	site
	fetches "http://$HERE/go?http://$THERE/file/plain" "http://$HERE/stall"
	launch --allow-host "$HERE"
	enter task
	answer 'Fetch this page?' 2
	answer 'Let tools connect to this host?' 1
	wait_until grep -q stall "$WWW/log"
	result_has 1 '^plain words$'
	see "Fetch http://$HERE/stall"
	press C-c
	wait_until is_gone "$(helper_pid kigi-web)"
	wait_until is_gone "$(helper_pid kigi-uplink)"
	quit
}
