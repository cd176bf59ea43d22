/* The todo_write tool: the model's to-do list, shown as an ACP plan. */
#pragma once

#include "lib/json.h"

#define TODO_SCHEMA \
    "{\"type\":\"object\",\"properties\":{\"content\":{\"type\":\"string\"},\"status\":" \
    "{\"type\":\"string\",\"enum\":[\"pending\",\"in_progress\",\"completed\"]}}," \
    "\"required\":[\"content\",\"status\"]}"

bool todo_write(const cJSON *arguments, char **text);
