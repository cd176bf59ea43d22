# shellcheck shell=sh
# Skills for tests.

# Creates a skill whose description and body name its directory. Further lines go in its front matter.
# usage: skill DIRECTORY [LINE...]
skill() {
	skill_directory=$1
	shift
	mkdir -p "$skill_directory"
	printf '%s\n' --- "description: About $skill_directory." "$@" --- "BODY:$skill_directory" \
	    >"$skill_directory/SKILL.md"
}

