#!/usr/bin/env atf-sh
# The manual against the programs. parse_schema_test and tui_manual_test do the same for settings,
# slash commands and tools.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"

DOCS=$KIGI_SOURCE/docs
ASK=$KIGI_BUILD/regress/standin/askparser

# Saves each TOML and JSON block of the manual as PAGE-LINE.LANGUAGE.
extract_examples() {
	awk '/^ *```(toml|json)$/ { page = FILENAME; sub(/.*\//, "", page)
	        file = page "-" FNR "." substr($1, 4); next }
	    /^ *```/ { if (file) close(file); file = "" }
	    file { print >file }' "$KIGI_SOURCE/README.md" "$DOCS"/*.md
}

# An example for another file than config.toml names it in a comment. JSON is known by its keys.
format_of() {
	case $1:$(cat "$1") in
	*.toml:*requirements.toml*) echo requirements ;;
	*.toml:*sandbox.toml*) echo sandbox ;;
	*.toml:*pager.toml*) echo pager ;;
	*.toml:*) echo config ;;
	*'"hooks"'*) echo hooks ;;
	*'"extensionToLanguage"'*) echo lsp ;;
	*'"mcpServers"'*) echo mcp ;;
	*) echo other ;;
	esac
}

test_case every_example_loads_without_a_warning
every_example_loads_without_a_warning() {
	extract_examples
	for example in *.toml *.json; do
		format=$(format_of "$example")
		echo "$format" >>"$TOP/formats"
		if [ "$format" = other ]; then
			atf_check jq empty "$example"
		else
			atf_check -o match:= "$ASK" "$format" "$PWD/$example"
		fi
	done
	for format in config requirements sandbox pager hooks lsp; do
		atf_check grep -qx $format "$TOP/formats"
	done
	printf '[ui]\nthem = "oscura"\n' >control
	atf_check -e match:warning "$ASK" config control
}

test_case the_example_of_pager_toml_has_exactly_its_keys
the_example_of_pager_toml_has_exactly_its_keys() {
	extract_examples
	sed -n 's/^ *{ "pager\.\([^"]*\)".*/\1/p; s/^ *{ BLOCKS "\([^"]*\)".*/scrollback.blocks.\1/p' \
	    "$KIGI_SOURCE/ui/tui/settings.c" | sort >known
	atf_check -o save:entries "$ASK" pager "$(grep -l pager.toml configuration.md-*)"
	atf_check -o file:known -o match:animation.fps -x "sed 's|^pager/||; s/=.*//' entries | sort"
}

test_case the_man_page_names_every_flag_and_subcommand
the_man_page_names_every_flag_and_subcommand() {
	kigi --help --json | jq -r '.[][].name' | grep -oE -e '--[a-z-]+' -e '^kigi( [a-z][a-z-]*\b)+' |
	    sed 's/^--/Fl -/; s/^kigi/Cm/' >names
	atf_check -o 'match:^Fl -yolo$' -o 'match:^Cm sandbox run$' -o 'match:^Cm import-claude$' cat names
	# These take one of several verbs, which the page lists with spaces.
	sed -i -E 's/^(Cm (agent|leader)) .*/\1/' names
	while read -r name; do
		grep -qE -e "$name( |\$)" "$DOCS/kigi.1" || atf_fail "docs/kigi.1 lacks $name"
	done <names
}

test_case the_manual_names_every_variable
the_manual_names_every_variable() {
	grep -rhoE '"KIGI_[A-Z_]*[A-Z]"' "$KIGI_SOURCE/supervisor" | tr -d '"' | sort -u |
	    grep -vx KIGI_DEMO >names # which only `make run` sets
	atf_check grep -qx KIGI_SHARE_DIR names
	while read -r name; do
		grep -qw "$name" "$DOCS"/*.md "$DOCS/kigi.1" || atf_fail "the manual lacks $name"
	done <names
}

test_case the_help_skill_names_only_what_exists
the_help_skill_names_only_what_exists() {
	skill=$KIGI_SOURCE/supervisor/skills/help/SKILL.md
	atf_check -o save:help kigi --help
	grep -oE -e '--[a-z][a-z-]+' -e '`kigi( [a-z]+)+' "$skill" | tr -d '`' >names
	atf_check grep -qx 'kigi sandbox log' names
	while read -r name; do
		grep -qwF -e "$name" help || atf_fail "there is no $name"
	done <names
}

test_case every_link_leads_somewhere_and_every_page_is_listed
every_link_leads_somewhere_and_every_page_is_listed() {
	cd "$KIGI_SOURCE" || atf_fail "no sources"
	# Each page and heading, as a link to it is written.
	{
		ls LICENSE CHANGELOG.md docs/*
		grep -H '^##* ' docs/*.md | sed -E 's/:#+ /#/; s/[`,'\'']//g; s/(#.*)/\L\1/; s/ /-/g' |
		    sed -E ':again; s/(#[^.:/]*)[.:/]/\1/; t again'
	} >"$TOP/targets"
	grep -oHE '\]\([^):]+\)' README.md docs/*.md |
	    sed -E 's/^(.*):\]\((#.*)\)/\1\2/; t; s/^(docs\/)?.*:\]\((.*)\)/\1\2/' | sort -u >"$TOP/links"
	atf_check grep -qx 'docs/configuration.md#requirements' "$TOP/links"
	atf_check -s exit:1 grep -vxFf "$TOP/targets" "$TOP/links"
	for page in docs/*.md; do
		grep -qF "]($page)" README.md || atf_fail "README.md does not list $page"
	done
}
