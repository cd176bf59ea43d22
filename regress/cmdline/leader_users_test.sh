#!/usr/bin/env atf-sh
# The leader on a server with several users.
. "$KIGI_SOURCE/regress/cmdline/users.sh"

test_case another_user_is_refused_even_past_the_files_modes
another_user_is_refused_even_past_the_files_modes() {
	users_start
	run=/home/alice/.kigi/run
	client="$KIGI_BUILD/regress/standin/leaderclient $run/leader.sock $run/leader.lock"
	atf_check -o match:pid as_alice kigi leader start
	# shellcheck disable=SC2086 # a command
	{
		atf_check -o inline:'served\n' as_alice $client
		atf_check -s exit:1 -e 'match:unreachable: Permission denied' as_bob $client
		chmod -R a+rwX /home/alice/.kigi
		atf_check -s exit:1 -e 'match:refused: .*another user' as_bob $client
	}
	atf_check -o inline:'1\n' grep -c 'another user' /home/alice/.kigi/logs/leader.log
	# Nor does Bob's kigi tell Alice's leader anything.
	atf_check -s exit:1 -e 'match:another user' as_bob KIGI_SHARE_DIR=/home/alice/.kigi kigi leader stop
	atf_check as_alice kigi leader stop
}
