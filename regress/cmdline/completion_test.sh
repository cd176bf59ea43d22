#!/usr/bin/env atf-sh
# The completions, in the real shells.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"

# Each prints what its shell offers at the end of a line, one to a line.
offers_bash() {
	bash -c 'source <(kigi completions bash); compopt() { ls; }
	    read -ra COMP_WORDS <<<"$1_"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	    _kigi kigi "${COMP_WORDS[-1]%_}"; printf "%s\n" "${COMPREPLY[@]}"' bash "$1"
}

offers_fish() {
	# shellcheck disable=SC2016 # for fish
	fish --no-config -c 'kigi completions fish | source; complete -C "$argv[1]"' "$1" | cut -f 1
}

# zsh completes only on a terminal. The widget inserts every match, and writes the line to a file.
offers_zsh() {
	kigi completions zsh >"$HOME/_kigi"
	cat >"$HOME/.zshrc" <<-'END'
		fpath=(~ $fpath); autoload -U compinit; compinit -u
		insert_all() { _main_complete; compstate[insert]=all }
		zle -C insert_all complete-word insert_all
		zle-line-init() { LBUFFER=$LINE; zle insert_all; print -l -- ${(z)BUFFER[${#LINE% *}+1,-1]} >~/offers; exit }
		zle -N zle-line-init
	END
	LINE=$1 TERM=xterm script -qec 'zsh -di' /dev/null </dev/null >/dev/null
	sed 's/=$//' "$HOME/offers"
}

# usage: offers SHELL LINE WORD...
offers() {
	"offers_$1" "$2" | sed '/^$/d' | sort -u >"$TOP/offered"
	shift 2
	printf '%s\n' "$@" | sort -u >"$TOP/wanted"
	atf_check -o "file:$TOP/wanted" cat "$TOP/offered"
}

check_shell() {
	touch notes.txt
	kigi --help --json >"$TOP/help"
	# shellcheck disable=SC2046 # lists of words
	offers "$1" 'kigi --' $(jq -r '.[][].name' "$TOP/help" | grep -oE -e '--[a-z][a-z-]*')
	# shellcheck disable=SC2046
	offers "$1" 'kigi ' $(jq -r '.[][].name' "$TOP/help" | sed -n 's/^kigi \([a-z][a-z-]*\).*/\1/p')
	offers "$1" 'kigi --yolo --network a' allow allowlist
	offers "$1" 'kigi --prompt-file n' notes.txt
	offers "$1" 'kigi sandbox o' on off
	offers "$1" 'kigi sandbox on st' strict
	offers "$1" 'kigi leader st' start status stop
	offers "$1" 'kigi completions ' bash fish zsh
}

test_case bash_offers_every_flag_and_command
bash_offers_every_flag_and_command() {
	check_shell bash
	offers bash 'kigi -m trust --network = deny do' doctor
	atf_check -s exit:1 -e 'match:bash, zsh and fish' kigi completions csh
}

test_case zsh_offers_every_flag_and_command
zsh_offers_every_flag_and_command() {
	check_shell zsh
}

test_case fish_offers_every_flag_and_command
fish_offers_every_flag_and_command() {
	check_shell fish
}
