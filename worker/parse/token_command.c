#include "worker/parse/token_command.h"

#include "worker/parse/person.h"
#include "worker/parse/shell/reader.h"

static void add_command(struct strv *out, const char *command) {
    struct shell_script script;
    if (command == NULL)
        return;
    shell_split(command, &script);
    pairs_add(out, "entry", "command");
    STRV_EACH (word, &script.operands) {
        bool in_home = has_prefix(word, "$HOME/") || has_prefix(word, "${HOME}/");
        AUTO_FREE char *name = in_home ? xasprintf("~%s", strchr(word, '/')) : xstrdup(word);
        pairs_add(out, "word", name);
    }
    shell_free(&script);
}

void token_command_gather(struct strv *out) {
    add_command(out, person_variable("BROWSER"));
    add_command(out, person_variable("KIGI_AUTH_PROVIDER_COMMAND"));
    CONFIG_EACH (setting)
        if (has_suffix(setting->name, ".auth_provider_command"))
            add_command(out, setting->value);
}
