# shellcheck shell=sh
# A server with several users. A test program that reads this file runs as root in namespaces of its
# own, where the users are the subordinate ids that regress/isolate gives the tester. To the kernel
# they are different users, and the host has no account for any of them.
#
#	alice, bob	members of kigi-users and team
#	mallory		a member of neither
#	carol		like alice, but known only to the directory service
#	kigi-key	the account of the shared key

if [ -z "${KIGI_USERS:-}" ] && [ "${1:-}" != -l ] && grep -qs "^$(id -un):" /etc/subuid; then
	KIGI_USERS=yes exec unshare --map-root-user --map-auto --mount --uts --pid --fork \
	    --kill-child --mount-proc "$0" "$@"
fi
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Prints a user's id, and then the other groups.
ids_of() {
	case $1 in
	alice) echo 1001 2000,2001 ;;
	bob) echo 1002 2000,2001 ;;
	mallory) echo 1003 1003 ;;
	carol) echo 1004 2000,2001 ;;
	nameless) echo 1005 2000 ;;
	kigi-key) echo 900 900 ;;
	esac
}

# Gives the test its own /etc, /home, /run, /tmp and /mnt, and the commands as_alice, as_bob and so
# on, which run another in that user's ~/project with a clean environment.
users_start() {
	[ -n "${KIGI_USERS:-}" ] ||
	    atf_skip "needs several user ids, which regress/isolate can give only when root runs it"
	for place in /home /run /mnt; do
		atf_check mount -t tmpfs -o mode=755 tmpfs $place
	done
	atf_check mount -t tmpfs -o mode=1777 tmpfs /tmp
	cp -RP /etc /run/etc 2>/dev/null
	atf_check mount --bind /run/etc /etc
	echo 'root:x:0:0::/root:/bin/sh' >/etc/passwd
	printf '%s\n' root:x:0: kigi-users:x:2000: team:x:2001: >/etc/group
	printf '%s: files\n' passwd group hosts >/etc/nsswitch.conf
	: >/run/kigi.log
	chmod 666 /run/kigi.log
	ln -sf /run/kigi.log "$TOP/kigi.log"
	mkdir /run/bin
	PATH=/run/bin:$PATH
	for user in alice bob mallory carol nameless kigi-key; do
		# shellcheck disable=SC2046 # two words
		add_user $user $(ids_of $user)
	done
}

add_user() {
	case $1 in
	carol | nameless) ;;
	*)
		echo "$1:x:$2:$2::/home/$1:/bin/sh" >>/etc/passwd
		echo "$1:x:$2:" >>/etc/group
		;;
	esac
	# Open homes, so that what kigi keeps private is seen to be its own doing.
	mkdir -p "/home/$1/project"
	chown -R "$2:$2" "/home/$1"
	cat >"/run/bin/as_$1" <<-EOF
		#!/bin/sh
		exec setpriv --reuid $2 --regid $2 --groups $3 env -i -C /home/$1/project HOME=/home/$1 \
		    PATH=$PATH LANG=C.UTF-8 KIGI_LOG_FILE=/run/kigi.log "\$@"
	EOF
	chmod +x "/run/bin/as_$1"
}

# Makes standard input a user's configuration.
configure_user() {
	"as_$1" sh -c 'umask 077 && mkdir -p ~/.kigi && cat >~/.kigi/config.toml'
}

# Starts a scripted model, as `model` does, for one user.
model_for() {
	model
	configure_user "$1" <"$HOME/.kigi/config.toml"
}
