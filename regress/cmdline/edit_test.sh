#!/usr/bin/env atf-sh
# search_replace and write.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# usage: holds FILE PRINTF-FORMAT
holds() {
	# shellcheck disable=SC2059 # escapes spell the bytes
	printf "$2" >"$TOP/expected"
	atf_check cmp "$TOP/expected" "$1"
}

# Runs a command while the person is being asked about the model's first call, then approves it.
meanwhile() {
	rm -f "$TOP/steps" "$TOP/told"
	mkfifo "$TOP/steps"
	attend <"$TOP/steps" >"$TOP/told" &
	exec 3>"$TOP/steps"
	echo 'prompt task' >&3
	wait_until grep -qs '^ask' "$TOP/told"
	eval "$1" || atf_fail "failed while waiting: $1"
	printf 'answer once\nawait turn_end\n' >&3
	exec 3>&-
	wait $!
}

test_case edit_keeps_every_other_byte
edit_keeps_every_other_byte() {
	printf '\357\273\277one\r\ntwo\r\nthree' >dos
	printf 'a\r\nb\nc\r\ncaf\351\n' >mixed
	printf 'x\r\ny\r\n' | tee literal >whole
	chmod 751 dos
	model <<-'END'
		call search_replace {"file_path":"dos","old_string":"one\ntwo","new_string":"1\n1.5\n2"}
		call search_replace {"file_path":"dos","old_string":"three","new_string":"3\n4"}
		call search_replace {"file_path":"mixed","old_string":"a\nb\nc\n","new_string":"a\nB\nb\nc\n"}
		call search_replace {"file_path":"literal","old_string":"\r\n","new_string":"\n","replace_all":true}
		call write {"file_path":"whole","content":"p\nq\n"}
		say Done.
	END
	work
	holds dos '\357\273\2771\r\n1.5\r\n2\r\n3\r\n4'
	holds mixed 'a\r\nB\nb\nc\r\ncaf\351\n'
	holds literal 'x\ny\n'
	holds whole 'p\r\nq\r\n'
	atf_check -o 'inline:751\n' stat -c %a dos
	result_has 4 'in 2 places'
	atf_check -o 'inline:dos\nliteral\nmixed\nwhole\n' ls -A
}

test_case write_makes_directories_and_follows_links
write_makes_directories_and_follows_links() {
	echo old >real
	ln -s real link
	umask 022
	model <<-'END'
		call write {"file_path":"a/b/new","content":"text"}
		call write {"file_path":"link","content":""}
		call search_replace {"file_path":"made","old_string":"","new_string":"fresh"}
		say Done.
	END
	work
	holds a/b/new text
	atf_check -o 'inline:755\n644\n' stat -c %a a/b a/b/new
	atf_check test -L link
	holds real ''
	holds made fresh
}

test_case faulty_edits_change_nothing
faulty_edits_change_nothing() {
	printf 'aaa\n\tkey = 1\nx\nx\n' | tee file >locked
	chmod 444 locked
	mkfifo fifo
	model <<-'END'
		call search_replace {"file_path":"file","old_string":"x","new_string":"y"}
		call search_replace {"file_path":"file","old_string":"aa","new_string":"b"}
		call search_replace {"file_path":"file","old_string":"    key = 1","new_string":"y"}
		call search_replace {"file_path":"file","old_string":"x","new_string":"x"}
		call search_replace {"file_path":"file","old_string":"","new_string":"y"}
		call search_replace {"file_path":"none","old_string":"x","new_string":"y"}
		call write {"file_path":"locked","content":"y"}
		call write {"file_path":"fifo","content":"y"}
		call write {"file_path":"file/below","content":"y"}
		call write {"file_path":"dir/","content":"y"}
		say Done.
	END
	work
	result_has 1 'more than once in file, at lines 3, 4\.'
	result_has 2 'more than once'
	result_has 3 'resembles line 2'
	result_has 4 'are the same'
	result_has 5 'old_string is empty'
	result_has 6 'does not exist'
	result_has 7 'Permission denied'
	result_has 8 'is a FIFO'
	result_has 9 'Not a directory'
	result_has 10 'names a directory'
	holds file 'aaa\n\tkey = 1\nx\nx\n'
	atf_check cmp file locked
	atf_check -o 'inline:fifo\nfile\nlocked\n' ls -A
}

test_case file_changed_since_it_was_read_is_refused
file_changed_since_it_was_read_is_refused() {
	echo one >file
	model <<-'END'
		call read_file {"target_file":"file"}
		run echo two >>file
		call search_replace {"file_path":"file","old_string":"one","new_string":"lost"}
		call read_file {"target_file":"file"}
		call search_replace {"file_path":"file","old_string":"one","new_string":"1"}
		call search_replace {"file_path":"file","old_string":"two","new_string":"2"}
		say Done.
	END
	work
	result_has 3 'has changed'
	holds file '1\n2\n'
}

test_case writes_outside_the_workspace_are_refused
writes_outside_the_workspace_are_refused() {
	mkdir "$HOME/other"
	ln -s "$HOME/other/file" link
	cat >"$TOP/script" <<-'END'
		call write {"file_path":"link","content":"text"}
		say Done.
	END
	model <"$TOP/script"
	work
	result_has 1 'sandbox blocked'
	atf_check ls -A "$HOME/other"
	model <"$TOP/script"
	work --add-dir "$HOME/other"
	holds "$HOME/other/file" text
}

test_case nothing_changes_before_approval
nothing_changes_before_approval() {
	model <<-'END'
		call write {"file_path":"a/new","content":"text\n"}
		say Done.
	END
	meanwhile 'test ! -e a'
	atf_check -o 'match:^ask.*\+text' cat "$TOP/told"
	holds a/new 'text\n'
}

test_case change_during_approval_voids_the_edit
change_during_approval_voids_the_edit() {
	for change in 'echo theirs >dir/file' 'mv dir moved; ln -s moved dir' \
	    'mv dir/file dir/moved; ln -s moved dir/file'; do
		rm -rf dir moved
		mkdir dir
		echo old >dir/file
		model <<-'END'
			call write {"file_path":"dir/file","content":"mine"}
			say Done.
		END
		meanwhile "$change"
		result_has 1 'changed while the call was waiting'
		atf_check -s exit:1 grep -r mine .
	done
	model <<-'END'
		call write {"file_path":"new","content":"mine"}
		say Done.
	END
	meanwhile 'echo theirs >new'
	holds new 'theirs\n'
}

test_case edit_killed_while_writing_leaves_nothing
edit_killed_while_writing_leaves_nothing() {
	seq 400000 | tee file >"$TOP/original"
	model <<-'END'
		call search_replace {"file_path":"file","old_string":"123456\n","new_string":"x\n"}
		say Done.
	END
	# The limit on a file's size stops the edit half way.
	atf_check -o ignore -e ignore prlimit --fsize=1000000 kigi -p task --yolo
	result_has 1 'interrupted|File too large'
	atf_check cmp file "$TOP/original"
	atf_check -o 'inline:file\n' ls -A
}

test_case a_path_cannot_pose_as_lines_of_its_diff
a_path_cannot_pose_as_lines_of_its_diff() {
	model <<-'END'
		call write {"file_path":"notes\n@@ x/script","content":"text"}
		call write {"file_path":"notes @@ x/script","content":"text"}
		say Done.
	END
	work
	result_has 1 'line break'
	atf_check -o 'inline:notes @@ x\n' ls
}
