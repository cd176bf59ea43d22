# The person's own programs, which kigi runs unconfined for the interface.
# Each finds the request's data in $kigi_file, and leaves its result there.
# shellcheck disable=SC2154 # kigi sets both
set -- "$kigi_program" "$kigi_file"
unset kigi_program kigi_file
[ "$1" = edit ] || exec </dev/null >/dev/null 2>&1

case $1 in
edit)
	eval "exec ${VISUAL:-${EDITOR:-vi}} \"\$2\""
	;;
copy)
	[ -z "$TMUX" ] || tmux load-buffer "$2"
	wl-copy <"$2" || xclip -selection clipboard <"$2" || xsel -bi <"$2"
	;;
paste)
	wl-paste -t image/png >"$2" || wl-paste -n >"$2" || xclip -selection clipboard -o >"$2" ||
	    xclip -selection clipboard -t image/png -o >"$2" || xsel -bo >"$2"
	;;
primary)
	wl-paste -pn >"$2" || xclip -o >"$2" || xsel -o >"$2"
	;;
*) exit 1 ;;
esac
