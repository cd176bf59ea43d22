#include "ui/tui/offered.h"

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"

static cJSON *commands;

void offered_on_update(const cJSON *update) {
    cJSON_Delete(commands);
    commands = cJSON_Duplicate(json_get(update, "availableCommands"), true);
    complete_renew_commands();
}

void offered_refresh(void) {
    if (commands)
        link_request(WORDS("agent", "skills"), NO_BYTES, NULL, NULL);
}

static const char *qualified(const cJSON *command) {
    return json_text(json_get(command, "_meta"), "qualified");
}

bool offered_has(const char *name) {
    JSON_EACH (command, commands)
        if (*name &&
            (strcasecmp(json_text(command, "name"), name) == 0 ||
                strcasecmp(qualified(command), name) == 0))
            return true;
    return commands == NULL && !app.setting_up && *name;
}

void offered_list(struct menu *menu, bool (*is_builtin)(const char *name)) {
    JSON_EACH (command, commands) {
        const char *name = json_text(command, "name"),
                   *hint = json_text(json_get(command, "input"), "hint");
        const char *source = json_text(json_get(command, "_meta"), "source");
        name = is_builtin(name) ? qualified(command) : name;
        bool bare = *hint && !strchr("[<", *hint);
        AUTO_FREE char *label = xasprintf("/%s%s%s%.30s%s", name, *hint ? " " : "", bare ? "[" : "",
                           hint, bare ? "]" : ""),
                       *detail = xasprintf("%s%s%s", source, *source ? " · " : "",
                           json_text(command, "description")),
                       *terms = xasprintf("/%s", name);
        if (*name)
            menu_add(menu, label, detail, name, terms);
    }
}
