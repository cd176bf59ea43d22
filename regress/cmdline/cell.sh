# shellcheck shell=sh
# Running shell commands in a cell. $flags holds further flags for kigi.

boxed() {
	# shellcheck disable=SC2086 # a list of flags
	kigi sandbox run ${flags:-} -- sh -c "$1"
}

# usage: allowed COMMAND [ATF_CHECK_FLAG...]
allowed() {
	box_command=$1
	shift
	# shellcheck disable=SC2086 # a list of flags
	atf_check "$@" kigi sandbox run ${flags:-} -- sh -c "$box_command"
}

# The command must start and fail, and print nothing on standard output.
refused() {
	allowed "echo started; ($1)" -s not-exit:0 -o 'inline:started\n' -e ignore
}

# The same, with the control: it then succeeds with the sandbox off.
refused_only_inside() {
	refused "$1"
	atf_check -o ignore -e ignore kigi sandbox run --sandbox off -- sh -c "$1"
}

# The launch must stop, with a message that matches.
launch_stops() {
	allowed 'echo started' -s exit:1 -e "match:$1"
}

# Defines a profile from the settings on standard input, and selects it.
profile() {
	{
		echo '[profiles.custom]'
		cat
	} >"$HOME/.kigi/sandbox.toml"
	flags='--sandbox custom'
}

# Makes the directory, or the current one, a repository with one commit.
repository() {
	git config --global user.name Tester
	git config --global user.email tester@example.org
	git init -q -b main "${1:-.}"
	echo one >"${1:-.}/file"
	git -C "${1:-.}" add file
	git -C "${1:-.}" commit -qm First
}

# Runs a script as root of new namespaces, with an empty /tmp.
as_root() {
	unshare -Urm sh -ec "mount -t tmpfs tmp /tmp; $1"
}
