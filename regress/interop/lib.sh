# shellcheck shell=sh
# What tests against third-party programs share.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"

# Puts the programs of a row of ./counterparts on PATH, and sets COUNTERPART to its directory.
# That of a package from npm holds node_modules.
# usage: counterpart NAME
counterpart() {
	COUNTERPART=$KIGI_CACHE/$(awk -v name="$1" '$2 == name { print $2 "-" $3 }' \
	    "$KIGI_SOURCE/regress/interop/counterparts")
	[ -e "$COUNTERPART/.installed" ] || atf_fail "$1 is not installed: run make interop"
	PATH=$PATH:$COUNTERPART/bin:$COUNTERPART/node_modules/.bin
	[ "$1" != nodejs ] || PATH=$COUNTERPART/bin:$PATH
}
