#!/usr/bin/env atf-sh
# Programs that ignore the proxy variables, and the settings that lead them to their hosts.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"

DIRECT="curl -sS --noproxy '*'"

test_case a_program_without_a_proxy_reaches_allowed_hosts_only
a_program_without_a_proxy_reaches_allowed_hosts_only() {
	forge
	allow "$HOST" "$HOST:8443" 127.0.0.2 127.0.0.2:8443
	inside -o 'inline:hello\nhello\nhello\n' \
	    -- sh -c "$DIRECT http://$HOST/hello https://$HOST/hello https://$HOST:8443/hello"
	inside -s not-exit:0 -o 'match:To allow it: --allow-host other.example.test$' \
	    -e 'match:blocked.*other.example.test:443' -e 'match:blocked.*other.example.test:8443' \
	    -- sh -c "$DIRECT http://other.example.test/ https://other.example.test/ https://other.example.test:8443/"
	inside -o 'match:Host does not agree' -- sh -c "$DIRECT -H Host:other.example.test http://$HOST/hello"
	inside -s not-exit:0 -e 'match:names another server' \
	    -- sh -c "$DIRECT --connect-to ::$HOST: https://other.example.test/hello"
	origin_missed other.example.test
}

test_case an_unknown_name_is_the_usual_question
an_unknown_name_is_the_usual_question() {
	forge
	allow 127.0.0.2
	converse no once <<-EOF
		getent ahostsv4 $HOST
		$DIRECT https://$HOST/hello
		$DIRECT https://$HOST/hello
	EOF
	frames_have "^ask .* host .*$HOST once="
	result_has 1 '^127\.77\.'
	result_lacks 2 '^hello'
	result_has 3 '^hello'
}

test_case the_name_server_outlasts_a_new_resolv_conf
the_name_server_outlasts_a_new_resolv_conf() {
	prepare_etc
	mkdir "$HOME/resolver"
	echo 'nameserver 127.0.0.9' >"$HOME/resolver/conf"
	# A copy of /etc in which resolv.conf is a link, as with most network managers.
	cp -RP /etc "$TOP/etc" 2>/dev/null
	ln -sf "$HOME/resolver/conf" "$TOP/etc/resolv.conf"
	model <<-'EOF'
		run getent ahostsv4 a.example.test; touch asked; until [ -e replaced ]; do sleep 0.02; done
		run getent ahostsv4 a.example.test; getent ahosts a.invalid || echo none; getent ahostsv4 localhost
		say Done.
	EOF
	unshare -Urm sh -c "mount --bind $TOP/etc /etc && exec kigi -p go --yolo" >/dev/null &
	wait_until test -e asked
	echo 'nameserver 127.0.0.8' >"$HOME/resolver/new"
	mv "$HOME/resolver/new" "$HOME/resolver/conf"
	touch replaced
	wait $! || atf_fail "kigi failed"
	result_has 1 '^127\.77\.'
	result_has 2 "^$(head -n 1 "$MODEL/result.1" | cut -d' ' -f1) "
	result_has 2 '^none'
	result_has 2 '^127\.0\.0\.1 '
}

test_case an_internal_domain_and_a_listed_address_reach_a_private_server
an_internal_domain_and_a_listed_address_reach_a_private_server() {
	prepare_etc
	echo '10.9.8.7 wiki.corp.test' >>"$TOP/hosts"
	printf '[sandbox]\ninternal_domains = ["corp.test"]\n' >"$TOP/etc-kigi/requirements.toml"
	echo page >index.html
	cat >script <<-EOF
		ip link set lo up && ip address add 10.9.8.7/32 dev lo
		python3 -m http.server --bind 10.9.8.7 80 >/dev/null 2>&1 &
		until ss -Hltn | grep -q :80; do sleep 0.02; done
		with_etc kigi sandbox run --allow-host wiki.corp.test -- $DIRECT http://wiki.corp.test/
		with_etc kigi sandbox run --allow-host 10.9.8.0/24 -- $DIRECT http://10.9.8.7/
		kill \$!
	EOF
	atf_check -o 'inline:page\npage\n' unshare -Urn sh script
}

test_case ssh_knows_aliases_and_hosts_but_no_key
ssh_knows_aliases_and_hosts_but_no_key() {
	mkdir -p "$HOME/.ssh/config.d" "$TOP/system"
	ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/work"
	{ printf '%s ' "$HOST" && cat "$HOME/.ssh/work.pub" "$HOME/.ssh/work"; } >"$HOME/.ssh/known_hosts"
	printf 'Include config.d/*\r\nHost *\r\n  SetEnv PASSWORD=hunter2\r\n' >"$HOME/.ssh/config"
	cat >"$HOME/.ssh/config.d/work" <<-EOF
		Match exec "check hunter2"
		  User wrong
		Host work # hunter2
		  HostName=$HOST
		  user git$(printf '\t')# hunter2
		  ProxyCommand relay hunter2
		  UserKnownHostsFile ~/.ssh/work ~/.ssh/known_hosts
	EOF
	# A file of root's, all comments, which ssh refuses inside any user namespace.
	ln -s /etc/gai.conf "$TOP/system/root.conf"
	with_root_file() { unshare -Urm sh -c "mount --bind $TOP/system /etc/ssh/ssh_config.d && $*"; }
	with_root_file 'ssh -G work' 2>&1 | grep -q 'Bad owner' || atf_fail "the control did not fail"
	with_root_file 'kigi sandbox run -- ssh -TG work' >settings || atf_fail "ssh failed"
	atf_check -o "match:^hostname $HOST" -o 'match:^user git' \
	    -o 'match:^userknownhostsfile /tmp/.kigi-known_hosts ' cat settings
	atf_check -o 'match:^userknownhostsfile /var/tmp/.kigi-known_hosts ' \
	    kigi sandbox run --add-dir /tmp -- ssh -TG work
	known=$(sed -n 's/^userknownhostsfile .* //p' settings)
	atf_check -o match:ssh-ed25519 kigi sandbox run -- ssh-keygen -F "$HOST" -f "$known"
	atf_check -s not-exit:0 -e match:work -o match:Include -o not-match:hunter2 -o not-match:PRIVATE \
	    kigi sandbox run -- sh -c 'cat /run/kigi/net/* ~/.ssh/work'
}

test_case registry_settings_pass_without_their_secrets
registry_settings_pass_without_their_secrets() {
	mkdir -p "$HOME/.config/pip" "$HOME/.cargo"
	printf '\357\273\277%s\r\n' 'registry = https://me:hunter2@npm.example.test/ ; hunter2' >"$HOME/.npmrc"
	printf '%s\n' '@corp:registry=https://npm.example.test/@corp/?key=hunter2' \
	    '//npm.example.test/:_authToken=hunter2' '_auth=hunter2' >>"$HOME/.npmrc"
	cat >"$HOME/.config/pip/pip.conf" <<-EOF
		[global]
		proxy = http://hunter2
		$(printf ' hunter2')
		Index_URL = https://me:hun/ter2@pip.example.test/simple
		extra-index-url =
		$(printf '  https://hunter2@a.example.test/\n  https://b.example.test/')
	EOF
	cat >"$HOME/.cargo/config.toml" <<-EOF
		[registries]
		corp = { index = "sparse+https://cargo.example.test/", token = "hunter2" }
		[source.crates-io] # hunter2
		replace-with = 'corp' # hunter2
		[env]
		index = "hunter2"
	EOF
	git config --global 'url.https://hunter2@git.example.test/.insteadOf' corp:
	# shellcheck disable=SC2016 # for the shell inside
	atf_check -o save:"$TOP/seen" kigi sandbox run -- sh -c 'cat "$NPM_CONFIG_USERCONFIG" \
	    "$PIP_CONFIG_FILE" ~/.cargo/config.toml; git ls-remote --get-url corp:x'
	cat >"$TOP/expected" <<-EOF
		registry=https://npm.example.test/
		@corp:registry=https://npm.example.test/@corp/
		[global]
		extra-index-url =  https://a.example.test/ https://b.example.test/
		index-url = https://pip.example.test/simple
		registries.corp.index = "sparse+https://cargo.example.test/"
		source.crates-io.replace-with = 'corp'
		https://git.example.test/x
	EOF
	atf_check -o "file:$TOP/expected" cat "$TOP/seen"
	atf_check -o not-match:ter2 kigi sandbox run -- sh -c 'cat /run/kigi/net/*'
	atf_check -o not-match:example kigi sandbox run --sandbox strict -- sh -c 'cat /run/kigi/net/*'
	printf '[sandbox]\ndeny = ["~/.npmrc"]\n' | configure
	atf_check -o not-match:npm.example -o match:pip.example kigi sandbox run -- sh -c 'cat /run/kigi/net/*'
}
