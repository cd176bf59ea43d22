#include "supervisor/includes.h"

#define PATIENCE_MS 60000

enum { BUILDING = CHAN_FIRST_STATE, RUNNING = 2, STOPPING = 4, GONE = 8 };

struct query {
    struct strv *facts;
    cell_file_found *found;
    bool over;
    char *cause;
};

struct cell_list cells = LIST_HEAD_INITIALIZER(cells);
bool cell_expects_command;
static int shared_tmp = -1;
static char *refusal;     /* why this host cannot have the full tier */
static bool tier_settled; /* a cell has run, so the tier stays */

static bool on_ready(void *context, struct msg *msg) {
    struct cell *cell = context;
    strv_add_all(&cell->facts, strv_items(msg_list(msg)));
    if ((cell->flags & CELL_SHARES_TMP) && cell->sandbox.enabled) {
        cleanup_fd(&shared_tmp);
        shared_tmp = msg_fd(msg);
    }
    chan_set_state(cell->child.chan, RUNNING);
    return true;
}

/* A host that has given the full tier once does not get to take it back. */
static bool on_refused(void *context, struct msg *msg) {
    struct cell *cell = context;
    const char *step = msg_text(msg);
    fail(&cell->cause, "cannot set up the sandbox: %s", step);
    if (!tier_settled && refusal == NULL)
        refusal = xstrdup(step);
    chan_set_state(cell->child.chan, GONE);
    return true;
}

bool cell_on_notice(void *context, struct msg *msg) {
    const char *text = msg_text(msg);
    AUDIT("guard", "detail", text);
    ui_notice(NOTICE_WARNING, "%s", text);
    return true;
}

static void on_reviewed(void *context, const char *choice, const char *reason) {
    AUDIT("approval", "subject", "git hooks", "choice", choice);
    chan_send(((struct cell *)context)->child.chan, SUP_REVIEWED, NUM(streq(choice, "yes")));
}

static bool on_proposal(void *cell, struct msg *msg) {
    ui_ask("hooks", "Install these git hooks? Git will also run them outside the sandbox.",
        msg_bytes(msg), WORDS("yes", "Install them"), on_reviewed, cell);
    return ui_can_ask();
}

static bool on_stopped(void *context, struct msg *msg) {
    struct cell *cell = context;
    /* A server starts again by itself, and its command line may hold a secret. */
    if (cell->why_stopped && !(cell->flags & CELL_SERVES))
        STRV_EACH (command, msg_list(msg))
            ui_notice(NOTICE_WARNING, "stopped, %s: %s", cell->why_stopped, command);
    chan_set_state(cell->child.chan, GONE);
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct cell *cell = context;
    if (cell->cause == NULL)
        xreplace(&cell->cause, cause ? cause : "kigi-worker ended unexpectedly");
    if (chan_state(cell->child.chan) == RUNNING)
        ui_notice(NOTICE_WARNING, "the sandbox ended, with all that ran in it: %s", cell->cause);
    chan_set_state(cell->child.chan, GONE);
}

static const struct route routes[] = {
    { CELL_READY, BUILDING, on_ready },
    { CELL_REFUSED, BUILDING, on_refused },
    { CELL_LISTENER, RUNNING | STOPPING, network_on_listener },
    { CELL_VISITOR, RUNNING | STOPPING, network_on_visitor },
    { CELL_NOTICE, ANY_STATE, cell_on_notice },
    { CELL_PROPOSAL, RUNNING | STOPPING, on_proposal },
    { CELL_STOPPED, STOPPING, on_stopped },
    { 0 },
};
static const struct peer cell_peer = { "kigi-worker", routes, on_ended };

static void wait_while(struct cell *cell, unsigned state) {
    while (chan_state(cell->child.chan) == state && chan_wait(cell->child.chan, PATIENCE_MS))
        continue;
}

void cell_forward(struct cell *cell, const struct strv *hosts) {
    if (hosts->len > 0)
        chan_send(cell->child.chan, SUP_LISTEN, LIST(hosts));
}

static bool admit_tier(struct cell *cell) {
    const char *limits = cell_fact(cell, "limits"), *least = launch_flag("min-tier");
    if (tier_settled || refusal == NULL)
        return true;
    least = least ? least : config_get("sandbox.min_tier");
    if (streq(config_required("sandbox.min_tier"), "full") || streq(least, "full"))
        return fail(&cell->cause, "min_tier is \"full\". %s", limits);
    if (launch_flag("ssh-agent") || streq(config_get("sandbox.ssh_agent"), "true"))
        return fail(&cell->cause, "--ssh-agent and ssh_agent need the full tier. %s", limits);
    AUTO_STRV struct strv stored = { 0 };
    AUTO_FREE char *path = store_project_path(NULL);
    store_read(path, &stored);
    if (least || strv_has(&stored, home_device_id()))
        return true;
    /* With another cell alive, this is a running session, which cannot wait for an answer. */
    if (LIST_NEXT(cell, link) || !ui_confirm("tier", "Use a weaker sandbox?", limits, "Accept"))
        return fail(&cell->cause,
            "%s To accept that, run `kigi doctor` in a terminal or pass --min-tier "
            "landlock",
            limits);
    store_amend(NULL, NULL, WORDS("landlock_tier", home_device_id()));
    AUDIT("tier", "accepted", "landlock");
    return true;
}

static void bring_online(struct cell *cell) {
    if (!cell->sandbox.enabled || (cell->flags & (CELL_OFFLINE | CELL_ONLINE)))
        return;
    cell->flags |= CELL_ONLINE;
    chan_send(cell->child.chan, SUP_PREPARE_NETWORK, LIST(aide_describe()));
}

struct cell *cell_new(
    const struct sandbox *sandbox, unsigned flags, const struct strv *hosts, char **cause) {
    AUTO_STRV struct strv policy = { 0 }, variables = { 0 };
    struct cell *cell = xcalloc(1, sizeof(*cell));
    LIST_INSERT_HEAD(&cells, cell, link);
    cell->flags = flags;
    sandbox_copy(&cell->sandbox, sandbox);
    if (hosts)
        strv_add_all(&cell->hosts, strv_items(hosts));
    sandbox_to_pairs(sandbox, &policy);
    environment_for_tools(sandbox->enabled, &variables);

    bool refused_before = refusal != NULL;
    cell->child = child_start(&cell_peer, cell, false);
    if (sandbox->enabled && refusal)
        chan_send(cell->child.chan, SUP_DESCEND, TEXT(refusal));
    if (cell_expects_command)
        bring_online(cell);
    chan_send(cell->child.chan, SUP_CELL, LIST(&policy), LIST(&variables),
        FD((flags & CELL_SHARES_TMP) && sandbox->enabled ? shared_tmp : -1));
    wait_while(cell, BUILDING);
    if (refusal && !refused_before) {
        cell_free(cell, NULL);
        return cell_new(sandbox, flags, hosts, cause);
    }
    if (!cell_is_alive(cell) || (sandbox->enabled && !(tier_settled = admit_tier(cell)))) {
        fail(cause, "%s", cell->cause ? cell->cause : "kigi-worker does not answer");
        cell_free(cell, NULL);
        return NULL;
    }
    cell_forward(cell, &sandbox->hosts);
    cell_forward(cell, &cell->hosts);
    return cell;
}

void cell_free(struct cell *cell, const char *why) {
    if (cell == NULL)
        return;
    LIST_REMOVE(cell, link);
    cell->why_stopped = why;
    if (cell_is_alive(cell)) {
        chan_set_state(cell->child.chan, STOPPING);
        chan_send(cell->child.chan, SUP_STOP);
        wait_while(cell, STOPPING);
    }
    network_drop_listeners(cell);
    ui_withdraw(cell);
    if (cell->flags & CELL_ABANDONED)
        chan_free(cell->child.chan);
    else
        child_stop(&cell->child, true);
    sandbox_free(&cell->sandbox);
    strv_free(&cell->hosts);
    strv_free(&cell->facts);
    free(cell->principal);
    free(cell->policy);
    free(cell->cause);
    free(cell);
}

void cell_free_all(void) {
    while (!LIST_EMPTY(&cells))
        cell_free(LIST_FIRST(&cells), NULL);
}

bool cell_is_alive(const struct cell *cell) {
    return cell && chan_state(cell->child.chan) == RUNNING;
}

bool cell_matches(const struct cell *cell, const struct sandbox *sandbox) {
    return cell_is_alive(cell) && sandbox_covers(&cell->sandbox, sandbox) &&
        sandbox_covers(sandbox, &cell->sandbox);
}

const char *cell_fact(const struct cell *cell, const char *name) {
    return pairs_text(&cell->facts, name);
}

void cell_scan(struct cell *cell) {
    chan_send(cell ? cell->child.chan : NULL, SUP_SCAN);
}

void cell_scan_all(unsigned flag) {
    struct cell *cell = NULL;
    LIST_FOREACH (cell, &cells, link)
        if (cell->flags & flag)
            cell_scan(cell);
}

struct chan *cell_job(struct cell *cell, const char *name, const struct strv *arguments,
    const struct strv *options, const struct peer *peer, void *context) {
    const struct strv none = { 0 };
    AUTO_STRV struct strv all = { 0 };
    strv_add_all(&all, strv_items(options ? options : &none));
    for (const char *const *compat = WORDS("claude.rules", "claude.agents", "claude.skills",
             "claude.plugins", "claude.hooks", "claude.mcps", "cursor.rules", "cursor.hooks",
             "cursor.skills", "cursor.mcps");
         *compat; compat++)
        pairs_add(&all, "compat", config_compat(*compat) ? *compat : NULL);
    library_add_options(&all);
    /* Not for kigi's own jobs, so that a session starts without that cost. */
    if (word_index(WORDS("project", "rules", "skills", "library", "plugins", "plugin_needs",
                       "scripts", "changes", "explain"),
            name) < 0)
        bring_online(cell);

    struct chan *job = child_spawn_job(cell->child.chan, name, peer, context);
    chan_send(job, SUP_JOB, LIST(arguments ? arguments : &none), LIST(&all));
    return job;
}

static bool on_finding(void *context, struct msg *msg) {
    struct query *query = context;
    const char *name = msg_text(msg);
    if (msg->type == JOB_FACT && query->facts)
        pairs_set(query->facts, name, msg_text(msg));
    else if (msg->type == JOB_FILE && query->found)
        query->found(name, msg_bytes(msg));
    else
        return false;
    return true;
}

static bool on_answer(void *context, struct msg *msg) {
    struct query *query = context;
    if (msg_num(msg) != 0)
        xreplace(&query->cause, msg_bytes(msg).data);
    query->over = true;
    return true;
}

static void on_query_ended(void *context, const char *cause) {
    struct query *query = context;
    if (!query->over)
        xreplace(&query->cause, cause);
}

static const struct route query_routes[] = {
    { JOB_FACT, ANY_STATE, on_finding },
    { JOB_FILE, ANY_STATE, on_finding },
    { JOB_NOTICE, ANY_STATE, cell_on_notice },
    { JOB_RESULT, ANY_STATE, on_answer },
    { 0 },
};
static const struct peer query_peer = { "a job", query_routes, on_query_ended };

bool cell_query(struct cell *cell, const char *name, const struct strv *arguments,
    struct strv *facts, cell_file_found *found, char **cause) {
    struct query query = { .facts = facts, .found = found };
    struct chan *job = cell_job(cell, name, arguments, NULL, &query_peer, &query);
    while (!query.over && chan_wait(job, PATIENCE_MS))
        continue;
    chan_free(job);
    *cause = query.cause;
    if (!query.over && query.cause == NULL)
        return fail(cause, "the sandbox did not finish the job \"%s\"", name);
    return query.cause == NULL;
}
