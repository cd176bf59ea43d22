#include "worker/agent/skill.h"

#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/command.h"
#include "worker/agent/conversation.h"
#include "worker/agent/model.h"
#include "worker/agent/reminder.h"
#include "worker/agent/template.h"
#include "worker/agent/toolbox.h"

#define FRESH_MS 500
#define PATIENCE_MS 10000
/* Bytes of the list in every request. Descriptions shrink to fit, and then names are left out. */
#define LIST_LIMIT 16384
#define SUGGESTION_LIMIT 20
#define WHEN " Use when: "
#define BLANKS " \t\r\n"

/* Each skill is pairs, as worker/tools/library/definition.h has them. */
struct skills {
    struct strv *item;
    size_t len;
};

static struct skills known, arriving;
static bool awaited = true;
static bool outdated; /* the awaited reading began before the latest reason for one */
static int64_t read_at;
static char *listed; /* as the model was last told */
/* For the rest of the turn. */
static int effort = -1;
static char *model_id;

#define SKILLS_EACH(skill) \
    for (const struct strv *skill = known.item; skill && skill < known.item + known.len; skill++)

static void clear(struct skills *skills) {
    while (skills->len > 0)
        strv_free(&skills->item[--skills->len]);
    free(skills->item);
    skills->item = NULL;
}

/* Strings in a row. An empty one, where a name is due, ends a skill. */
static void add_arrivals(struct bytes words) {
    struct strv skill = { 0 };
    for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1) {
        if (words.data[at] || skill.len % 2) {
            strv_add(&skill, words.data + at);
            continue;
        }
        arriving.item = xreallocarray(arriving.item, arriving.len + 1, sizeof(skill));
        arriving.item[arriving.len++] = skill;
        skill = (struct strv){ 0 };
    }
    strv_free(&skill);
}

bool skill_on_reply(void *context, struct msg *msg) {
    static int64_t latest;
    int64_t reading = msg_num(msg), state = msg_num(msg);
    struct bytes data = msg->field[4].bytes;
    /* One that an agent before this one asked for may still be under way. */
    if (reading > latest)
        return true;
    if (reading < latest)
        clear(&arriving);
    latest = reading;
    if (state == SERVICE_PART) {
        add_arrivals(data);
        return true;
    }
    if (state == SERVICE_DONE) {
        struct skills old = known;
        known = arriving;
        arriving = old;
    } else if (read_at == 0) {
        agent_warn("cannot read the skills: %s", data.data);
    }
    clear(&arriving);
    awaited = false;
    read_at = monotonic_ms();
    command_announce();
    skill_reload(outdated);
    return true;
}

void skill_reload(bool forced) {
    outdated |= awaited && forced;
    if (awaited || (!forced && monotonic_ms() - read_at < FRESH_MS))
        return;
    chan_send(agent.supervisor, AGENT_WANTS_SKILLS);
    awaited = true;
    outdated = false;
}

void skill_begin_turn(bool is_command) {
    static bool later;
    int64_t until = monotonic_ms() + PATIENCE_MS;
    skill_reload(later && is_command);
    while (awaited && (is_command || !later) && !agent.cancelled && monotonic_ms() < until)
        agent_wait(MAX(0, until - monotonic_ms()));
    later = true;
}

static bool is_for(const struct strv *skill, const char *whom) {
    return streq(pairs_get(skill, whom), "true");
}

static const struct strv *find(const char *name, const char *whom) {
    SKILLS_EACH (skill)
        if (is_for(skill, whom) &&
            (strcasecmp(pairs_text(skill, "name"), name) == 0 ||
                strcasecmp(pairs_text(skill, "qualified"), name) == 0))
            return skill;
    return NULL;
}

/* Appends its line, with at most limit bytes about it. */
static void describe(struct buf *out, const struct strv *skill, size_t limit) {
    const char *when = pairs_text(skill, "when-to-use");
    AUTO_FREE char *about =
        xasprintf("%s%s%s", pairs_text(skill, "description"), *when ? WHEN : "", when);
    size_t len = MIN(strlen(about), limit);
    while (len > 0 && (about[len] & 0xc0) == 0x80)
        len--;
    for (char *newline = about; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    buf_printf(out, "- %s%s%.*s%s\n", pairs_text(skill, "name"), len ? ": " : "", (int)len, about,
        len && about[len] ? "…" : "");
}

/* The longest description with which the list fits, found without making it. */
static size_t choose_limit(void) {
    AUTO_FREE size_t *lengths = xcalloc(known.len + 1, sizeof(*lengths));
    size_t count = 0, names = 0, limit = 1536;
    SKILLS_EACH (skill) {
        if (!is_for(skill, "modelInvocable"))
            continue;
        size_t when = strlen(pairs_text(skill, "when-to-use"));
        names += strlen(pairs_text(skill, "name")) + strlen("- : …\n");
        lengths[count++] =
            strlen(pairs_text(skill, "description")) + (when ? when + strlen(WHEN) : 0);
    }
    for (; limit > 0; limit = limit > 32 ? limit * 3 / 4 : 0) {
        size_t total = names;
        for (size_t i = 0; i < count; i++)
            total += MIN(lengths[i], limit);
        if (total <= LIST_LIMIT)
            break;
    }
    return limit;
}

static char *make_list(void) {
    struct buf list = { 0 };
    size_t left_out = 0, limit = choose_limit();
    SKILLS_EACH (skill) {
        if (is_for(skill, "modelInvocable") && list.len < LIST_LIMIT)
            describe(&list, skill, limit);
        else
            left_out += is_for(skill, "modelInvocable");
    }
    if (left_out > 0)
        buf_printf(&list, "There are %zu more: give the tool a word to search for.\n", left_out);
    return buf_take(&list);
}

static void set_effort(int level) {
    if (model.dialect == NULL || model.dialect->effort_field == EFFORT_UNSUPPORTED ||
        model.effort == level)
        return;
    model.effort = level;
    model.revision++;
}

static void set_model(const char *id) {
    model.revision += !streq(model.id, id);
    xreplace(&model.id, id);
}

/*
 * The id that a skill's model has at the session's own endpoint, or NULL. One that was written for
 * another provider would fail there. A project may not choose what the person pays for.
 */
static const char *model_of(const struct strv *skill) {
    const char *name = pairs_text(skill, "model"), *own = pairs_text(&model.settings, "model"),
               *account = pairs_text(&model.settings, "account");
    if (!is_for(skill, "own") || !*own)
        return NULL;
    if (*account && has_prefix(name, account) && name[strlen(account)] == '/')
        return name + strlen(account) + 1;
    size_t family = strcspn(own, "-");
    return strncmp(name, own, family) == 0 && name[family] == '-' ? name : NULL;
}

void skill_prepare_request(void) {
    static int64_t listed_at;
    AUTO_FREE char *cause = NULL;
    if (effort >= 0 && model_refresh(&cause))
        set_effort(effort);
    if (model_id && model_refresh(&cause))
        set_model(model_id);
    if (listed && listed_at == read_at)
        return;
    AUTO_FREE char *list = make_list();
    listed_at = read_at;
    /* The system prompt changes, and the provider's cache is lost, only if a skill did. */
    conversation.revision += listed && !streq(listed, list);
    xreplace(&listed, list);
}

void skill_end_turn(void) {
    if (effort >= 0)
        set_effort(dialect_effort(pairs_text(&model.settings, "effort")));
    if (model_id)
        set_model(pairs_get(&model.settings, "model"));
    effort = -1;
    xreplace(&model_id, NULL);
    /* The turn may have written one. */
    if (streq(pairs_get(&agent.setup, "interactive"), "true"))
        skill_reload(false);
}

bool skill_tool_is_of_use(void) {
    if (listed == NULL && !awaited)
        listed = make_list();
    return !is_empty(listed);
}

void skill_list(struct buf *out) {
    if (toolbox_find("skill"))
        buf_printf(out,
            "\n# Skills\nWhen one of these fits the task, load it first with the skill tool.\n%s",
            listed);
}

void skill_add_commands(cJSON *commands) {
    SKILLS_EACH (skill) {
        const char *name = pairs_text(skill, "name"), *qualified = pairs_text(skill, "qualified");
        const char *brief = pairs_get(skill, "metadata.short-description");
        if (!is_for(skill, "userInvocable"))
            continue;
        cJSON *command = command_add(commands, command_is_builtin(name) ? qualified : name,
            brief ? brief : pairs_text(skill, "description"), pairs_text(skill, "argument-hint"));
        cJSON *meta = cJSON_AddObjectToObject(command, "_meta");
        cJSON_AddStringToObject(meta, "qualified", qualified);
        cJSON_AddStringToObject(meta, "source", pairs_text(skill, "source"));
    }
}

static char *load(const struct strv *skill, const char *arguments) {
    AUTO_STRV struct strv variables = { 0 };
    const char *path = pairs_text(skill, "path"), *root = pairs_text(skill, "plugin-root");
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *directory = xstrndup(path, slash ? (size_t)(slash - path) : 0);
    struct buf text = { 0 };
    pairs_add(&variables, "SKILL_DIR", directory);
    pairs_add(&variables, "PLUGIN_ROOT", *root ? root : NULL);
    pairs_add(&variables, "SESSION_ID", pairs_get(&agent.setup, "session"));
    buf_printf(
        &text, "<skill name=\"%s\" directory=\"%s\">\n", pairs_text(skill, "name"), directory);
    const char *body =
        *pairs_text(skill, "body") ? pairs_text(skill, "body") : pairs_text(skill, "description");
    bool used = template_fill(&text, body, arguments, &variables);
    buf_puts(&text, has_suffix(text.data, "\n") ? "</skill>" : "\n</skill>");
    if (*arguments && !used)
        buf_printf(&text, "\nArguments: %s", arguments);
    if (strstr(body, "!`"))
        buf_puts(&text, "\nEach !`command` stands for its output, and has not been run: run it.");
    if (dialect_effort(pairs_text(skill, "effort")) >= 0)
        effort = dialect_effort(pairs_text(skill, "effort"));
    AUTO_FREE char *cause = NULL;
    if (model_refresh(&cause) && model_of(skill))
        xreplace(&model_id, model_of(skill));
    return buf_take(&text);
}

void skill_take_command(const char *text) {
    if (*text++ != '/')
        return;
    AUTO_FREE char *name = xstrndup(text, strcspn(text, BLANKS));
    const char *arguments = text + strlen(name);
    const struct strv *skill = find(name, "userInvocable");
    if (skill == NULL)
        return;
    AUTO_FREE char *instructions = load(skill, arguments + strspn(arguments, BLANKS));
    AUTO_FREE char *order = xasprintf("The user ran this skill. Follow it now.\n%s", instructions);
    reminder_add(order);
}

bool skill_tool(const cJSON *arguments, char **text) {
    const char *name = json_text(arguments, "name");
    const struct strv *wanted = find(name += *name == '/', "modelInvocable");
    if (wanted) {
        *text = load(wanted, json_text(arguments, "arguments"));
        return true;
    }
    AUTO_BUF struct buf near = { 0 };
    size_t count = 0;
    SKILLS_EACH (skill)
        if (is_for(skill, "modelInvocable") &&
            (strcasestr(pairs_text(skill, "name"), name) ||
                strcasestr(pairs_text(skill, "description"), name)) &&
            count++ < SUGGESTION_LIMIT)
            describe(&near, skill, 400);
    return fail(text, "There is no skill \"%s\" for you to load.%s%s", name,
        count ? " These mention it:\n" : "", buf_text(&near));
}
