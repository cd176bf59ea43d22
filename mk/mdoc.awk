# Turns a page of the manual into mdoc, so that a man page is no second copy of its facts.
# usage: awk -v name=NAME -v section=N -v summary=TEXT -v date=DATE -f mdoc.awk PAGE.md
# It knows headings, paragraphs, tables, code blocks, `code` and links, and refuses lists.

function escape(text,    parts, count, i, out) {
	count = split(text, parts, /\\/)
	for (i = 1; i <= count; i++)
		out = out (i > 1 ? "\\e" : "") parts[i]
	return out
}

# Hyphens that can be searched for and pasted.
function literal(text) {
	gsub(/-/, "\\-", text)
	return text
}

function links(text,    link, target, label) {
	while (match(text, /\[[^][]*\]\([^)]*\)/)) {
		link = substr(text, RSTART, RLENGTH)
		label = substr(link, 2, index(link, "](") - 2)
		target = substr(link, length(label) + 4)
		sub(/[#)].*/, "", target)
		if (target != "" && target != label)
			label = label " (" target ")"
		text = substr(text, 1, RSTART - 1) label substr(text, RSTART + RLENGTH)
	}
	return text
}

function spans(text,    parts, count, i, out) {
	count = split(escape(links(text)), parts, /`/)
	for (i = 1; i <= count; i++)
		out = out (i % 2 ? parts[i] : "\\fB" literal(parts[i]) "\\fR")
	return out
}

function line(text) {
	print (text ~ /^[.']/ ? "\\&" : "") text
}

# mdoc wants each sentence on a line of its own.
function prose(text) {
	text = spans(text)
	while (match(text, /[^ ]\. [A-Z\\]/)) {
		line(substr(text, 1, RSTART + 1))
		text = substr(text, RSTART + 3)
	}
	line(text)
}

function begin_block() {
	if (!after_heading)
		print ".Pp"
	after_heading = 0
}

function end_block() {
	if (paragraph != "") {
		begin_block()
		prose(paragraph)
	}
	if (in_table)
		print ".El"
	paragraph = ""
	in_table = 0
}

function heading(macro, text) {
	end_block()
	print macro " " text
	after_heading = 1
}

function split_row(row, cells,    count, i) {
	gsub(/\\\|/, SUBSEP, row)
	count = split(substr(row, 2), cells, /\|/) - 1
	for (i = 1; i <= count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		gsub(SUBSEP, "|", cells[i])
	}
	return count
}

# A table is a list tagged by its first column. A heading there that is code names a section.
function begin_table() {
	columns = split_row($0, headings)
	if (headings[1] ~ /^`/) {
		begin_block()
		prose(headings[1] ":")
	}
	print ".Bl -tag -width Ds"
	in_table = 1
	after_heading = 0
}

function table_row(    cells, i, labelled) {
	split_row($0, cells)
	cells[1] = spans(cells[1])
	gsub(/"/, "\\(dq", cells[1])
	print ".It \"" cells[1] "\""
	for (i = 2; i <= columns; i++) {
		labelled = i > 2 || (columns > 2 && headings[i] !~ /^(Meaning|Rule)$/)
		if (cells[i] != "")
			prose((labelled ? headings[i] ": " : "") cells[i] ".")
	}
}

BEGIN {
	print ".\\\" Generated from " ARGV[1] "."
	print ".Dd " date "\n.Dt " toupper(name) " " section "\n.Os"
	print ".Sh NAME\n.Nm " name "\n.Nd " summary
}

/^```/ {
	end_block()
	print (in_code = !in_code) ? ".Bd -literal -offset indent" : ".Ed"
	after_heading = 0
	next
}
in_code { line(literal(escape($0))); next }
/^# / { heading(".Sh", "DESCRIPTION"); next }
/^## / { heading(".Ss", substr($0, 4)); next }
/^### / { heading(".Ss", substr($0, 5)); next }
/^\|-/ { next }
/^\|/ && !in_table { end_block(); begin_table(); next }
/^\|/ { table_row(); next }
/^$/ { end_block(); next }
/^( |- |[0-9]+\. )/ {
	print FILENAME ":" FNR ": mk/mdoc.awk knows no lists or indented blocks" >"/dev/stderr"
	exit 1
}
{ paragraph = paragraph (paragraph == "" ? "" : " ") $0 }

END {
	end_block()
	print ".Sh SEE ALSO\n.Xr kigi 1 ,"
	print section == 5 ? ".Xr kigi-sandbox 7" : ".Xr kigi-config 5"
	print ".Pp\nThe pages named here are in\n.Pa share/doc/kigi/"
	print "under the installation's prefix, and\n.Ic /docs\nopens them in a session."
}
