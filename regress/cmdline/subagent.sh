# shellcheck shell=sh
# What the tests of subagents and worktrees share.
. "$KIGI_SOURCE/regress/cmdline/hook.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

# Commits what is in the project.
repository() {
	git init -q -b main . && git config user.name Test && git config user.email test@example.com
	git add -A && git commit -qm First --allow-empty
}

# Prints a line of a model's script. JSON has more arguments.
# usage: spawn DESCRIPTION [JSON]
spawn() {
	echo "call spawn_subagent {\"prompt\":\"Do $1.\",\"description\":\"$1\"${2:+,$2}}"
}

# Starts a server on the script on standard input, as the model and the role NAME. Call it before
# model, which is the parent's.
helper_model() {
	model_serve
	configure <<-EOF
		[model.$1]
		model = "$1"
		base_url = "$MODEL_URL"
		api_key = "$MODEL_KEY"
		[subagents.roles.$1]
		model = "$1"
	EOF
}

offers() { request_is "$1" "any(.tools[].function.name; . == \"$2\")"; }
withholds() { request_is "$1" "all(.tools[].function.name; . != \"$2\")"; }
worktree_of() { echo "$HOME"/.kigi/worktrees/*/"$1"; }
