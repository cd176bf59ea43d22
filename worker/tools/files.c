/* The files job: the workspace's file names, for the interface's picker. */
#include "worker/tools/process.h"

#define NAMES_LIMIT (32U << 20)
#define TIMEOUT_MS 10000

static bool on_names(void *context, int stream, const char *data, size_t len) {
    struct call *call = context;
    if (stream == STREAM_OUTPUT)
        buf_add(&call->text, data, len);
    return call->text.len < NAMES_LIMIT;
}

void files_run(struct call *call) {
    const char *const *usual = WORDS("rg", "--no-config", "--files", "--null");
    const char *const *all =
        WORDS("rg", "--no-config", "--files", "--null", "--hidden", "--no-ignore", "--glob=!.git");
    struct process rg = {
        .program = pairs_text(&call->options, "rg"),
        .argv = call_flag(call, "hidden") ? all : usual,
        .read_only = true,
        .errors_apart = true,
        .timeout_ms = TIMEOUT_MS,
        .read = on_names,
        .context = call,
    };
    if (*rg.program == '\0')
        call_fail(call, "ripgrep (rg) is not installed");
    process_run(call, &rg);
}
