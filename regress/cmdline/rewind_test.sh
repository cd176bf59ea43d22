#!/usr/bin/env atf-sh
# Checkpoints, rewind and diff.
. "$KIGI_SOURCE/regress/cmdline/subagent.sh"

ID=00000000-0000-4000-8000-000000000001

# usage: turn PROMPT COMMAND [FLAG...]
turn() {
	turn_prompt=$1
	printf 'run %s\nsay Done.\n' "$2" >"$TOP/script"
	model <"$TOP/script"
	shift 2
	if [ -e "$(dirname "$(store)")/$ID" ]; then set -- -r "$ID" "$@"; else set -- -s "$ID" "$@"; fi
	atf_check -o ignore -e "save:$TOP/errors" kigi -p "$turn_prompt" --yolo "$@"
}

store() { echo "$HOME"/.kigi/sessions/*/.checkpoints.1; }

# Agrees to a rewind. told() then looks at the preview.
rewind() {
	atf_check -o ignore -e "save:$TOP/errors" kigi sessions rewind "$ID" "$@" <<-END
		y
	END
}

refused() {
	refused_why=$1
	shift
	atf_check -s exit:1 -e "match:$refused_why" kigi sessions rewind "$ID" "$@" <<-END
		y
	END
}

# Every name, type, mode, link target and byte.
picture() {
	find . -name .git -prune -o -printf '%p %y %m %l\0' -type f -exec sha256sum -z {} + | LC_ALL=C sort -z
}
looks_like() { picture | cmp - "$TOP/$1" || atf_fail "the files are not as in $1"; }
holds() { atf_check -o "inline:$2\n" cat "$1"; }

odd_tree() {
	mkdir -p src/deep/er src/empty src/closed 'src/with space'
	head -c 300000 /dev/urandom >src/deep/er/binary
	printf 'a\r\nb' >src/crlf
	: >src/nothing
	echo run >src/tool && chmod 751 src/tool
	echo mine >src/closed/private && chmod 400 src/closed/private && chmod 500 src/closed
	echo 1 >"src/with space/$(printf 'new\nline\t"\\\377\033[2J')"
	echo 2 >src/-rf && echo 3 >src/é
	ln -s tool src/link && ln -s /nowhere src/dangling && ln -s deep src/to-directory
}

test_case rm_rf_is_taken_back_byte_for_byte
rm_rf_is_taken_back_byte_for_byte() {
	odd_tree
	echo file >was-file && mkdir was-directory && echo in >was-directory/in && echo m >mode
	picture >"$TOP/before"
	turn 'tidy up' 'chmod -R u+w src; rm -rf src was-*; mkdir -p was-file/x new/er; echo >new/er/f; echo >was-directory; chmod 600 mode'
	atf_check test ! -e src
	picture >"$TOP/after"

	atf_check -s exit:1 -e 'match:recreate src/ \(12 files\)' -e 'match:delete +new/er/f' \
	    -e 'match:revert +mode' -e not-match:'perhaps by you' kigi sessions rewind "$ID" 1 </dev/null
	looks_like after
	rewind 1
	looks_like before
	rewind undo
	looks_like after
	rewind undo
	looks_like before
	chmod -R u+w src
}

test_case it_works_without_namespaces_and_without_a_sandbox
it_works_without_namespaces_and_without_a_sandbox() {
	odd_tree
	picture >"$TOP/before"
	turn one 'chmod -R u+w src; rm -rf src' --sandbox off
	rewind 1
	looks_like before
	atf_check kigi sessions delete "$ID"
	atf_check test ! -e "$(store)"

	landlock_tier
	turn one "chmod -R u+w src; rm -rf src; ls $HOME/.kigi/sessions/*/.checkpoints.1"
	result_lacks 1 pack
	atf_check test ! -e src
	rewind 1
	looks_like before
	chmod -R u+w src
}

test_case the_conversation_goes_back_and_the_journal_only_grows
the_conversation_goes_back_and_the_journal_only_grows() {
	turn 'first words' 'echo 1 >f'
	turn 'second words' 'echo 2 >f; echo >g'
	turn 'third words' 'echo 3 >f'
	atf_check -o 'match:^ *2 +2 +second words' kigi sessions rewind "$ID"
	cp "$HOME"/.kigi/sessions/*/"$ID"/journal.jsonl "$TOP/journal"
	rewind 2
	holds f 1
	atf_check -o not-match:second kigi sessions rewind "$ID"
	turn 'other words' 'echo other >f'
	atf_check -o 'match:first words' -o not-match:second -o not-match:third cat "$MODEL/1.text"
	atf_check cmp -n "$(wc -c <"$TOP/journal")" "$TOP/journal" "$HOME"/.kigi/sessions/*/"$ID"/journal.jsonl
	atf_check -o match:third -o 'match:^> Rewound the files and' kigi sessions export "$ID"

	rewind undo
	holds f 3
	rewind 3 files
	holds f 2
	rewind 1 conversation
	holds f 2
	rewind undo
	turn 'last words' 'echo 4 >f'
	atf_check -o match:third -o not-match:other\ words cat "$MODEL/1.text"
	refused 'from 1 to 4' 5
	refused 'files and conversation' 1 all

	# A fork has its parent's checkpoints, and its parent's turns are not its own.
	model <<-'END'
		say Forked.
	END
	parent=$ID ID=${ID%1}2
	atf_check -o ignore kigi -p fork -r "$parent" --fork-session -s "$ID"
	rewind 2
	holds f 1
	atf_check -o 'match:last words' kigi sessions rewind "$parent"
}

test_case own_edits_are_flagged_and_can_be_had_back
own_edits_are_flagged_and_can_be_had_back() {
	echo 0 >between && echo 0 >models
	turn one 'echo 1 >models'
	echo mine >between
	turn two 'echo 2 >models'
	echo mine >since
	rewind 1
	sed -n '/perhaps by you/,/Files:/p' "$TOP/errors" >"$TOP/flagged"
	atf_check -o 'match:revert +between' -o 'match:delete +since' -o not-match:models cat "$TOP/flagged"
	told 'revert +models'
	holds between 0
	rewind undo
	holds between mine
	holds since mine
}

test_case what_it_could_not_capture_is_left_alone
what_it_could_not_capture_is_left_alone() {
	printf '[checkpoints]\nmax_file_mb = 1\n' | configure
	git init -q . && echo '*.local' >.git/info/exclude
	printf '\357\273\277/out/\r\n*.log\r\n!keep.log\r\ndocs/**/gen\r\n' >.gitignore
	mkdir -p out sub/out docs/a/b
	for file in out/a sub/out/a a.log keep.log a.local docs/a/b/gen later grows .env; do
		echo old >$file
	done
	head -c 2000000 /dev/zero >large
	# shellcheck disable=SC2016 # the model's shell expands it
	turn one 'for f in out/a sub/out/a a.log keep.log a.local docs/a/b/gen later large; do echo new >$f; done; echo later >.gitignore; head -c 2000000 /dev/zero >grows; mkdir made; echo new | tee made/a.local made/b; mkfifo pipe; git branch -m moved'
	echo new >.env
	rewind 1
	told 'keep +grows \(too large\)'
	for file in out/a a.log a.local docs/a/b/gen large made/a.local .env; do holds $file new; done
	for file in sub/out/a keep.log later; do holds $file old; done
	atf_check test -p pipe -a ! -e made/b -a "$(wc -c <grows)" = 2000000
	atf_check -o match:moved cat .git/HEAD
}

test_case commands_cannot_reach_the_store_nor_lead_a_rewind_astray
commands_cannot_reach_the_store_nor_lead_a_rewind_astray() {
	mkdir src ../outside && echo inside >src/f && echo outside >../outside/f && echo KEY=hush >.env
	turn one "ls -A $HOME/.kigi/sessions/*/.checkpoints.1 src; rm -r src; ln -s ../outside src" \
	    --add-dir ../outside
	result_has 1 '^f$'
	result_lacks 1 pack
	rewind 1
	holds src/f inside
	holds ../outside/f outside
	atf_check grep -qr inside "$(store)"
	atf_check -s exit:1 grep -qr hush "$(store)"
}

test_case a_wider_sandbox_does_not_take_what_was_hidden_for_new
a_wider_sandbox_does_not_take_what_was_hidden_for_new() {
	mkdir ../.ssh && echo key >../.ssh/id && echo old >f
	printf '[user]\nname = Me\n[credential]\nhelper = store\n' >../.gitconfig
	cd .. || atf_fail "no home"
	turn one 'echo new >project/f' --allow-home
	attend -r "$ID" >/dev/null <<-'END'
		command sandbox off --session
	END
	rewind 1
	told 'keep +.ssh \(hidden'
	holds project/f old
	holds .ssh/id key
	atf_check grep -q store .gitconfig
	atf_check -s exit:1 grep -qr "$MODEL_KEY" "$(store)"
}

test_case a_worktree_session_and_its_subagent_are_rewound
a_worktree_session_and_its_subagent_are_rewound() {
	git init -q . && echo old >f && git add f && git -c user.name=a -c user.email=a@b commit -qm f
	model <<-'END'
		call spawn_subagent {"prompt":"Change f.","description":"change"}
		run echo new >f
		say Changed.
		say Done.
	END
	work --worktree=side -s "$ID"
	cd "$HOME"/.kigi/worktrees/*/side || atf_fail "no worktree"
	holds f new
	rewind 1
	holds f old
}

test_case plan_mode_binds_a_rewind
plan_mode_binds_a_rewind() {
	turn one 'echo 1 >f'
	turn two 'echo 2 >f' --permission-mode plan
	refused 'plan mode.*"1 conversation"' 1
	rewind 2
	turn three 'echo 3 >f' --no-plan
	rewind 1
	atf_check test ! -e f
}

test_case the_diff_is_a_patch_of_every_change
the_diff_is_a_patch_of_every_change() {
	seq 20 >edited && echo old >'with space' && echo x >tool && ln -s edited link && echo >"$(printf 'a\tb')"
	cp -a . ../copy
	turn one 'sed -i s/7/seven/ edited; rm with* a?b; chmod +x tool; ln -sf tool link; : >blank'
	turn two 'mkdir d; printf no-newline >d/new'
	atf_check -o "save:$TOP/patch" kigi sessions diff "$ID"
	picture >"$TOP/now"
	(cd ../copy && git apply "$TOP/patch" && looks_like now) || atf_fail "the patch is not the change"
	atf_check -o match:d/new -o not-match:edited kigi sessions diff "$ID" 2
}

test_case checkpoints_are_pruned_by_age_and_by_room
checkpoints_are_pruned_by_age_and_by_room() {
	echo ancient >f && echo lasting >g
	turn one 'echo 1 >f'
	touch -d '40 days ago' "$(store)"/*.root
	atf_check grep -qr ancient "$(store)"
	turn two 'head -c 400000 /dev/urandom >f'
	atf_check -s exit:1 grep -qr ancient "$(store)"
	refused pruned 1

	printf '[checkpoints]\nmax_store_mb = 1\n' | configure
	for prompt in three four; do turn $prompt 'head -c 400000 /dev/urandom >f'; done
	cp f "$TOP/f"
	turn five 'rm f g'
	atf_check test "$(cat "$(store)"/*.pack | wc -c)" -lt 1048576
	refused pruned 3
	rewind 5
	atf_check cmp f "$TOP/f"
	holds g lasting

	cp f big
	turn six 'echo 6 >g'
	told 'no checkpoint.*list what is bulky'
	refused 'no checkpoint was taken' 5
	rewind 5 conversation
	holds g 6
}

test_case a_damaged_copy_is_never_restored
a_damaged_copy_is_never_restored() {
	echo precious >f && echo sound >g
	turn one 'echo new | tee f g'
	sed -i s/precious/PRECIOUS/ "$(store)"/*.pack
	refused 'f: its copy is damaged' 1
	holds f new
	holds g sound

	# Nor is a file replaced that could not be had back.
	turn two 'echo irreplaceable >g'
	sed -i s/irreplaceable/IRREPLACEABLE/ "$(store)"/*.pack
	refused 'g: the copy that would undo this is damaged' 1
	holds g irreplaceable
}

test_case a_rewind_that_was_killed_is_reported_and_can_be_undone
a_rewind_that_was_killed_is_reported_and_can_be_undone() {
	echo old >a && head -c 100000 /dev/urandom >b
	turn one 'echo new | tee a b'
	# The limit on a file's size kills the job as it writes b.
	echo y | atf_check -s exit:1 -e ignore prlimit --fsize=50000 kigi sessions rewind $ID 1
	holds a old
	holds b new
	turn two 'touch c'
	told 'the last rewind was interrupted'
	rewind undo
	holds a new
	turn three 'touch c'
	atf_check -o not-match:interrupted cat "$TOP/errors"
}

test_case a_rewind_stops_a_subagent_that_has_changed_nothing_yet
a_rewind_stops_a_subagent_that_has_changed_nothing_yet() {
	helper_model slow <<-END
		touch $TOP/thinking
		+ stall
	END
	model <<-END
		$(spawn late '"subagent_type":"slow","background":true')
		wait $TOP/thinking
		+ say Started.
	END
	launch --yolo
	enter task
	see Started.
	see '1 in the background'
	await lacks 'Esc cancel'
	enter '/rewind 1'
	answer 'No file changes' 1
	see '0 files changed'
	gone 'in the background'
	await is_gone "$(helper_pid kigi-session)"
}

test_case the_interface_rewinds_and_stops_what_still_writes
the_interface_rewinds_and_stops_what_still_writes() {
	echo old >kept
	model <<-'END'
		run echo one >first
		say First answer.
		run rm kept; (while :; do echo x >>noise; sleep 0.05; done >/dev/null 2>&1 &); until [ -e noise ]; do :; done
		+ call run_terminal_command {"command":"sleep 1000","background":true}
		say Second answer.
		say Third answer.
	END
	launch --yolo
	enter 'make a file'
	see 'edited first'
	enter 'make a mess'
	see 'edited 2 files'
	enter /diff
	see 'deleted file mode'
	see '- old'
	press q
	gone 'deleted file mode'

	press Escape Escape
	see '2. make a mess'
	press Enter
	answer 'recreate kept' 1
	see '2 files changed'
	see 'First answer'
	gone 'Second answer'
	holds kept old
	see '❯ make a mess'
	enter ' differently'
	finished 'Third answer'
	atf_check -o 'match:mess differently' -o not-match:noise cat "$MODEL/5.text"
	atf_check test ! -e noise

	enter '/rewind undo'
	answer 'Undo the last rewind?' 1
	see 'Undid the last rewind'
	see 'Second answer'
	atf_check test -e noise -a ! -e kept
	quit
}
