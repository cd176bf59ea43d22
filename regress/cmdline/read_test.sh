#!/usr/bin/env atf-sh
# read_file, list_dir and grep.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

work() {
	atf_check -o ignore -e ignore kigi -p task "$@"
}

result_is() {
	atf_check -o "inline:$2" cat "$MODEL/result.$1"
}

test_case lines_are_numbered_and_paged
lines_are_numbered_and_paged() {
	printf '\357\273\277one\r\ntwo\r\nthree' >dos
	seq 5000 >long
	head -c 9000 /dev/zero | tr '\0' x >wide
	: >empty
	model <<-'END'
		call read_file {"target_file":"dos"}
		call read_file {"target_file":"long","offset":7,"limit":2}
		call read_file {"target_file":"~/project/long"}
		call read_file {"target_file":"wide"}
		call read_file {"target_file":"empty"}
		call read_file {"target_file":"dos","offset":4}
		say Done.
	END
	work
	result_is 1 '1\tone\n2\ttwo\n3\tthree\n'
	result_is 2 '7\t7\n8\t8\n[The file has 5000 lines. Go on with offset 9]'
	result_has 3 'offset 2001'
	result_has 4 'line cut at 4000 of 9000 bytes'
	result_has 5 'is empty'
	result_has 6 'ends at line 3'
}

test_case what_is_not_text_gets_a_clear_answer
what_is_not_text_gets_a_clear_answer() {
	mkfifo fifo
	truncate -s 10G huge
	ln -s loop loop
	printf '\377\376a\0' >wide
	model <<-'END'
		call read_file {"target_file":"fifo"}
		call read_file {"target_file":"/dev/zero"}
		call read_file {"target_file":"huge"}
		call read_file {"target_file":"."}
		call read_file {"target_file":"missing"}
		call read_file {"target_file":"loop"}
		call read_file {"target_file":"wide"}
		call read_file {"target_file":"wide","offset":-1}
		call read_file {"target_file":""}
		say Done.
	END
	work
	result_has 1 'is a FIFO'
	result_has 2 'is a device'
	result_has 3 'binary file of 10737418240 bytes'
	result_has 4 'is a directory'
	result_has 5 'No such file'
	result_has 6 'symbolic links'
	result_has 7 'UTF-16'
	result_has 8 'offset must be a whole number'
	result_has 9 'path is empty'
}

test_case huge_text_is_read_in_parts
huge_text_is_read_in_parts() {
	seq 3000000 >huge
	truncate -s 10G huge
	model <<-'END'
		call read_file {"target_file":"huge","offset":2999999,"limit":1}
		call read_file {"target_file":"huge","offset":4000000}
		call search_replace {"file_path":"huge","old_string":"1","new_string":"2"}
		say Done.
	END
	work --yolo
	result_has 1 '^2999999	2999999$'
	result_has 1 'has 10737418240 bytes'
	result_has 2 'not within the first 256 MiB'
	result_has 3 'over the limit of 16 MiB'
}

test_case images_are_known_by_their_bytes
images_are_known_by_their_bytes() {
	printf '\211PNG\r\n\032\n\0\0' >png
	printf '\377\330\377\340\0' >jpeg
	printf 'GIF89a\1\0' >gif
	printf 'RIFF\0\0\0\0WEBPVP8 ' >webp
	echo 'GIF89a is a format' >text.gif
	cp png large
	truncate -s 5M large
	for name in png jpeg gif webp text.gif large; do
		echo "call read_file {\"target_file\":\"$name\"}"
	done >"$TOP/script"
	echo 'say Done.' >>"$TOP/script"
	model <"$TOP/script"
	work
	for name in png jpeg gif webp; do
		atf_check grep -qF "data:image/$name;base64,$(base64 $name)" "$MODEL/7.json"
	done
	result_has 5 'is a format'
	result_has 6 'Scale a copy down'
}

test_case hidden_files_are_refused_with_the_reason
hidden_files_are_refused_with_the_reason() {
	mkdir "$HOME/.ssh"
	echo hunter2 | tee "$HOME/.ssh/id" >.env
	ln -s "$HOME/.ssh/id" link
	cat >"$TOP/script" <<-'END'
		call read_file {"target_file":"link"}
		call read_file {"target_file":".env"}
		say Done.
	END
	model <"$TOP/script"
	work
	for n in 1 2; do
		result_has $n 'sandbox blocked'
		result_lacks $n hunter2
	done
	model <"$TOP/script"
	work --sandbox off --yolo
	result_has 1 hunter2
	result_has 2 hunter2
}

test_case directory_is_listed_in_order
directory_is_listed_in_order() {
	mkdir -p src/empty
	touch src/b src/.a 'src/two
lines'
	ln -s b src/c
	model <<-'END'
		call list_dir {"target_directory":"src"}
		call list_dir {"target_directory":"src/empty"}
		call list_dir {"target_directory":"src/b"}
		call list_dir {"target_directory":"nowhere"}
		say Done.
	END
	work
	result_is 1 '.a\nb\nc -> b\nempty/\ntwo\\nlines\n'
	result_has 2 'is empty'
	result_has 3 'is a file'
	result_has 4 'No such file'
}

test_case grep_finds_lines_files_and_counts
grep_finds_lines_files_and_counts() {
	git init -q
	mkdir src build
	echo /build >.gitignore
	printf 'a\nneedle\nb\nc\nd\nNeedle\n' >src/one.c
	printf -- '-needle\r\n' | tee src/two.h .hidden build/out >.git/note
	printf 'needle\0' >binary
	model <<-'END'
		call grep {"pattern":"needle$"}
		call grep {"pattern":"needle","path":"src/one.c","context":1,"ignore_case":true}
		call grep {"pattern":"-needle","glob":"*.h","output_mode":"files_with_matches"}
		call grep {"pattern":"eedle","path":"src","glob":"src/*.c","output_mode":"count"}
		call grep {"pattern":"absent"}
		call grep {"pattern":"("}
		call grep {"pattern":"x","path":"nowhere"}
		call grep {"pattern":"needle","path":"binary"}
		say Done.
	END
	work
	result_is 1 '.hidden:1:-needle\nsrc/one.c:2:needle\nsrc/two.h:1:-needle\n'
	result_is 2 'src/one.c-1-a\nsrc/one.c:2:needle\nsrc/one.c-3-b\n--\nsrc/one.c-5-d\nsrc/one.c:6:Needle\n'
	result_is 3 'src/two.h\n'
	result_is 4 'src/one.c:2\n'
	result_has 5 'No matches'
	result_has 6 'unclosed group'
	result_has 7 'No such file'
	result_has 8 'binary file that matches'
}

test_case grep_never_shows_concealed_files
grep_never_shows_concealed_files() {
	mkdir denied
	echo needle | tee open asked.txt denied/file >.env
	cat >"$TOP/script" <<-'END'
		call grep {"pattern":"needle","glob":"*","output_mode":"files_with_matches"}
		say Done.
	END
	model <"$TOP/script"
	work --deny 'Read(denied/**)' --deny 'Grep(asked.txt)'
	result_is 1 'open\n'
	model <"$TOP/script"
	work --sandbox off --deny 'Read(denied/**)'
	result_is 1 '.env\nasked.txt\nopen\n'
}

test_case grep_reads_no_configuration_and_stops_a_flood
grep_reads_no_configuration_and_stops_a_flood() {
	seq 1000000 >many
	echo --invert-match >rgrc
	export RIPGREP_CONFIG_PATH="$PWD/rgrc"
	model <<-'END'
		call grep {"pattern":"^77$","path":"many"}
		call grep {"pattern":"."}
		say Done.
	END
	work --sandbox off
	result_is 1 'many:77:77\n'
	result_has 2 'too many matches'
}
