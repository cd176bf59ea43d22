#include "lib/shell.h"

const char *shell_starts_with(const char *command, const char *const *names) {
    for (; *names; names++)
        if (has_prefix(command, *names) && strchr(" ", command[strlen(*names)]))
            return *names;
    return NULL;
}

void shell_free(struct shell_script *script) {
    strv_free(&script->segments);
    strv_free(&script->families);
    strv_free(&script->commands);
    strv_free(&script->operands);
    strv_free(&script->written);
}
