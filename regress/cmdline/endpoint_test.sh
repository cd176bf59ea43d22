#!/usr/bin/env atf-sh
# shellcheck shell=sh
# Providers and gateways: where requests go, and what they carry.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

test_case an_exported_key_is_enough_and_goes_to_its_provider_alone
an_exported_key_is_enough_and_goes_to_its_provider_alone() {
	company
	printf '[platforms.groq]\nbase_url = "%s/v1"\n' "$URL" | configure
	export GROQ_API_KEY=dummy-groq
	atf_check -o 'inline:pong\n' -e match:house-model kigi -p ping
	saw 'Bearer dummy-groq'
	answers -m groq/vendor/large
	saw '"model":"vendor/large"'

	company
	house "$URL/v1" 'provider = "groq"'
	export XAI_API_KEY=dummy-xai OPENAI_API_KEY=dummy-openai
	answers -m house
	never_saw 'dummy|Authorization'
}

test_case a_model_inherits_the_key_of_the_provider_at_its_origin
a_model_inherits_the_key_of_the_provider_at_its_origin() {
	company
	printf '[platforms.acme]\nbase_url = "%s/v1"\napi_key = "dummy-acme"\n' "$URL" | configure
	house "$URL/other/"
	answers -m house
	saw '^POST /other/chat/completions '
	saw 'Bearer dummy-acme'
}

test_case a_local_port_is_used_only_when_named
a_local_port_is_used_only_when_named() {
	company --port 11434
	fails_with 'kigi login'
	atf_check -s ignore -o ignore -e ignore kigi models
	never_saw HTTP
	answers -m ollama/small
	atf_check -o match:ollama/house-model kigi models ollama
}

test_case each_variable_of_a_provider_is_kept_from_tools
each_variable_of_a_provider_is_kept_from_tools() {
	for variable in $(grep -o '[A-Z_]*_API_KEY' "$KIGI_SOURCE/worker/parse/provider.c") OTHER_KEY; do
		export "$variable=dummy-$variable"
	done
	printf '[sandbox]\npass_env = ["*_KEY"]\n' | configure
	atf_check -o match:OTHER_KEY -o not-match:API_KEY kigi sandbox run -- env
}

test_case a_model_with_a_providers_name_leaves_its_prefix_usable
a_model_with_a_providers_name_leaves_its_prefix_usable() {
	company
	printf '[model.groq]\nmodel = "mine"\n[platforms.groq]\nbase_url = "%s/v1"\n' "$URL" | configure
	export GROQ_API_KEY=dummy-groq
	answers -m groq
	saw '"model":"mine"'
	answers -m groq/large
	saw '"model":"large"'
}

test_case the_first_variable_that_is_set_gives_the_key
the_first_variable_that_is_set_gives_the_key() {
	company
	house "$URL/v1" 'env_key = ["FIRST", "SECOND"]'
	fails_with 'house: .*kigi login house.* FIRST'
	FIRST='' SECOND=$(printf ' dummy-second\r')
	export FIRST SECOND
	answers
	saw 'Bearer dummy-second.?$'
	SECOND=$(printf 'dummy\nX-Evil: 1')
	fails_with 'line break'
	never_saw X-Evil
}

test_case an_unknown_model_is_an_error
an_unknown_model_is_an_error() {
	fails_with 'no model or provider "nonesuch".*kigi models' -m nonesuch
	export KIGI_MODELS_BASE_URL=localhost:8080/v1
	fails_with 'base_url of "gateway" must be an http or https URL'
}

test_case models_lists_configured_and_served_ones
models_lists_configured_and_served_ones() {
	company
	house "$URL/v1" 'name = "House Model"' 'api_key = "dummy-house"'
	atf_check -o 'match:house .*House Model' -o match:gateway/house-model -o not-match:dummy \
	    env KIGI_MODELS_BASE_URL="$URL/v1" kigi models
	export KIGI_MODELS_BASE_URL="$URL/v1"
	printf '%s\n' 'command models' 'await row' 'await row' 'await row' |
	    attend -m gateway >"$TOP/shown"
	atf_check -o 'match:name=house .*House Model' -o match:name=gateway/house-model cat "$TOP/shown"
}

test_case a_gateway_from_the_environment
a_gateway_from_the_environment() {
	company
	export KIGI_MODELS_BASE_URL="$URL/v1" KIGI_MODELS_LIST_URL="$URL/catalogue" XAI_API_KEY=dummy-gate
	answers
	saw '^GET /catalogue '
	saw '"model":"house-model"'
	saw 'Bearer dummy-gate'
	gateway_port=$PORT
	company
	printf '[platforms.xai]\nbase_url = "%s/v1"\n' "$URL" | configure
	fails_with 'xai: there is no key' -m xai/any
	never_saw HTTP
	KIGI_MODELS_LIST_URL=http://localhost:$gateway_port/catalogue
	fails_with 'different origins'
}

test_case a_configured_gateway_serves_partial_entries
a_configured_gateway_serves_partial_entries() {
	company
	configure <<-EOF
		[endpoints]
		models_base_url = "$URL/v1"
		[model.big]
		api_key = "dummy-big"
	EOF
	export XAI_API_KEY=dummy-xai
	answers -m big
	saw '"model":"big"'
	saw 'Bearer dummy-big'
	answers -m vendor/unlisted
	saw '"model":"vendor/unlisted"'
	never_saw dummy-xai
	export KIGI_API_KEY=dummy-gate
	answers -m gateway/any
	saw 'Bearer dummy-gate'
}

test_case a_model_outranks_the_defaults_setting_by_setting
a_model_outranks_the_defaults_setting_by_setting() {
	company
	configure <<-EOF
		[models]
		temperature = 0.25
		top_p = 0.5
		extra_headers = { "X-Team" = "all", "X-Site" = "north" }
	EOF
	house "$URL/v1" 'top_p = 0.75' 'extra_headers = { "x-team" = "mine" }'
	answers
	saw '"temperature":0.25'
	saw '"top_p":0.75'
	saw 'x-team: mine'
	saw 'X-Site: north'
	never_saw 'X-Team|Expect'
}

test_case azure_gets_its_header_and_query
azure_gets_its_header_and_query() {
	company
	house "$URL/openai/deployments/d?a=b" 'api_key = "dummy-azure"' 'api_key_header = "api-key"' \
	    'query_params = { "api-version" = "2024-10-21", note = "x&y z" }'
	answers
	saw '^POST /openai/deployments/d/chat/completions\?a=b&api-version=2024-10-21&note=x%26y%20z '
	saw '^api-key: dummy-azure'
	never_saw Authorization
}

test_case a_redirect_is_not_followed
a_redirect_is_not_followed() {
	company
	house "$URL/v1" 'api_key = "dummy-house"'
	first=$COMPANY
	answers
	company
	echo "$URL/v1/chat/completions" >"$first/moved"
	fails_with "redirects to $URL"
	never_saw HTTP
}

test_case certificates_are_verified
certificates_are_verified() {
	certificate localhost
	company --cert "$TOP/localhost.both"
	house "https://localhost:$PORT/v1" 'api_key = "dummy-house"' \
	    '[model.misnamed]' "base_url = \"https://127.0.0.1:$PORT/v1\""
	fails_with 'certificate.*SSL_CERT_FILE'
	export SSL_CERT_FILE="$TOP/absent.pem"
	fails_with 'cannot read .*absent.pem'
	SSL_CERT_FILE=$TOP/localhost.pem
	fails_with 'subject name' -m misnamed
	never_saw HTTP
	answers

	unset SSL_CERT_FILE
	mkdir "$TOP/hashed"
	cp "$TOP/localhost.pem" "$TOP/hashed/$(openssl x509 -hash -noout -in "$TOP/localhost.pem").0"
	atf_check -o 'inline:pong\n' env SSL_CERT_DIR="$TOP/hashed" kigi -p ping
}

test_case the_confined_uplink_resolves_names_and_reads_the_system_store
the_confined_uplink_resolves_names_and_reads_the_system_store() {
	certificate gateway.test
	company --cert "$TOP/gateway.test.both"
	house "https://gateway.test:$PORT/v1"
	prepare_etc
	echo '127.0.0.1 gateway.test' >>"$TOP/hosts"
	atf_check -s exit:1 -e match:certificate with_etc kigi -p ping

	mkdir "$TOP/store" "$TOP/hashed"
	cp "$TOP/gateway.test.pem" "$TOP/store/company.crt"
	ln -s /usr/share/ca-certificates/company.crt \
	    "$TOP/hashed/$(openssl x509 -hash -noout -in "$TOP/gateway.test.pem").0"
	atf_check -o 'inline:pong\n' with_etc sh -c "mount --bind $TOP/hashed /etc/ssl/certs &&
	    mount --bind $TOP/store /usr/share/ca-certificates && kigi -p ping"
}

test_case anthropic_gets_its_own_headers
anthropic_gets_its_own_headers() {
	model_serve <<-END
		say pong
	END
	printf '[platforms.anthropic]\nbase_url = "%s"\n' "$MODEL_URL" | configure
	export ANTHROPIC_API_KEY="$MODEL_KEY"
	answers
	atf_check -o "match:^x-api-key: $MODEL_KEY" -o match:^anthropic-version \
	    -o not-match:Bearer cat "$MODEL/1.head"
}

test_case a_company_ca_and_a_client_certificate
a_company_ca_and_a_client_certificate() {
	certificate localhost
	certificate client
	company --cert "$TOP/localhost.both" --client-ca "$TOP/client.pem"
	house "https://localhost:$PORT/v1" 'max_retries = 0' '[endpoints]' \
	    "ca_file = \"$TOP/localhost.pem\""
	fails_with localhost
	never_saw HTTP
	cp "$TOP/client.key" "$HOME/.kigi"
	printf 'client_cert = "~/../client.pem"\nclient_key = "client.key"\n' | configure
	answers
}

test_case https_proxy_carries_a_tunnel
https_proxy_carries_a_tunnel() {
	certificate gateway.test
	company --cert "$TOP/gateway.test.both"
	house "https://gateway.test:$PORT/v1" 'api_key = "dummy-house"' 'max_retries = 0'
	company
	export SSL_CERT_FILE="$TOP/gateway.test.pem" HTTPS_PROXY="http://me:dummy-pw@127.0.0.1:$PORT"
	export NO_PROXY=other.test,gateway.test
	fails_with 'resolve host'
	never_saw CONNECT
	NO_PROXY=other.test
	answers
	saw '^CONNECT gateway.test:'
	saw '^Proxy-Authorization: Basic'
	never_saw dummy-house
	touch "$COMPANY/deny"
	fails_with 'the proxy refused'
}

test_case plain_http_beyond_loopback_needs_consent
plain_http_beyond_loopback_needs_consent() {
	company
	export http_proxy="$URL"
	house http://gateway.test/v1 'api_key = "dummy-house"'
	fails_with 'plain HTTP.*allow_http'
	never_saw HTTP
	echo 'allow_http = true' | configure
	answers
	saw 'Bearer dummy-house'
}

test_case a_turn_survives_the_loss_of_its_uplink
a_turn_survives_the_loss_of_its_uplink() {
	model <<-END
		touch $TOP/asked
		+ stall
		say pong
	END
	(
		wait_until test -e "$TOP/asked"
		kill -9 "$(sed -n 's/.*kigi-uplink is process //p' "$KIGI_LOG_FILE")"
	) &
	answers
	atf_check -o 'inline:2\n' grep -c 'kigi-uplink is process' "$KIGI_LOG_FILE"
}

test_case a_key_in_a_query_is_treated_as_one
a_key_in_a_query_is_treated_as_one() {
	company
	touch "$COMPANY/echo"
	house "$URL/v1?key=dummy-in-url" 'query_params = { code = "dummy-in-table" }' \
	    '[model.far]' 'base_url = "http://gateway.test/v1?key=dummy-in-url"'
	atf_check -s exit:1 -e 'match:key=\[redacted\]' -e not-match:dummy kigi -p ping
	saw 'key=dummy-in-url&code=dummy-in-table'
	atf_check -e ignore -o match:query_params -o not-match:dummy kigi inspect
	export http_proxy="$URL"
	fails_with 'plain HTTP' -m far
	never_saw gateway.test
}

test_case a_key_among_the_default_headers_goes_to_the_company_alone
a_key_among_the_default_headers_goes_to_the_company_alone() {
	company
	printf '[models]\nextra_headers = { X-Team = "all", X-Gateway-Token = "dummy-extra" }\n' | configure
	export KIGI_MODELS_BASE_URL="$URL/v1"
	answers
	saw dummy-extra
	company
	house "$URL/v1"
	answers -m house
	saw 'X-Team: all'
	never_saw dummy-extra
}

test_case a_new_uplink_takes_over_when_the_hosts_file_is_replaced
a_new_uplink_takes_over_when_the_hosts_file_is_replaced() {
	model_serve <<-END
		touch $TOP/asked
		+ wait $TOP/replaced
		+ call list_dir {"target_directory":"."}
		say pong
	END
	house "$MODEL_URL" "api_key = \"$MODEL_KEY\""
	prepare_etc
	cp "$TOP/hosts" "$TOP/hosts.new"
	atf_check -o 'inline:pong\n' -e ignore with_etc sh -c "kigi -p ping &
	    until [ -e $TOP/asked ] || ! kill -0 \$!; do sleep 0.02; done
	    mount --bind $TOP/hosts.new /etc/hosts; touch $TOP/replaced; wait \$!"
	atf_check -o 'inline:2\n' grep -c 'kigi-uplink is process' "$KIGI_LOG_FILE"
}
