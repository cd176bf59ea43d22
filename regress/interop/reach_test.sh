#!/usr/bin/env atf-sh
# Real clients in the cell against a private forge: OpenSSH's server, gh, npm, pip, cargo, Node, Java.
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"

registry() {
	forge
	allow_forge
	forge_credential
	PRIVATE=$ORIGIN/www/private
	mkdir "$PRIVATE"
}

# Runs a script without the grant, when it must fail, and then with it.
# usage: needs_the_grant OUTPUT_PATTERN SCRIPT
needs_the_grant() {
	inside -s not-exit:0 -o ignore -e "match:--allow-credential $HOST" -- sh -ec "$2"
	origin_missed dummy
	inside -o "match:$1" -e ignore --allow-credential "$HOST" -- sh -ec "$2"
	origin_missed stale-secret
	atf_check -s exit:1 grep -rF "$TOKEN" "$HOME"
}

test_case git_works_over_ssh_with_an_alias
git_works_over_ssh_with_an_alias() {
	counterpart openssh
	forge
	allow_forge 22
	echo 'ssh_agent = true' | configure
	forge_repository
	ssh_agent
	ssh-keygen -q -t ed25519 -N '' -f "$ORIGIN/host"
	cat >"$ORIGIN/sshd" <<-EOF
		#!/bin/sh
		exec $COUNTERPART/bin/sshd -i -e -f /dev/null -h $ORIGIN/host -o StrictModes=no \\
		    -o AuthorizedKeysFile=$HOME/.ssh/work.pub -o SshdAuthPath=$COUNTERPART/libexec/sshd-auth \\
		    -o SshdSessionPath=$COUNTERPART/libexec/sshd-session
	EOF
	chmod +x "$ORIGIN/sshd"
	echo "$HOST $(cat "$ORIGIN/host.pub")" >"$HOME/.ssh/known_hosts"
	ssh-keygen -H -f "$HOME/.ssh/known_hosts" >/dev/null 2>&1
	cat >"$HOME/.ssh/config" <<-EOF
		Host work
		HostName $HOST
		Host *
		User $(id -un)
		IdentityFile ~/.ssh/work
		IdentitiesOnly yes
		StrictHostKeyChecking yes
	EOF
	converse once once once no <<-EOF
		git clone -q work:$ORIGIN/git/repo.git && git -C repo log --format=%s
		cd $PWD/repo && git commit -q --allow-empty -m second && git push -q && git fetch -q && echo pushed
		ssh work echo entered
		ssh other.example.test echo entered
		cat ~/.ssh/work
	EOF
	atf_check -o "match:Log in as $(id -un)" \
	    grep -F "$(ssh-keygen -lf "$ORIGIN/host.pub" | cut -d' ' -f2)" "$TOP/frames"
	result_has 1 '^first'
	result_has 2 '^pushed'
	atf_check -o 'inline:second\nfirst\n' git -C "$ORIGIN/git/repo.git" log --format=%s
	result_has 3 'Permission denied'
	result_has 4 'Host key verification failed'
	result_lacks 5 PRIVATE
}

test_case gh_calls_the_api
gh_calls_the_api() {
	counterpart gh
	registry
	mkdir -p "$ORIGIN/www/api/v3"
	echo '{"login": "tester"}' >"$ORIGIN/www/api/v3/user"
	needs_the_grant tester "gh api --hostname $HOST user"
}

test_case npm_installs_from_a_scoped_registry
npm_installs_from_a_scoped_registry() {
	counterpart nodejs
	registry
	mkdir -p "$TOP/package" "$PRIVATE/@corp"
	echo '{"name": "@corp/lib", "version": "1.0.0"}' >"$TOP/package/package.json"
	echo 'console.log("from npm")' >"$TOP/package/index.js"
	tar -C "$TOP" -czf "$PRIVATE/lib.tgz" package
	jq --arg url "https://$HOST/private/lib.tgz" \
	    '{name, "dist-tags": {latest: .version}, versions: {"1.0.0": (. + {dist: {tarball: $url}})}}' \
	    "$TOP/package/package.json" >"$PRIVATE/@corp/lib"
	printf '%s\n' "@corp:registry=https://$HOST/private/" "//$HOST/private/:_authToken=stale-secret" \
	    audit=false update-notifier=false fetch-retries=0 >"$HOME/.npmrc"
	echo '{}' >package.json
	needs_the_grant 'from npm' "npm install @corp/lib; node -e 'require(\"@corp/lib\")'"

	sed -i s/_authToken/_password/ "$HOME/.npmrc"
	inside -o match:1.0.0 --allow-credential "$HOST" -- npm view @corp/lib version
	origin_saw 'x-access-token:dummy'
}

test_case pip_installs_from_a_private_index
pip_installs_from_a_private_index() {
	registry
	mkdir -p "$PRIVATE/lib" "$TOP/lib-1.0.dist-info" "$HOME/.config/pip"
	(
		cd "$TOP" || exit
		echo 'print("from pip")' >lib.py
		printf 'Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n' >lib-1.0.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >lib-1.0.dist-info/WHEEL
		touch lib-1.0.dist-info/RECORD
		python3 -m zipfile -c "$PRIVATE/lib/lib-1.0-py3-none-any.whl" lib.py lib-1.0.dist-info
	)
	printf '[global]\nindex-url = https://me:stale-secret@%s/private/\n' "$HOST" \
	    >"$HOME/.config/pip/pip.conf"
	needs_the_grant 'from pip' 'python3 -m pip install --target site lib; python3 site/lib.py'
}

test_case cargo_fetches_from_a_registry_that_requires_a_token
cargo_fetches_from_a_registry_that_requires_a_token() {
	counterpart rust
	PATH=$COUNTERPART/bin:$PATH
	registry
	crate() {
		mkdir -p "$1/src"
		printf '[package]\nname = "%s"\nversion = "1.0.0"\n' "$2" >"$1/Cargo.toml"
		echo "// from $2" >"$1/src/lib.rs"
	}
	crate "$TOP/ab-1.0.0" ab
	mkdir "$PRIVATE/2" "$HOME/.cargo"
	tar -C "$TOP" -czf "$PRIVATE/ab.crate" ab-1.0.0
	printf '{"dl": "https://%s/private/{crate}.crate", "auth-required": true}' "$HOST" \
	    >"$PRIVATE/config.json"
	printf '{"name": "ab", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%s"}\n' \
	    "$(sha256sum <"$PRIVATE/ab.crate" | cut -d' ' -f1)" >"$PRIVATE/2/ab"
	printf '[registries.corp]\nindex = "sparse+https://%s/private/"\ntoken = "stale-secret"\n' "$HOST" \
	    >"$HOME/.cargo/config.toml"
	crate . app
	printf '[dependencies]\nab = { version = "1", registry = "corp" }\n' >>Cargo.toml
	needs_the_grant 'from ab' 'cargo fetch; cat ~/.cargo/registry/src/*/ab-1.0.0/src/lib.rs'
}

test_case node_and_java_need_no_proxy_settings
node_and_java_need_no_proxy_settings() {
	counterpart nodejs
	forge
	export NODE_EXTRA_CA_CERTS="$SSL_CERT_FILE"
	echo "fetch('https://$HOST/hello').then(r => r.text()).then(console.log)" >fetch.js
	cat >Fetch.java <<-EOF
		class Fetch {
		    public static void main(String[] arguments) throws Exception {
		        new java.net.URL("https://$HOST/hello").openStream().transferTo(System.out);
		    }
		}
	EOF
	atf_check -e ignore javac Fetch.java
	atf_check -e ignore keytool -importcert -noprompt -file "$SSL_CERT_FILE" -keystore trust -storepass changeit
	for command in 'env -u NODE_USE_ENV_PROXY node fetch.js' 'node fetch.js' \
	    'java -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=changeit Fetch'; do
		inside -s not-exit:0 -e "match:--allow-host $HOST" -- sh -c "$command"
		inside -o match:^hello -e ignore --allow-host "$HOST" --allow-host 127.0.0.2 -- sh -c "$command"
	done
}
