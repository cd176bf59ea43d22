#!/usr/bin/env atf-sh
# A real language server.
. "$KIGI_SOURCE/regress/interop/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

test_case clangd_reports_what_an_edit_broke_and_answers_questions
clangd_reports_what_an_edit_broke_and_answers_questions() {
	cat >"$HOME/.kigi/lsp.json" <<-'END'
		{ "clangd": { "command": "clangd", "extensionToLanguage": { ".c": "c", ".h": "c" },
		  "startupTimeout": 30000, "diagnosticsTimeout": 30000 } }
	END
	printf '[features]\nlsp_tools = true\n' | configure
	printf '/* Doubles it. */\nint twice(int n);\n' >twice.h
	model <<-'END'
		call write {"file_path":"main.c","content":"#include <stdio.h>\n#include \"twice.h\"\nint main(void) {\n    int total = twice(2);\n    return printf(\"%d\", total);\n}\n"}
		call search_replace {"file_path":"main.c","old_string":", total","new_string":", missing"}
		call search_replace {"file_path":"main.c","old_string":"int main","new_string":"\nint main"}
		call lsp {"operation":"definition","file_path":"main.c","line":5,"symbol":"twice"}
		call lsp {"operation":"hover","file_path":"main.c","line":5,"symbol":"twice"}
		call lsp {"operation":"symbols","file_path":"main.c"}
		call search_replace {"file_path":"main.c","old_string":"missing","new_string":"total"}
		call lsp {"operation":"references","file_path":"main.c","line":5,"symbol":"total"}
		call lsp {"operation":"workspace_symbols","file_path":"main.c","symbol":"twi"}
		call lsp {"operation":"diagnostics","file_path":"main.c"}
		say Done.
	END
	atf_check -o 'inline:Done.\n' -e ignore kigi -p task --yolo
	result_has 2 "^main.c:5:25: error: Use of undeclared identifier 'missing'"
	for quiet in 1 3 7; do
		result_lacks $quiet 'diagnostics|language server'
	done
	result_has 4 '^twice.h:2: int twice\(int n\);$'
	result_has 5 'Doubles it'
	result_has 6 '^main.c:4: main: int main'
	result_has 8 '^main.c:6: return printf'
	result_has 9 '^twice.h:2: twice'
	result_has 10 'has found none'
}
