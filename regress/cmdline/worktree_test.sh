#!/usr/bin/env atf-sh
# Worktrees, of sessions and of subagents.
. "$KIGI_SOURCE/regress/cmdline/subagent.sh"

state_is() {
	atf_check -o "inline:$2\n" sh -c "kigi worktree list --json | jq -r '.worktrees[] | select(.name == \"$1\").state'"
}

test_case a_link_in_place_of_the_projects_worktrees_is_not_followed
a_link_in_place_of_the_projects_worktrees_is_not_followed() {
	echo one >file
	repository
	atf_check -o ignore kigi worktree list
	set -- "$HOME"/.kigi/worktrees/*
	mv "$1" "$HOME/elsewhere"
	ln -s "$HOME/elsewhere" "$1"
	atf_check -s exit:1 -e 'match:cannot use' kigi worktree list
}

test_case a_session_resumed_in_a_worktree_starts_no_wider
a_session_resumed_in_a_worktree_starts_no_wider() {
	echo one >file
	repository
	mkdir "$HOME/more"
	printf 'say One.\nsay Two.\n' | model
	work
	atf_check -s exit:1 -e 'match:no wider' kigi -p task -c --worktree=wide --add-dir "$HOME/more"
	atf_check -s exit:1 -e 'match:no wider' kigi -p task -c --worktree=wide --allow-host a.test
	atf_check -o match:Two -e ignore kigi -p task -c --worktree=same
}

test_case a_session_works_in_a_copy_that_can_be_applied_and_removed
a_session_works_in_a_copy_that_can_be_applied_and_removed() {
	seq 20 >file && echo old >gone
	repository
	echo uncommitted >notes
	model <<-'END'
		run cat notes; sed -i 1s/.*/first/ file; rm gone; printf '\0\1' >binary; touch ~/project/stray
		say Done.
	END
	work --worktree=feat
	result_has 1 '^uncommitted'
	atf_check -o inline:'?? notes\n' git status --short
	atf_check -o inline:'kigi/feat\n' git -C "$(worktree_of feat)" branch --show-current
	state_is feat 'has changes'
	atf_check -s exit:1 -o ignore -e ignore kigi worktree remove feat </dev/null
	atf_check test -e "$(worktree_of feat)/binary"

	sed -i 1s/.*/mine/ file
	atf_check -s exit:1 -e match:'these files conflict' kigi worktree apply feat
	atf_check test -e gone
	git checkout -q file && sed -i 20s/.*/last/ file
	atf_check -o match:binary kigi worktree apply feat
	atf_check -o inline:'first\nlast\n' grep '[a-z]' file
	atf_check cmp binary "$(worktree_of feat)/binary"
	atf_check -o inline:' M file\n D gone\n?? binary\n?? notes\n' git status --short
	state_is feat 'nothing to apply'
	atf_check -o match:Removed kigi worktree remove feat </dev/null
	atf_check test ! -e "$(worktree_of feat)" -a ! -e .git/worktrees/feat
	atf_check -o inline:'refs/heads/main\n' git for-each-ref --format='%(refname)'
}

test_case apply_takes_no_file_from_the_person
apply_takes_no_file_from_the_person() {
	mkdir sub && echo old >a && echo old >sub/file
	repository
	echo mine >data.db && echo mine >sub/file && git init -q vendored
	model <<-'END'
		run echo '*.db' >.gitignore; echo new >a; echo more >>sub/file
		say Done.
	END
	work --worktree=feat
	# A write that is refused part of the way would leave the other files deleted.
	printf '[permission]\ndeny = ["Edit(a)"]\n' | configure
	atf_check -s exit:1 -e match:'nothing was changed, because the sandbox' kigi worktree apply feat
	atf_check -o inline:'old\nmine\n' cat a sub/file
	sed -i '/^deny/d' "$HOME/.kigi/config.toml"
	atf_check -o not-match:'data.db|vendored' kigi worktree apply feat
	atf_check -o inline:'new\nmine\nmore\nmine\n' cat a sub/file data.db

	# Nor is what a failed checkout lacks taken for deleted.
	git config filter.failing.clean cat && git config filter.failing.smudge false
	git config filter.failing.required true && echo 'a filter=failing' >.gitattributes
	atf_check -s exit:1 -e match:'read-tree failed' kigi -p task --worktree=half
	atf_check -s exit:1 -e match:'half made' kigi -p task --worktree=half
	atf_check -s exit:1 -e match:'half made' kigi worktree apply half
	atf_check -o match:Removed kigi worktree remove half --yes
}

test_case remove_spares_a_running_session_and_what_apply_cannot_carry
remove_spares_a_running_session_and_what_apply_cannot_carry() {
	repository
	model <<-END
		touch $TOP/started
		+ wait $TOP/tried
		+ say Done.
		$(spawn history '"isolation":"worktree"')
		run git commit -qm Kept --allow-empty
		say Committed.
		say Done.
	END
	kigi -p task --worktree=feat >/dev/null 2>&1 &
	wait_until test -e "$TOP/started"
	atf_check -s exit:1 -e match:'still running' kigi worktree remove feat --yes
	touch "$TOP/tried"
	wait $! || atf_fail "kigi failed"

	tree=$(worktree_of feat)
	(mkdir "$tree/nested" && cd "$tree/nested" && echo work >file && repository)
	atf_check -o ignore -e match:'were left out' kigi worktree apply feat
	atf_check -s exit:1 -e match:'nested repository' kigi worktree remove feat </dev/null
	rm -rf "$tree/nested"
	git -C "$tree" checkout -q --detach && git -C "$tree" commit -qm Adrift --allow-empty
	atf_check -s exit:1 -e match:Adrift kigi worktree remove feat </dev/null
	git -C "$tree" branch saved
	atf_check -o match:Removed kigi worktree remove feat </dev/null

	work
	result_lacks 2 'changed nothing'
	atf_check -o match:Kept git log --branches
}

test_case a_worktree_can_start_from_a_ref_or_a_session
a_worktree_can_start_from_a_ref_or_a_session() {
	model </dev/null
	atf_check -s exit:1 -e match:'is in none' kigi -w -p task
	mkdir sub && echo one >sub/file && echo top >top
	repository
	git tag one && echo two >sub/file && git commit -qam Second
	cd sub || atf_fail "no subdirectory"
	model <<-'END'
		run cat file ../top; echo three >file; git commit -qam Third
		say Done.
		say Remember the milk.
		run pwd
		say Done.
	END
	atf_check -s exit:1 -e match:'no such branch' kigi -p task --worktree=old --ref nothing
	atf_check -s exit:1 -e match:'cannot name a worktree' kigi -p task --worktree=../out
	work --worktree=old --ref one
	result_has 1 '^one'
	result_has 1 '^top'
	atf_check -o match:'kigi/old has commits, and stays' kigi worktree remove old --yes
	atf_check -o inline:'three\n' git show kigi/old:sub/file
	id=00000000-0000-4000-8000-000000000001
	work -s $id
	work -r $id --worktree=later
	request_has 4 'Remember the milk'
	result_has 2 'later/sub$'
	cd "$(worktree_of later)/sub" || atf_fail "no worktree"
	atf_check -o match:task kigi sessions list
}

test_case four_subagents_edit_four_worktrees_at_once
four_subagents_edit_four_worktrees_at_once() {
	echo shared >file
	repository
	for name in a b c d; do
		# None can finish until all four have made their edits.
		helper_model $name <<-END
			run echo $name >file; echo $name >only-$name
			touch $TOP/$name
			+ wait $TOP/a
			+ wait $TOP/b
			+ wait $TOP/c
			+ wait $TOP/d
			+ say Edited $name.
		END
	done
	model <<-END
		$(spawn a '"subagent_type":"a","isolation":"worktree"')
		+ $(spawn b '"subagent_type":"b","isolation":"worktree"')
		+ $(spawn c '"subagent_type":"c","isolation":"worktree"')
		+ $(spawn d '"subagent_type":"d","isolation":"worktree"')
		$(spawn idle '"isolation":"worktree"')
		say Nothing to do.
		say Done.
	END
	work
	atf_check cat "$TOP/errors"
	atf_check git status --short
	number=0
	for name in a b c d; do
		number=$((number + 1))
		tree=$(model_result $number | sed -n 's/^\[Its worktree is \(.*\)\. Its changes.*/\1/p')
		atf_check -o "inline:file\nonly-$name\n" ls "$tree"
		atf_check -o "inline:$name\n" cat "$tree/file"
	done
	result_has 5 'changed nothing'
	atf_check -o inline:'5\n' sh -c 'git worktree list | wc -l'
	atf_check sh -c "$(model_result 2 | sed -n 's/.*To take them: //p')"
	atf_check -o inline:'b\nb\n' cat file only-b
}

test_case a_subagents_worktree_is_no_way_round_the_projects_limits
a_subagents_worktree_is_no_way_round_the_projects_limits() {
	mkdir .kigi vault && echo classified >vault/key && echo classified >secret && echo classified >guarded
	repository
	# None of these is in the commit that the worktree starts from.
	printf '.kigi\n.env\n' >.git/info/exclude
	printf '[permission]\ndeny = ["Read(secret)", "Read(vault/**)", "Bash(touch *)"]\n' >.kigi/config.toml
	printf '[permission]\ndeny = ["Read(~/project/guarded)"]\n' | configure
	echo classified >.env && echo visible >open
	for profile in workspace strict; do
		model <<-END
			$(spawn pry '"isolation":"worktree"')
			run echo x >new; cat open secret vault/key guarded ~/project/secret ~/project/.env; echo x >~/project/stray
			+ run touch made
			say Tried.
			say Done.
		END
		work --sandbox $profile
		result_has 1 '^visible'
		result_lacks 1 classified
		result_has 2 Refused
		# What is hidden from it is not taken for deleted.
		result_has 3 '1 file changed, 1 insertion'
	done
	atf_check test ! -e stray
	# A rule that only asks is not the kernel's, so it must follow a worktree's subagent too.
	printf 'ask = ["Read(open)"]\n' >>.kigi/config.toml
	model <<-END
		$(spawn peek)
		call read_file {"target_file":"$PWD/open"}
		say Tried.
		say Done.
	END
	work --worktree=side
	result_has 1 'needs approval'
	model <<-END
		$(spawn planned '"isolation":"worktree"')
		say Done.
	END
	work --permission-mode plan
	result_has 1 'plan mode'
}

test_case worktrees_work_without_namespaces
worktrees_work_without_namespaces() {
	landlock_tier
	repository
	model <<-'END'
		run touch made ~/project/stray
		say Done.
	END
	work --worktree=feat
	atf_check test ! -e stray -a ! -e made
	atf_check -o ignore kigi worktree apply feat
	atf_check -o ignore kigi worktree remove feat
	atf_check test -e made -a ! -e "$(worktree_of feat)"
}

test_case the_interface_forks_into_a_worktree_and_removes_one
the_interface_forks_into_a_worktree_and_removes_one() {
	repository
	model <<-'END'
		say Noted.
		run touch made
		say Forked.
		run touch fresh
		say Afresh.
	END
	launch --yolo
	enter task
	finished Noted.
	enter '/fork --worktree go on'
	finished Forked.
	request_has 2 Noted
	tree=$(dirname "$HOME"/.kigi/worktrees/*/*/made)
	atf_check test -e "$tree/made" -a ! -e made
	enter '/new --worktree'
	gone Forked.
	see '% of '
	enter again
	see Afresh.
	atf_check test -e "$HOME"/.kigi/worktrees/*/*/fresh -a ! -e "$tree/fresh" -a ! -e fresh
	quit
	launch
	enter '/worktree list'
	see 'has changes'
	enter "/worktree remove ${tree##*/}"
	answer 'Changes that are not applied' Enter
	see 'Removed the worktree'
	atf_check test ! -e "$tree"
}
