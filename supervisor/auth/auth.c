#include "supervisor/includes.h"

enum { GRACE_MS = 5000, EARLY_SECS = 300, CLAIM_RETRY_USECS = 20000 };

struct auth {
    struct strv model;
    struct strv entry; /* as last read from auth.json, or what could not be saved there */
    struct chan *uplink;
    struct event *retry;
    struct flow *flow;
    int claim;
    int64_t calm_until; /* a short-lived token is not renewed for every request */
    bool busy, refused, unsaved;
};

static bool may_run_command(const struct strv *model, const struct strv *entry) {
    bool unasked = !pairs_get(model, "needs_login") && !pairs_get(model, "fallback_key");
    return pairs_get(model, "has_command") &&
        (entry->len > 0 ? pairs_is(entry, "kind", "command") : unasked);
}

static struct strv *read_entry(const struct strv *model) {
    struct strv *entry = auth_file_read(pairs_text(model, "origin"));
    if (entry == NULL)
        ui_warn_once("%s", last_failure);
    return entry ? entry : temp_list();
}

bool auth_is_available(const struct strv *model) {
    const struct strv *entry = read_entry(model);
    return entry->len > 0 || may_run_command(model, entry) || pairs_get(model, "fallback_key");
}

static void send_key(struct auth *auth, const char *key, bool is_token, const char *why_none) {
    chan_send(auth->uplink, SUP_KEY, TEXT(key), NUM(is_token), TEXT(key ? NULL : why_none));
}

static int64_t seconds_left(const struct auth *auth) {
    int64_t now = time(NULL), expiry = pairs_num(&auth->entry, "expires_at", INT64_MAX);
    return expiry < 0 ? -1 : expiry - now;
}

/* Gives the best credential that there is without a renewal. */
static void answer(struct auth *auth) {
    const char *token = pairs_get(&auth->entry, "access_token"),
               *key = pairs_get(&auth->model, "fallback_key");
    const char *none = pairs_get(&auth->model, "needs_key") ? "there is no key or sign-in" : NULL;
    if (token && (auth->busy || seconds_left(auth) > 0))
        send_key(auth, token, !pairs_is(&auth->entry, "kind", "key"), NULL);
    else
        send_key(auth, key, false, token ? "the sign-in has expired" : none);
}

/* Returns whether the entry has changed. */
static bool reread(struct auth *auth) {
    const struct strv *entry = read_entry(&auth->model);
    if (auth->unsaved && entry->len == 0)
        return false;
    bool changed = !auth_file_same(entry, &auth->entry);
    strv_set(&auth->entry, entry);
    return changed;
}

static void end_renewal(struct auth *auth, const char *cause) {
    if (cause && (auth->refused || auth->entry.len == 0 || seconds_left(auth) <= 0))
        send_key(auth, NULL, false, cause);
    else
        answer(auth);
    auth->calm_until = time(NULL) + (auth->entry.len > 0 ? seconds_left(auth) / 2 : 0);
    flow_stop(&auth->flow);
    cleanup_fd(&auth->claim);
    auth->claim = -1;
    auth->busy = false;
}

static void on_renewed(void *context, const struct strv *entry, const char *cause) {
    struct auth *auth = context;
    const char *origin = pairs_text(&auth->model, "origin");
    if (entry && (auth->unsaved = !auth_file_write(origin, entry, &auth->entry)))
        ui_tell_once(last_failure);
    if (entry)
        strv_set(&auth->entry, entry);
    end_renewal(auth, cause);
}

/* A refresh token is spent only under the claim, and only if nobody has spent it meanwhile. */
static void try_renewal(evutil_socket_t fd, short what, void *context) {
    struct auth *auth = context;
    bool by_command = may_run_command(&auth->model, &auth->entry);
    auth->claim = auth_file_claim(pairs_text(&auth->model, "origin"));
    if (auth->claim < 0 && errno == EAGAIN)
        evtimer_add(auth->retry, &(struct timeval){ .tv_usec = CLAIM_RETRY_USECS });
    else if (auth->claim < 0 && !by_command)
        end_renewal(auth, "auth.lock in the kigi home cannot be locked");
    else if (reread(auth))
        end_renewal(auth, NULL);
    else
        auth->flow = flow_start(by_command ? "command" : "refresh", &auth->model,
            auth->entry.len > 0 ? &auth->entry : NULL, on_renewed, auth);
}

static bool is_due(const struct auth *auth) {
    const char *early = launch_variable("KIGI_AUTH_EARLY_INVALIDATION_SECS");
    return auth->refused || auth->entry.len == 0 || seconds_left(auth) <= 0 ||
        (seconds_left(auth) <= (early ? strtoll(early, NULL, 10) : EARLY_SECS) &&
            time(NULL) >= auth->calm_until);
}

bool auth_serve(struct auth *auth, struct chan *uplink, bool refused) {
    if (auth->busy)
        return false;
    auth->uplink = uplink;
    if (pairs_get(&auth->model, "has_key")) {
        send_key(auth, pairs_get(&auth->model, "key"), false, NULL);
        return true;
    }
    auth->refused = !reread(auth) && refused;
    auth->busy = is_due(auth) &&
        (may_run_command(&auth->model, &auth->entry) || pairs_get(&auth->entry, "refresh_token"));
    if (auth->busy)
        try_renewal(-1, 0, auth);
    else
        answer(auth);
    return true;
}

struct auth *auth_new(const struct strv *model) {
    struct auth *auth = xcalloc(1, sizeof(*auth));
    *auth = (struct auth){ .retry = evtimer_new(launch_loop(), try_renewal, auth), .claim = -1 };
    strv_set(&auth->model, model);
    return auth;
}

void auth_free(struct auth *auth) {
    if (auth == NULL)
        return;
    int64_t deadline = monotonic_ms() + (pairs_get(&auth->entry, "refresh_token") ? GRACE_MS : 0);
    while (auth->flow && monotonic_ms() < deadline)
        flow_advance(auth->flow);
    flow_stop(&auth->flow);
    cleanup_fd(&auth->claim);
    event_free(auth->retry);
    strv_free(&auth->model);
    strv_free(&auth->entry);
    free(auth);
}
