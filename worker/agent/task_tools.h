/* The rows of toolbox.c for background tasks and schedules. */
#pragma once

#include "worker/agent/schedule.h"
#include "worker/agent/task.h"

/* clang-format off */
#define TASK_TOOLS \
    { "monitor", "execute", "Monitor", "command", \
        "Run a bash command in the background and be sent each line it prints. Filter tightly " \
        "(grep --line-buffered): a flood stops it.", \
        { { "command", PARAMETER_STRING, REQUIRED, "The command." }, \
          { "description", PARAMETER_STRING, REQUIRED, "What it watches." }, \
          { "persistent", PARAMETER_BOOLEAN, OPTIONAL, "Outlast one hour." } } }, \
    { "get_command_or_subagent_output", "other", "Check on", "task_id", \
        "Get a background task's state and output.", \
        { { "task_id", PARAMETER_STRING, REQUIRED, "As in t7." }, \
          { "timeout_ms", PARAMETER_INTEGER, OPTIONAL, "Wait this long for its end." } }, \
        task_output_tool }, \
    { "wait_commands_or_subagents", "other", "Wait for tasks", "", \
        "Wait for background tasks and get their output.", \
        { { "task_ids", PARAMETER_ARRAY, REQUIRED, "Up to 20.", \
              .items = "{\"type\":\"string\"}" }, \
          { "mode", PARAMETER_STRING, OPTIONAL, "Default: all.", WORDS("wait_any", "wait_all") }, \
          { "timeout_ms", PARAMETER_INTEGER, OPTIONAL, "Default: 30000." } }, \
        task_wait_tool }, \
    { "kill_command_or_subagent", "other", "Stop", "task_id", "Stop a background task.", \
        { { "task_id", PARAMETER_STRING, REQUIRED, "As in t7." } }, task_kill_tool }, \
    { "scheduler_create", "other", "Schedule:", "prompt", \
        "Be sent a prompt at intervals, for up to 7 days.", \
        { { "interval", PARAMETER_STRING, REQUIRED, "60s or more: 5m, 2h, 1d." }, \
          { "prompt", PARAMETER_STRING, REQUIRED, "What to do." }, \
          { "fire_immediately", PARAMETER_BOOLEAN, OPTIONAL, "Also now." }, \
          { "recurring", PARAMETER_BOOLEAN, OPTIONAL, "false: once." }, \
          { "durable", PARAMETER_BOOLEAN, OPTIONAL, "In later sessions too." } }, \
        schedule_create_tool }, \
    { "scheduler_list", "other", "List schedules", "", "List schedules.", \
        .run = schedule_list_tool }, \
    { "scheduler_delete", "other", "Cancel schedule", "id", "Cancel a schedule.", \
        { { "id", PARAMETER_STRING, REQUIRED, "As in s1." } }, schedule_delete_tool }
/* clang-format on */
