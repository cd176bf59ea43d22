#!/usr/bin/env atf-sh
# What each provider sends and demands. The server refuses a request that its namesake would.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Points a provider at a server that has its quirks.
# usage: provider ID [OPTION...] <SCRIPT
provider() {
	model_serve --dialect "$@"
	printf '[platforms.%s]\nbase_url = "%s"\napi_key = "%s"\n' "$1" "$MODEL_URL" "$MODEL_KEY" \
	    >"$HOME/.kigi/config.toml"
}

# Prints a script's event with one delta of a Chat Completions call.
call_delta() {
	echo "data {\"choices\":[{\"delta\":{\"tool_calls\":[$1]},\"finish_reason\":\"stop\"}]}"
}

test_case every_provider_takes_a_whole_session
every_provider_takes_a_whole_session() {
	for id in openai anthropic xai google deepseek moonshot mistral groq openrouter together \
	    fireworks cerebras ollama; do
		provider $id <<-'EOF'
			think Two things are needed here.
			+ say Looking.
			+ run echo one
			+ run echo two
			run echo three
			say Done.
		EOF
		printf '[models]\nmax_completion_tokens = 9000\ntemperature = 0.5\n' | configure
		atf_check -s exit:1 -o ignore -e ignore \
		    kigi -m $id/scripted -p task --yolo --max-turns 2 --effort high
		atf_check -o 'inline:Done.\n' kigi -c -p 'go on'
		atf_check test ! -e "$MODEL/rejected"
		result_has 2 two
		result_has 3 three
	done
}

test_case reasoning_returns_under_the_name_it_came_with
reasoning_returns_under_the_name_it_came_with() {
	model chat_completions --dialect vllm <<-'EOF'
		think Hmm.
		+ run true
		say Done.
	EOF
	atf_check -o ignore kigi -p task --yolo
	request_is 2 '.messages[2] | .reasoning == "Hmm." and (has("reasoning_content") | not)'
}

test_case another_models_history_is_made_to_fit
another_models_history_is_made_to_fit() {
	{
		call_delta '{"id":"a:b","function":{"name":"list_dir","arguments":"{}"}}'
		echo 'say Done.'
	} >script
	model <script
	atf_check -o ignore kigi -p task
	echo 'say Done.' >script
	for id in mistral google deepseek moonshot anthropic openai; do
		provider $id <script
		atf_check -o 'inline:Done.\n' kigi -c -m $id/scripted -p more
	done
}

test_case call_ids_return_untouched_and_may_recur
call_ids_return_untouched_and_may_recur() {
	{
		call_delta '{"id":"functions.write:0","function":{"name":"write","arguments":{"file_path":"{n}","content":""}}}'
		printf '+ repeat 2\nsay Done.\n'
	} >"$TOP/script"
	provider moonshot <"$TOP/script"
	atf_check -o ignore kigi -m moonshot/scripted -p task --yolo
	request_is 3 '[.messages[].tool_call_id | values] == ["functions.write:0", "functions.write:0"]'
	atf_check -o 'inline:1\n2\n' ls
}

test_case missing_ids_are_made_up
missing_ids_are_made_up() {
	call='{"function":{"name":"list_dir","arguments":{"target_directory":"."}}}'
	{
		call_delta "$call,$call"
		echo 'say Done.'
	} >script
	model <script
	atf_check -o ignore kigi -p task
	request_is 2 '.messages[2].tool_calls | (map(.id | select(test("^[a-z0-9]{9}$"))) | unique |
	    length == 2) and all(.function.arguments | type == "string")'
	result_has 2 script
}

test_case effort_takes_each_protocols_form
effort_takes_each_protocols_form() {
	printf 'say Done.\n+ repeat 2\n' >script
	check_effort() {
		provider "$1" <script
		atf_check -o ignore kigi -m "$1/$2" -p task --effort "$3"
		request_is 1 "$4"
	}
	check_effort openai gpt max '.reasoning == {effort: "xhigh", summary: "auto"}'
	check_effort groq any xhigh '.reasoning_effort == "high"'
	check_effort deepseek any none '.thinking.type == "disabled"'
	check_effort openrouter anthropic/any minimal '.reasoning.effort == "minimal" and .cache_control'
	check_effort anthropic claude medium '.thinking.type + .output_config.effort == "adaptivemedium"'

	provider anthropic <<-'EOF'
		error 400 adaptive thinking is not supported on this model
		say Done.
	EOF
	atf_check -o ignore kigi -m anthropic/claude-old -p task --effort low
	request_is 2 '.thinking.budget_tokens == 4096 and .output_config == null'
	atf_check -s not-exit:0 -e 'match:minimal' kigi -m anthropic/claude -p task --effort extreme
}

test_case a_model_is_picked_from_the_list
a_model_is_picked_from_the_list() {
	echo 'say Done.' >script
	provider openai --models 'text-embedding-9 gpt-7-mini gpt-7 gpt-4o' <script
	atf_check -o 'inline:Done.\n' -e match:openai/gpt-7 kigi -p task
	request_is 1 '.model == "gpt-7"'
	provider openai --models 'text-embedding-9 whisper-1' <script
	atf_check -s exit:1 -e 'match:lists no model' kigi -p task
}
