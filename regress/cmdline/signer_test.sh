#!/usr/bin/env atf-sh
# The relay to the SSH agent, with OpenSSH's own agent and tools.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/forge.sh"

prepare() {
	prepare_etc
	ssh_agent
	git config --global user.name Tester
	git config --global user.email tester@example.test
	git config --global gpg.format ssh
	git config --global user.signingKey "$HOME/.ssh/work"
	git config --global commit.gpgSign true
	git init -q -b main
}

test_case each_signed_commit_is_a_question
each_signed_commit_is_a_question() {
	prepare
	printf '[sandbox]\nssh_agent = true\n' | configure
	converse once no once <<-EOF
		git commit -q --allow-empty -m one
		git commit -q --allow-empty -m two
		git commit -q --allow-empty -m three
	EOF
	print=$(ssh-add -l | cut -d' ' -f2)
	atf_check -o 'match:^ask .* signature .*Sign a git commit.* work-key once=[^=]* no=' \
	    grep -F "$print" "$TOP/frames"
	echo "tester@example.test $(cat "$HOME/.ssh/work.pub")" >"$TOP/signers"
	atf_check -o 'inline:G three\nG one\n' \
	    git -c gpg.ssh.allowedSignersFile="$TOP/signers" log --format='%G? %s'
}

test_case without_the_relay_there_is_no_agent
without_the_relay_there_is_no_agent() {
	prepare
	atf_check -s exit:2 -e ignore kigi sandbox run -- ssh-add -l
	atf_check -s exit:2 -e ignore kigi sandbox run -- env SSH_AUTH_SOCK="$SSH_AUTH_SOCK" ssh-add -l
	atf_check kigi sandbox run -- git commit -q --allow-empty -m unsigned
	atf_check -o match:work-key kigi sandbox run --ssh-agent -- ssh-add -l
}

test_case nothing_but_listing_passes_unasked
nothing_but_listing_passes_unasked() {
	prepare
	ssh-keygen -q -t ed25519 -N '' -C planted -f planted
	cp "$HOME/.ssh/work.pub" .
	for request in 'ssh-add -D' 'ssh-add planted' 'ssh-add -d work.pub' 'ssh-add -T work.pub'; do
		atf_check -e ignore kigi sandbox run --ssh-agent -- sh -c "! $request"
	done
	atf_check -s not-exit:0 -e 'match:blocked an SSH signature' \
	    kigi sandbox run --ssh-agent -- git commit -q --allow-empty -m refused
	atf_check -o match:work-key -o not-match:planted ssh-add -l
	atf_check -e ignore sh -c 'ssh-add -T work.pub && ssh-add planted && ssh-add -d work.pub && ssh-add -D'
}

test_case a_question_ends_with_its_client
a_question_ends_with_its_client() {
	prepare
	model <<-'EOF'
		run ssh-add -L >key.pub; ssh-keygen -Y sign -n file -f key.pub </dev/null & until [ -e asked ]; do sleep 0.02; done; kill $!; ssh-add -l
		say Done.
	EOF
	printf '%s\n' 'prompt go' 'await turn_end' | attend --yolo --ssh-agent >"$TOP/frames" &
	wait_until grep -q '^ask.*for the purpose file' "$TOP/frames"
	touch asked
	wait $! || atf_fail "$(cat "$TOP/frames")"
	frames_have ^withdrawn
	result_has 1 work-key
}
