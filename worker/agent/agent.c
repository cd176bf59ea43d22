#include "worker/agent/agent.h"

#include <event2/event.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/agent/aside.h"
#include "worker/agent/call.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/mcp.h"
#include "worker/agent/memory.h"
#include "worker/agent/model.h"
#include "worker/agent/schedule.h"
#include "worker/agent/skill.h"
#include "worker/agent/task.h"
#include "worker/agent/web.h"

enum { STARTING = CHAN_FIRST_STATE, READY = 2 };

struct agent agent = { .next_uplink = -1 };
static struct event *timer;
static int hooks_running;

static void take_list(struct strv *list, struct msg *msg) {
    strv_free(list);
    strv_add_all(list, strv_items(msg_list(msg)));
}

static bool on_setup(void *context, struct msg *msg) {
    take_list(&agent.setup, msg);
    chan_set_state(agent.supervisor, READY);
    return true;
}

static bool on_replay(void *context, struct msg *msg) {
    /* A call that was rewound keeps its id, by which its task may still be known. */
    int64_t last_call = msg_num(msg);
    conversation.last_call = MAX(conversation.last_call, last_call);
    AUTO_CLOSE int fd = msg_fd(msg);
    size_t size = (size_t)lseek(fd, 0, SEEK_END), at = 0;
    if (size == 0)
        return true;
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
    if (text == MAP_FAILED)
        fatal("cannot read the conversation: %m");
    for (const char *end; (end = memchr(text + at, '\n', size - at)); at = (size_t)(end - text) + 1)
        if (!conversation_replay((struct bytes){ text + at, (size_t)(end - text) - at }))
            fatal("the session holds a record that is damaged or from a newer kigi; update "
                  "kigi or start a new session");
    munmap(text, size);
    return true;
}

static bool on_rules(void *context, struct msg *msg) {
    const char *path = msg_text(msg);
    AUTO_FREE char *text = conversation_clean(msg_bytes(msg));
    pairs_set(agent.in_turn ? &agent.deeper_rules : &agent.rules, path, text);
    return true;
}

static bool on_sandbox(void *context, struct msg *msg) {
    bool was_open = web_is_open();
    take_list(&agent.sandbox, msg);
    model.revision += was_open != web_is_open(); /* the tools have changed */
    return true;
}

static bool on_model(void *context, struct msg *msg) {
    take_list(&agent.next_model, msg);
    cleanup_fd(&agent.next_uplink);
    agent.next_uplink = msg_fd(msg);
    return true;
}

static bool on_prompt(void *context, struct msg *msg) {
    struct bytes prompt = msg_bytes(msg);
    if (agent.in_turn)
        return false;
    buf_add(&agent.prompt, prompt.data, prompt.len);
    agent.in_turn = true;
    call_begin_turn();
    agent.abandoned = agent.in_background;
    return true;
}

static bool on_cancel(void *context, struct msg *msg) {
    agent.cancelled = agent.in_turn;
    return true;
}

static bool on_list_models(void *context, struct msg *msg) {
    agent.wants_models = true;
    return true;
}

static bool on_hooks_done(void *context, struct msg *msg) {
    hooks_running -= hooks_running > 0;
    return true;
}

static bool on_reply(void *context, struct msg *msg) {
    return (msg->field[0].number < 0 ? skill_on_reply : memory_on_reply)(context, msg);
}

static void on_end(void *context, const char *cause) {
    _exit(cause != NULL);
}

static const struct route routes[] = {
    { SUP_AGENT_SETUP, STARTING, on_setup },
    { SUP_REPLAY, READY, on_replay },
    { SUP_RULES, READY, on_rules },
    { SUP_SANDBOX, READY, on_sandbox },
    { SUP_MODEL, READY, on_model },
    { SUP_PROMPT, READY, on_prompt },
    { SUP_CANCEL, READY, on_cancel },
    { SUP_RESULT, READY, call_on_result },
    { SUP_SETTLED, READY, call_on_settled },
    { SUP_NOTE, READY, call_on_note },
    { SUP_REQUEST, READY, aside_on_request },
    { SUP_TASK, READY, task_on_message },
    { SUP_SCHEDULES, READY, schedule_on_stored },
    { SUP_MCP_SERVER, READY, mcp_on_server },
    { SUP_HOOKS_DONE, READY, on_hooks_done },
    { SUP_MEMORY, READY, memory_on_settings },
    { SUP_REPLY, READY, on_reply },
    { SUP_FLUSH_MODEL, READY, memory_on_flush_model },
    { SUP_LIST_MODELS, READY, on_list_models },
    { 0 },
};
static const struct peer supervisor_peer = { "the supervisor", routes, on_end };

/* Its only purpose is to end the wait. */
static void on_timer(evutil_socket_t fd, short what, void *context) {
}

void agent_start(int supervisor) {
    agent.base = event_base_new();
    timer = agent.base ? evtimer_new(agent.base, on_timer, NULL) : NULL;
    if (timer == NULL)
        fatal("cannot start an event loop");
    agent.supervisor = chan_new(supervisor, &supervisor_peer, NULL, agent.base);
}

void agent_wait(int64_t timeout_ms) {
    display_flush();
    chan_flush(agent.supervisor);
    if (timeout_ms >= 0)
        evtimer_add(timer, (&(struct timeval){ timeout_ms / 1000, timeout_ms % 1000 * 1000 }));
    if (event_base_loop(agent.base, EVLOOP_ONCE) < 0)
        fatal("the event loop failed");
    evtimer_del(timer);
}

void agent_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    chan_send(agent.supervisor, AGENT_WARNING, TEXT(text));
}

void agent_run_compaction_hooks(bool after, const char *trigger, const char *focus) {
    chan_send(agent.supervisor, AGENT_COMPACTING, NUM(after), TEXT(trigger), TEXT(focus));
    for (hooks_running++; hooks_running > 0 && !agent.cancelled;)
        agent_wait(-1);
}
