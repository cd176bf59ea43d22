#!/usr/bin/env atf-sh
# Forks, and kigi sessions.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

# Runs a prompt, and prints its session's id.
session() { kigi --yolo --output-format json -p "$@" 2>>"$TOP/errors" | jq -r .sessionId; }
stored() { echo "$HOME"/.kigi/sessions/*/"$1"; }
ids() { kigi sessions "$@" --json | jq -r '[.sessions[].id] | join(" ")'; }

two_sessions() {
	model <<-'END'
		say Use a token bucket.
		run echo '```' TOOL-OUTPUT
		say The café is drawn.
		say Quite so.
		+ repeat 9
	END
	FIRST=$(session 'Add a rate limit')
	SECOND=$(session 'Draw a picture
in two lines')
}

test_case a_fork_has_the_history_and_leaves_its_parent_alone
a_fork_has_the_history_and_leaves_its_parent_alone() {
	two_sessions
	printf '{"seq":99,"torn' >>"$(stored "$FIRST")/journal.jsonl"
	cp "$(stored "$FIRST")/journal.jsonl" "$TOP/before"
	fork=$(session 'And then?' -r "$FIRST" --fork-session)
	atf_check -o match:'token bucket' -o match:'And then' cat "$MODEL/4.text"
	atf_check cmp "$TOP/before" "$(stored "$FIRST")/journal.jsonl"
	atf_check_equal "$fork $FIRST $SECOND" "$(ids list)"
	atf_check_equal "$FIRST" "$(kigi sessions list --json | jq -r '.sessions[0].parent')"
	named=00000000-0000-7000-8000-000000000001
	atf_check_equal $named "$(session More -c --fork-session -s $named)"
	atf_check -o match:'And then' cat "$MODEL/5.text"
	atf_check -s exit:1 -e match:'already exists' kigi -p x -c --fork-session -s "$FIRST"
	atf_check -s exit:1 -e match:'--continue or --resume' kigi -p x --fork-session
}

test_case a_fork_is_no_wider_than_its_parent
a_fork_is_no_wider_than_its_parent() {
	model <<-'END'
		say Looked.
		+ repeat 2
		run touch one
		say Done.
		run touch two
		say Done.
		run touch control
		say Done.
	END
	narrow=$(session Look --sandbox read-only)
	planning=$(session Look --permission-mode plan)
	for wider in --sandbox=workspace --network=allow --add-dir=. --allow-host=example.test; do
		atf_check -s exit:1 -e not-empty kigi -p x -r "$narrow" --fork-session $wider
	done
	atf_check -s exit:1 -e match:'no wider' kigi -p x -r "$planning" --fork-session --no-plan
	atf_check_equal "$planning $narrow" "$(ids list)"
	KIGI_SANDBOX=off session Write -r "$narrow" --fork-session >/dev/null
	session Write -r "$planning" --fork-session >/dev/null
	session Write >/dev/null
	atf_check -o inline:'control\n' ls
}

test_case the_list_shows_this_directory_latest_first
the_list_shows_this_directory_latest_first() {
	atf_check_equal '' "$(ids list)"
	two_sessions
	mkdir ../other
	other=$(session "$(printf 'Else\033[2Jwhere')" --cwd ../other)
	atf_check -o match:"$SECOND .* Draw a picture\$" -o not-match:Else kigi sessions list
	atf_check_equal "$SECOND" "$(ids list --limit 1)"
	atf_check_equal "$other $SECOND $FIRST" "$(ids list --all)"
	atf_check -o match:'/other .*Else.*where' -o not-match:"$(printf '\033')" kigi sessions list --all
	atf_check kigi sessions rename "$FIRST" Throttle '"it"'
	atf_check -o match:"$FIRST .* Throttle \"it\"" kigi sessions
	atf_check -s exit:1 -e match:'usage: kigi sessions export ID' kigi sessions export
	atf_check -s exit:1 -e match:'not one of' kigi sessions lsit
}

test_case search_finds_titles_prompts_and_answers
search_finds_titles_prompts_and_answers() {
	two_sessions
	atf_check_equal "$FIRST" "$(ids search 'RATE lim')"
	atf_check_equal "$FIRST" "$(ids search limit bucket)"
	atf_check_equal "$SECOND" "$(ids search cafe)"
	atf_check -o match:'token bucket' kigi sessions search bucket
	for absent in 'rate picture' 'rate OR picture' 'title:"NEAR(' '*' zebra; do
		atf_check -o match:'"sessions":\[\]' kigi sessions search "$absent" --json
	done
	session 'Now a zebra' -r "$FIRST" >/dev/null
	atf_check_equal "$FIRST" "$(ids search zebra)"
	atf_check kigi sessions rename "$SECOND" Giraffe
	atf_check_equal "$SECOND" "$(ids search giraffe)"
	mkdir ../other
	atf_check_equal '' "$(ids search giraffe --cwd ../other)"
	atf_check_equal "$SECOND" "$(ids search giraffe --cwd ../other --all)"
}

test_case a_lost_or_damaged_index_is_rebuilt
a_lost_or_damaged_index_is_rebuilt() {
	two_sessions
	ids search bucket >/dev/null
	index=$(echo "$(stored .index)"/*)
	# Bytes 18 and 19 are 2 with a write-ahead log.
	atf_check -o match:'^ +1 +1$' od -An -tu1 -j18 -N2 "$index"
	atf_check -o inline:'600\n' stat -c %a "$index"
	rm "$index"
	atf_check_equal "$FIRST" "$(ids search bucket)"
	seq 5000 >"$index"
	atf_check_equal "$FIRST" "$(ids search bucket)"
	atf_check grep -q bucket "$index"
	rm "$index" && chmod 500 "$(stored .index)"
	atf_check_equal "$FIRST" "$(ids search bucket)"
}

test_case an_export_is_whole_after_compaction
an_export_is_whole_after_compaction() {
	two_sessions
	session /compact -r "$SECOND" >/dev/null
	atf_check -o match:'^# Draw a picture$' -o match:'^in two lines' -o match:'^````output' \
	    -o match:'^``` TOOL-OUTPUT' -o match:'café' -o match:'compacted here' \
	    kigi sessions export "$SECOND"
	kigi sessions export "$SECOND" --json >"$TOP/updates"
	atf_check -o match:tool_call_update -o not-match:null jq .sessionUpdate "$TOP/updates"
	sed -i '1s/"version":1/"version":2/' "$(stored "$FIRST")/journal.jsonl"
	atf_check -s exit:1 -e match:'later kigi' kigi sessions export "$FIRST"
	atf_check -s exit:1 -e match:'later kigi' kigi -p x -r "$FIRST" --fork-session
	atf_check -o match:'later kigi' -o match:Draw kigi sessions list
}

test_case delete_removes_one_session_and_its_words
delete_removes_one_session_and_its_words() {
	two_sessions
	ids search bucket >/dev/null
	echo mine >kept && ln -s "$PWD" "$(stored "$FIRST")/link"
	atf_check -s exit:1 -e match:'another kigi' \
	    flock "$(stored "$FIRST")/journal.jsonl" kigi sessions delete "$FIRST"
	atf_check -s exit:1 -e match:'not a session id' kigi sessions delete ..
	atf_check kigi sessions delete "$FIRST"
	atf_check -s exit:1 grep -r -l bucket "$HOME/.kigi/sessions"
	atf_check_equal "$SECOND" "$(ids list)"
	atf_check test -e kept
	atf_check -s exit:1 -e match:'no session' kigi sessions delete "$FIRST"
}

test_case the_interface_compacts_forks_and_searches
the_interface_compacts_forks_and_searches() {
	two_sessions
	launch -c --permission-mode auto
	enter /compact
	finished 'Compacted the conversation'
	press BTab
	see ' · ask'
	enter '/fork version'
	finished 'Quite so.'
	see ' · ask'
	atf_check -o match:'^version$' cat "$MODEL/5.text"
	atf_check_equal "$SECOND" "$(kigi sessions list --json | jq -r '.sessions[0].parent')"
	enter '/resume bucket'
	see '❯ Add a rate limit'
	press Enter
	gone 'Sessions with'
	see 'Use a token bucket.'
	gone 'Quite so.'
}
