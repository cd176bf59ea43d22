/* The difference job: words for the person what a project would gain and lose by their trust. */
#include "lib/json.h"
#include "worker/tools/call.h"
#include "worker/tools/diff.h"

#define VARIABLE_LIMIT 50

struct change {
    char sign;
    cJSON *item;
    char *name;
    struct strv detail;
};

static struct change change_read(const char *sign, const char *item) {
    struct change change = { *sign, json_parse(item, strlen(item), NULL) };
    AUTO_STRV struct strv key = { 0 };
    json_strings(change.item, "key", &key);
    json_strings(change.item, "detail", &change.detail);
    change.name = strv_join(&key, ".");
    return change;
}

/* Foreign text stays on its line, so that it cannot pass for another change. */
static void add_word(struct buf *out, const char *word) {
    if (strpbrk(word, "\n\r"))
        json_quote(out, word, strlen(word));
    else
        buf_puts(out, word);
}

static void add_heading(struct buf *out, const struct change *change) {
    buf_printf(out, "%c ", change->sign);
    add_word(out, json_text(change->item, "file"));
    buf_puts(out, ": ");
    add_word(out, change->name);
}

/* Deep in a long line, a server's ${TOKEN} is easily missed. */
static void add_variables(struct buf *out, const struct change *change) {
    AUTO_STRV struct strv names = { 0 };
    AUTO_FREE char *detail = strv_join(&change->detail, "\n"),
                   *text = xasprintf("%s\n%s", json_text(change->item, "value"), detail);
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        AUTO_FREE char *name = xstrndup(at + 2, strcspn(at + 2, "$:}\r\n"));
        if (!streq(name, "KIGI_WORKSPACE") && !streq(name, "KIGI_SESSION_ID") &&
            names.len < VARIABLE_LIMIT)
            strv_add_once(&names, name);
    }
    AUTO_FREE char *listed = strv_join(&names, ", ");
    if (names.len > 0)
        buf_printf(out, "+     It is given these variables of yours: %s%s\n", listed,
            names.len == VARIABLE_LIMIT ? ", and more" : "");
}

static void add_setting(struct buf *out, const struct change *change) {
    add_heading(out, change);
    buf_puts(out, " = ");
    json_print(out, json_get(change->item, "value"));
    PAIRS_EACH (field, value, &change->detail) {
        if (streq(field, "rank") || streq(field, "apart") || streq(field, "shown") ||
            (streq(field, "type") && streq(value, "command")) ||
            (streq(field, "event") && streq(value, change->name + strlen("hook."))))
            continue;
        buf_printf(out, " %s=", field);
        json_quote(out, value, strlen(value));
    }
    buf_putc(out, '\n');
    if (change->sign == '+' && has_prefix(change->name, "mcp_servers."))
        add_variables(out, change);
}

/* The first change with that sign to the same script, or NULL. */
static const struct change *find_version(
    const struct change *all, const struct change *script, char sign) {
    for (; all->sign; all++)
        if (all->sign == sign && streq(all->name, "script") &&
            streq(json_text(all->item, "file"), json_text(script->item, "file")))
            return all;
    return NULL;
}

static const char *script_text(const struct call *call, const struct change *script) {
    const char *text =
        script ? pairs_get(&call->arguments, json_text(script->item, "value")) : NULL;
    return text && !has_prefix(text, "\\x7fELF") ? text : NULL;
}

static void add_script(
    struct buf *out, const struct call *call, const struct change *now, const struct change *was) {
    const char *old_text = script_text(call, was), *new_text = script_text(call, now);
    AUTO_BUF struct buf old = { 0 }, new = { 0 }, diff = { 0 };
    add_heading(out, now);
    buf_printf(out, ", %s%s\n", was ? "edited" : "new",
        new_text ? "" : "; a program, or too long to show: examine it yourself");
    if (new_text == NULL)
        return;
    buf_puts(&old, old_text ? old_text : "");
    buf_puts(&new, new_text);
    diff_unified(&diff, "script", &old, &new);
    AUTO_STRV struct strv lines = { 0 };
    strv_split(&lines, buf_text(&diff), "\n");
    /* The first two lines only name the file. */
    for (size_t i = 2; i < lines.len; i++)
        if (old_text || lines.item[i][0] != '@')
            buf_printf(out, "%c     %s\n", lines.item[i][0] == '@' ? ' ' : lines.item[i][0],
                lines.item[i] + (lines.item[i][0] != '@'));
}

void difference_run(struct call *call) {
    AUTO_FREE struct change *all = xcalloc(call->arguments.len / 2 + 1, sizeof(*all));
    AUTO_BUF struct buf text = { 0 };
    size_t count = 0;
    for (const char *const *sign = WORDS("-", "+"); *sign; sign++)
        PAIRS_EACH (name, item, &call->arguments)
            if (streq(name, *sign))
                all[count++] = change_read(name, item);

    for (const struct change *change = all; change->sign; change++) {
        if (!streq(change->name, "script")) {
            add_setting(&text, change);
        } else if (change->sign == '+') {
            add_script(&text, call, change, find_version(all, change, '-'));
        } else if (!find_version(all, change, '+')) {
            add_heading(&text, change);
            buf_putc(&text, '\n');
        }
    }
    chan_send(call->chan, JOB_FACT, TEXT("text"), TEXT(buf_text(&text)));
    for (struct change *change = all; change->sign; change++) {
        cJSON_Delete(change->item);
        free(change->name);
        strv_free(&change->detail);
    }
}
