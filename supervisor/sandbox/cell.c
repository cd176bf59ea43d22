#include "supervisor/includes.h"

#define PATIENCE_MS 60000
#define COMPATIBLE \
    "claude.rules claude.agents claude.skills claude.plugins claude.hooks claude.mcps " \
    "cursor.rules cursor.hooks cursor.skills cursor.mcps"
/* kigi's own jobs need no network, so a session starts without that cost. */
#define OFFLINE_JOBS "@(project|rules|skills|library|plugins|plugin_needs|scripts|changes|explain)"

enum { BUILDING = CHAN_FIRST_STATE, RUNNING = 2, STOPPING = 4, GONE = 8 };

struct query {
    struct strv *facts; /* NULL once it has failed */
    cell_file_found *found;
};

struct cell_list cells = LIST_HEAD_INITIALIZER(cells);
bool cell_expects_command;
static int shared_tmp = -1;
static char *refusal;     /* why this host cannot have the full tier */
static bool tier_settled; /* a cell has run, so the tier stays */

static void on_ready(void *context, struct msg *msg) {
    struct cell *cell = context;
    strv_set(&cell->facts, msg_list(msg));
    if ((cell->flags & CELL_SHARES_TMP) && cell->sandbox.enabled) {
        cleanup_fd(&shared_tmp);
        shared_tmp = msg_fd(msg);
    }
}

/* A host that has given the full tier once does not get to take it back. */
static void on_refused(void *context, struct msg *msg) {
    failure("cannot set up the sandbox: %s", MSG_TEXT(msg, 0));
    if (!tier_settled && refusal == NULL)
        refusal = xstrdup(msg_text(msg));
}

void cell_on_notice(void *context, struct msg *msg) {
    AUDIT("guard", "detail", MSG_TEXT(msg, 0));
    ui_tell(NOTICE_WARNING, msg_text(msg));
}

const struct route cell_notice_routes[2] = { { JOB_NOTICE, ANY_STATE, .take = cell_on_notice } };

static void on_reviewed(void *context, const char *choice, const char *reason) {
    AUDIT("approval", "subject", "git hooks", "choice", choice);
    chan_send(((struct cell *)context)->child.chan, SUP_REVIEWED, NUM(streq(choice, "yes")));
}

static bool on_proposal(void *cell, struct msg *msg) {
    ui_ask("hooks", "Install these git hooks? Git will also run them outside the sandbox.",
        msg_bytes(msg), WORDS("yes", "Install them"), on_reviewed, cell);
    return ui_can_ask();
}

static void on_stopped(void *context, struct msg *msg) {
    struct cell *cell = context;
    /* A server starts again by itself, and its command line may hold a secret. */
    STRV_EACH (command, cell->why_stopped && !(cell->flags & CELL_SERVES) ? msg_list(msg) : NULL)
        ui_warn("stopped, %s: %s", cell->why_stopped, command);
}

static void on_ended(void *context, const char *cause) {
    struct chan *chan = ((struct cell *)context)->child.chan;
    if (chan_state(chan) & (BUILDING | RUNNING))
        failure("%s", either(cause, "kigi-worker ended unexpectedly"));
    if (chan_state(chan) == RUNNING)
        ui_warn("the sandbox ended, with all that ran in it: %s", last_failure);
    chan_set_state(chan, GONE);
}

static const struct route routes[] = {
    { CELL_READY, BUILDING, .take = on_ready, .next = RUNNING },
    { CELL_REFUSED, BUILDING, .take = on_refused, .next = GONE },
    { CELL_LISTENER, RUNNING | STOPPING, .take = network_on_listener },
    { CELL_VISITOR, RUNNING | STOPPING, .take = network_on_visitor },
    { CELL_NOTICE, ANY_STATE, .take = cell_on_notice },
    { CELL_PROPOSAL, RUNNING | STOPPING, on_proposal },
    { CELL_STOPPED, STOPPING, .take = on_stopped, .next = GONE },
    { 0 },
};
static const struct peer cell_peer = { "kigi-worker", routes, on_ended };

void cell_forward(struct cell *cell, const struct strv *hosts) {
    chan_send(hosts->len > 0 ? cell->child.chan : NULL, SUP_LISTEN, LIST(hosts));
}

static bool admit_tier(struct cell *cell) {
    if (tier_settled || refusal == NULL)
        return true;
    const char *limits = pairs_text(&cell->facts, "limits");
    const char *least = either(launch_flag("min-tier"), config_get("sandbox.min_tier"));
    if (streq(config_required("sandbox.min_tier"), "full") || streq(least, "full"))
        return failure("min_tier is \"full\". %s", limits);
    if (aide_signs())
        return failure("--ssh-agent and ssh_agent need the full tier. %s", limits);
    if (least || strv_has(store_read(store_project_path(NULL)), home_device_id))
        return true;
    /* With another cell alive, this is a running session, which cannot wait for an answer. */
    if (LIST_NEXT(cell, link) || !ui_confirm("tier", "Use a weaker sandbox?", limits, "Accept"))
        return failure(
            "%s To accept that, run `kigi doctor` in a terminal or pass --min-tier landlock",
            limits);
    store_amend(NULL, NULL, PAIRS("landlock_tier", home_device_id));
    AUDIT("tier", "accepted", "landlock");
    return true;
}

static void bring_online(struct cell *cell) {
    if (!cell->sandbox.enabled || (cell->flags & (CELL_OFFLINE | CELL_ONLINE)))
        return;
    cell->flags |= CELL_ONLINE;
    chan_send(cell->child.chan, SUP_PREPARE_NETWORK, LIST(aide_describe()));
}

struct cell *cell_new(const struct sandbox *sandbox, unsigned flags, const struct strv *hosts) {
    struct cell *cell = xcalloc(1, sizeof(*cell));
    *cell = (struct cell){ .child = child_start(&cell_peer, cell), .flags = flags };
    LIST_INSERT_HEAD(&cells, cell, link);
    sandbox_copy(&cell->sandbox, sandbox);
    strv_set(&cell->hosts, hosts);

    bool refused_before = refusal != NULL;
    chan_send(sandbox->enabled && refusal ? cell->child.chan : NULL, SUP_DESCEND, TEXT(refusal));
    if (cell_expects_command)
        bring_online(cell);
    chan_send(cell->child.chan, SUP_CELL, LIST(pairs_of_sandbox(sandbox)),
        LIST(environment_for_tools(sandbox->enabled)),
        FD((flags & CELL_SHARES_TMP) && sandbox->enabled ? shared_tmp : -1));
    failure("kigi-worker does not answer"); /* unless it says more */
    child_wait(cell->child.chan, BUILDING, PATIENCE_MS);
    if (!cell_is_alive(cell) || (sandbox->enabled && !(tier_settled = admit_tier(cell)))) {
        cell_free(cell, NULL);
        return refusal && !refused_before ? cell_new(sandbox, flags, hosts) : NULL;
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
        child_wait(cell->child.chan, STOPPING, PATIENCE_MS);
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
    strv_free(&cell->owner);
    free(cell);
}

bool cell_is_alive(const struct cell *cell) {
    return cell && chan_state(cell->child.chan) == RUNNING;
}

bool cell_matches(const struct cell *cell, const struct sandbox *sandbox) {
    return cell_is_alive(cell) && sandbox_covers(&cell->sandbox, sandbox) &&
        sandbox_covers(sandbox, &cell->sandbox);
}

void cell_scan_all(unsigned flag) {
    LIST_EACH (cell, cell, &cells)
        if (cell->flags & flag)
            chan_send(cell->child.chan, SUP_SCAN);
}

struct chan *cell_job(struct cell *cell, struct job *job) {
    if (cell == NULL)
        return NULL;
    job->options = temp_copy(job->options);
    STRV_EACH (compat, temp_split(COMPATIBLE, " "))
        pairs_add(job->options, "compat", config_compat(compat) ? compat : NULL);
    strv_append(job->options, library_options());
    if (!matches(OFFLINE_JOBS, job->name))
        bring_online(cell);
    return job_spawn(job, cell->child.chan);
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

static void on_answer(void *query, struct msg *msg) {
    if (msg_num(msg) != 0)
        ((struct query *)query)->facts = failure("%s", msg_bytes(msg).data);
}

static const struct route query_routes[] = { { JOB_FACT, ANY_STATE, on_finding },
    { JOB_FILE, ANY_STATE, on_finding }, { JOB_NOTICE, ANY_STATE, .take = cell_on_notice },
    { JOB_RESULT, ANY_STATE, .take = on_answer, .next = GONE }, { 0 } };
static const struct peer query_peer = { "a job", query_routes, child_note_failure };

struct strv *cell_gather(struct cell *cell, const char *name, const struct strv *arguments,
    struct strv *facts, cell_file_found *found) {
    struct query query = { facts, found };
    struct chan *job = cell_job(cell, &(struct job){ name, arguments, NULL, &query_peer, &query });
    if (job)
        failure("the sandbox did not finish the job \"%s\"", name); /* unless it says more */
    bool finished = job && child_wait(job, CHAN_FIRST_STATE, PATIENCE_MS);
    chan_free(job);
    return finished ? query.facts : NULL;
}

struct strv *cell_require(const char *name, const struct strv *arguments) {
    struct strv *facts = cell_query(boundary_cell(false), name, arguments);
    require(facts);
    return facts;
}
