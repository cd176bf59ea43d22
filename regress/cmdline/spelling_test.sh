#!/usr/bin/env atf-sh
# One project, saved and named in the ways that people do, must give one result.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Writes standard input through $SAVE, a sed script.
save() {
	mkdir -p "$(dirname "$1")"
	sed "$SAVE" >"$1"
}

# Everything that a person names has $NAME in its name.
make_project() {
	save "$HOME/.kigi/config.toml" <<-END
		[models]
		default = "$NAME"
		[model."$NAME"]
		model = "scripted"
		base_url = "$MODEL_URL"
		api_key = "$MODEL_KEY"
		[skills]
		paths = ["~/$NAME skills"]
		[sandbox]
		profile = "own"
	END
	save "$HOME/.kigi/sandbox.toml" <<-END
		[profiles.own]
		read_write = ["~/$NAME-out"]
		deny = ["**/$NAME.key"]
	END
	save .claude/settings.json <<-END
		{
		  "permissions": {"deny": ["Edit($NAME/locked-?.c)", "Bash(cat '$NAME/r?sum?')"]}
		}
	END
	save "$HOME/.kigi/hooks/$NAME.json" <<-END
		{"hooks": {"PreToolUse": [
		  {"matcher": "list_dir", "hooks": [{"type": "command", "command": "echo 'No: $NAME' >&2; exit 2"}]}
		]}}
	END
	printf '# Règles\n\nUse tabs.\n' | save AGENTS.md
	printf 'Deeper rule.\n' | save "$NAME/AGENTS.md"
	printf 'Kept rule.\n' | save ".kigi/rules/$NAME.md"
	printf 'Ignored rule.\n' | save ".kigi/rules/old-$NAME.md"
	printf '%s\n' "old-$NAME.md" built | save .gitignore
	printf -- '---\nname: ship\ndescription: >\n  Ships it,\n  déjà.\n---\nShip it.\nFrom %s.\n' \
	    "\${KIGI_SKILL_DIR}" | save "$HOME/$NAME skills/$NAME/SKILL.md"
	printf 'Greet %s.\nKindly.\n' "\$1" | save .kigi/commands/greet.md
	printf 'int café;\nint two;\nint three;\n' | save "$NAME/$NAME.c"
	printf 'old\ntext\n' | save "$NAME/whole.c"
	echo 'int café;' | tee built "$NAME/$NAME.key" >"$NAME/locked-é.c"
	mkdir "$HOME/$NAME-out"
}

script() {
	cat <<-END
		call read_file {"target_file":"$NAME/$NAME.c"}
		+ call grep {"pattern":"^int caf.;$","glob":"!locked*"}
		+ call search_replace {"file_path":"$NAME/$NAME.c","old_string":"int café;\nint two;","new_string":"int thé;\n\nint 2;"}
		+ call write {"file_path":"$NAME/whole.c","content":"new\ntext\n"}
		+ call read_file {"target_file":"$NAME/$NAME.key"}
		+ call write {"file_path":"$NAME/locked-é.c","content":""}
		+ call list_dir {"target_directory":"."}
		+ call skill {"name":"ship"}
		+ run cat '$NAME/résumé'
		+ run touch ~/'$NAME-out/made' && git add -A && git ls-files '*.key' '*.c' | wc -l
		say Terminé.
	END
}

# Writes to $TOP/LABEL what the model and the person were told, less the name and byte counts.
# usage: session LABEL NAME SED-SCRIPT LANG
session() {
	NAME=$2 SAVE=$3
	export HOME="$TOP/$1.d/$NAME" LANG="$4"
	mkdir -p "$HOME/$NAME-project"
	cd "$HOME/$NAME-project" || atf_fail cd
	git init -q --template=
	script >"$TOP/script"
	model_serve <"$TOP/script"
	make_project
	atf_check -o 'inline:Terminé.\n' -e save:"$TOP/errors" kigi -p '/greet Zoë' --yolo
	cat "$MODEL/2.text" "$TOP/errors" | LC_ALL=C sed "s|/$1\.d/|/|g; s/$NAME/plain/g
	    s/([0-9]* bytes[^)]*)//" >"$TOP/$1"
	printf 'int thé;\n\nint 2;\nint three;\n' | sed "$SAVE" | atf_check cmp - "$NAME/$NAME.c"
	printf 'new\ntext\n' | sed "$SAVE" | atf_check cmp - "$NAME/whole.c"
}

same_as_plain() {
	session "$@"
	atf_check diff "$TOP/clean" "$TOP/$1"
}

test_case saving_naming_and_locale_change_nothing
saving_naming_and_locale_change_nothing() {
	session clean plain '' C.UTF-8
	for expected in 'Use tabs' 'Kept rule' 'Deeper rule' 'Ships it, déjà' 'Greet Zoë' 'From /.*/plain\.' \
	    'plain.c:1:int café;$' 'plain.key: the sandbox' 'locked-é.c: the sandbox' 'No: plain' 'Bash.cat' \
	    '^result: 3$'; do
		atf_check -o "match:$expected" cat "$TOP/clean"
	done
	atf_check -o 'not-match:Ignored rule|built:' cat "$TOP/clean"
	same_as_plain crlf plain 's/$/\r/' C.UTF-8
	same_as_plain bom plain '1s/^/\xef\xbb\xbf/' C.UTF-8
	same_as_plain accents 'Größe日本' '' C.UTF-8
	same_as_plain spaces 'my own  name' '' C.UTF-8
	same_as_plain locale plain '' C
	same_as_plain together 'Größe 日本' '1s/^/\xef\xbb\xbf/; s/$/\r/' C
}
