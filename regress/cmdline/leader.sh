# shellcheck shell=sh
# Looking at the leader. It is in a session of its own, so a test that starts one must stop it.

leader_start() {
	trap leader_finish EXIT
	atf_check -o match:pid kigi leader start
}

leader_finish() {
	[ ! -S "$TOP/tmux" ] || tm kill-server
	kigi leader stop 2>/dev/null
}

# Prints what a jq expression makes of `kigi leader status`.
leader_says() { kigi leader status --json | jq -r "$1"; }
leader_has() { [ "$(leader_says "$1")" = true ]; }
# Waits until a jq expression is true of it.
leader_awaits() { wait_until leader_has "$1"; }

# Stops the leader, and looks for a sanitizer's report from any of its processes.
leader_stop() {
	atf_check kigi leader stop
	atf_check -o 'not-match:Sanitizer|runtime error:|broke the protocol' \
	    cat "${KIGI_SHARE_DIR:-$HOME/.kigi}/logs/leader.log"
}
