/* TOML to nodes, through toml++. The only C++ in kigi. */
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32
/* Some of its assertions fail on malformed input that the next line reports properly. */
#define TOML_ASSERT(condition) static_cast<void>(0)
#undef NDEBUG
#include <toml++/toml.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

extern "C" {
#include "worker/parse/node.h"
}

/* toml++ copies values into strings of its own, so everything it frees is wiped. */
void *operator new(size_t size)
{
	void *memory = malloc(size ? size : 1);
	if (memory == nullptr)
		abort();
	return memory;
}

void operator delete(void *memory) noexcept
{
	node_wipe(memory);
}

void operator delete(void *memory, size_t size) noexcept
{
	node_wipe(memory);
}

static node *convert(const toml::node &from, node *parent, std::string_view key, int depth);

static void convert_members(const toml::table &table, node *to, int depth)
{
	std::vector<std::pair<const toml::key *, const toml::node *>> members;
	for (const auto &[key, value] : table)
		members.emplace_back(&key, &value);
	std::sort(members.begin(), members.end(), [](const auto &a, const auto &b) {
		return a.first->source().begin < b.first->source().begin;
	});
	for (const auto &[key, value] : members)
		convert(*value, to, key->str(), depth + 1);
}

static node *convert(const toml::node &from, node *parent, std::string_view key, int depth)
{
	node *to = node_add(parent, NODE_OTHER, key.data(), key.size());
	to->begin = { from.source().begin.line, from.source().begin.column };
	to->end = { from.source().end.line, from.source().end.column };
	if (const auto *text = from.as_string()) {
		node_set_text(to, text->get().data(), text->get().size());
	} else if (const auto *flag = from.as_boolean()) {
		to->type = NODE_FLAG;
		to->number = flag->get();
	} else if (from.is_number()) {
		to->type = NODE_NUMBER;
		to->number = from.is_integer() ? static_cast<double>(from.as_integer()->get())
					       : from.as_floating_point()->get();
	} else if (from.is_table() && depth < NODE_DEPTH_LIMIT) {
		to->type = NODE_TABLE;
		convert_members(*from.as_table(), to, depth);
	} else if (from.is_array() && depth < NODE_DEPTH_LIMIT) {
		to->type = NODE_ARRAY;
		for (const toml::node &element : *from.as_array())
			convert(element, to, "", depth + 1);
	}
	return to;
}

/* toml++ quotes what it saw, which may be the start of a key that lacks its quotation marks. */
static std::string_view without_input(std::string_view description)
{
	auto has = [&](const char *part) { return description.find(part) != description.npos; };
	if (has("cannot redefine") || has("cannot insert"))
		return description.substr(description.find("cannot"));
	for (const char *kind :
	    { "value:", "boolean:", "integer:", "floating-point:", "date", "time" })
		if (description.substr(0, description.find(':') + 1).find(kind) != description.npos)
			return "this is not a TOML value (text needs straight quotation marks)";
	if (has("escape sequence") || has("unicode scalar"))
		return "a backslash in \"...\" starts an escape; write \\\\, or use '...'";
	if (has("utf-8"))
		return "this is not UTF-8; save the file as UTF-8";
	if (has("string:"))
		return "this text lacks its closing quotation mark, or holds a control character";
	description = description.substr(0, description.find(", saw"));
	return description.substr(
	    description.find(": ") == description.npos ? 0 : description.find(": ") + 2);
}

node *node_from_toml(const char *data, size_t len, syntax_fault *fault)
{
	toml::parse_result result = toml::parse(std::string_view(data, len));
	if (result)
		return convert(result.table(), nullptr, "", 0);
	std::string_view description = without_input(result.error().description());
	fault->line = result.error().source().begin.line;
	snprintf(fault->description, sizeof fault->description, "%.*s",
	    static_cast<int>(description.size()), description.data());
	return nullptr;
}
