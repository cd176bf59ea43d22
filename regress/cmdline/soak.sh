# shellcheck shell=sh
# What the tests of endurance share. `make soak` sets their size.

# Like test_case, with more time for each of so many rounds.
# usage: long_case NAME ROUNDS
long_case() {
	test_case "$1"
	eval "$1_head() { atf_set timeout $((300 + $2 * 15)); }"
}

# Sets $drawn to the next of a seeded series, from 1 to the limit. It is the same in every shell.
# usage: draw LIMIT
draw() {
	draw_state=$(((${draw_state:-${SEED:-1} * 7919} * 48271 + 11) % 2147483647))
	# shellcheck disable=SC2034 # for the tests
	drawn=$((draw_state / 16 % $1 + 1))
}

is_sanitized() {
	grep -q __asan_init "$KIGI_BUILD/bin/kigi"
}
