# shellcheck shell=sh
# The interface in a real terminal: a tmux server of the test's own, with a shell in its one pane.

tm() {
	tmux -u -S "$TOP/tmux" -f "$TOP/tmux.conf" "$@"
}

# usage: terminal COLUMNS ROWS
terminal() {
	cat >"$TOP/tmux.conf" <<-EOF
		set -g status off
		set -g default-terminal tmux-256color
		set -g escape-time 0
		set -g set-clipboard on
	EOF
	tm new-session -d -x "$1" -y "$2" -c "$PWD" "exec env PS1='$ ' TZ=UTC bash --norc --noprofile"
	# The pane goes when the test does.
	trap 'tm kill-server' EXIT
	see '$'
}

# Starts kigi, in an 80x24 terminal unless there is one, and waits until it is ready.
# usage: launch [ARGUMENTS-AS-SHELL-TEXT]
launch() {
	[ -S "$TOP/tmux" ] || terminal 80 24
	enter "clear; kigi $*"
	see '% of '
}

screen() { tm capture-pane -p; }
write() { tm send-keys -l -- "$1"; }
enter() { write "$1" && press Enter; }
paste_text() { printf '%s' "$1" | tm load-buffer - && tm paste-buffer -dp; }

# Escape is sent as the kitty protocol spells it. A bare one that is read with the next key is Alt.
press() {
	for _key; do
		shift
		[ "$_key" != Escape ] || _key=$(printf '\033[27u')
		set -- "$@" "$_key"
	done
	tm send-keys "$@"
}

contains() { case $1 in *"$2"*) ;; *) false ;; esac }
shows() { contains "$(screen)" "$1"; }
coloured() { contains "$(tm capture-pane -ep)" "$1"; }
lacks() { ! shows "$1"; }
shows_in_order() { case $(screen) in *"$1"*"$2"*) ;; *) false ;; esac }

# As wait_until, but shows the screen if the command never succeeds.
await() {
	retry "$@" || { screen >&2; atf_fail "timed out waiting for: $*"; }
}

see() { await shows "$1"; }
gone() { await lacks "$1"; }
# Waits for the end of the turn that says this. Until then /fork, /new and Ctrl+C act otherwise.
finished() { await shows_in_order "$1" 'Done in'; }

# Waits until a question with that text takes keys, and presses some.
# usage: answer TEXT KEY...
answer() {
	await shows_in_order "$1" 'Enter answer   Esc'
	shift
	press "$@"
}

# The screen without what varies: times, the spinner, the size of the prompt, and runs of blank rows.
steady_screen() {
	screen | sed -E 's/(in|after|…) ([0-9]+m )?[0-9]+s/\1 0s/; s/[0-9]m ago  /just now/
	    s/⠋|⠙|⠹|⠸|⠼|⠴|⠦|⠧|⠇|⠏/*/; s/kigi [0-9.]+/kigi VERSION/; s/· [1-9]% of 200k/· N% of 200k/' | cat -s
}

is_screen() { steady_screen | cmp -s - "$1"; }

# Waits until the screen is regress/screens/NAME.txt. To renew those files, make the directory
# build/screens writable by all: each screen is then recorded there instead.
screen_is() {
	if [ -w "$KIGI_BUILD/screens" ]; then
		sleep 0.5
		steady_screen >"$KIGI_BUILD/screens/$1.txt"
	else
		await is_screen "$KIGI_SOURCE/regress/screens/$1.txt"
	fi
}

has_format() { [ "$(tm display-message -p "$1")" = "$2" ]; }
# Waits until one of tmux's formats has a value, as in pane_is '#{alternate_on}' 0.
pane_is() { await has_format "$@"; }

quit() {
	enter /quit
	pane_is '#{pane_current_command}' bash
}
