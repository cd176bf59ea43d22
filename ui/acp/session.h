/* A live session: its supervisor, and the client that it is open in. */
#pragma once

#include <bsd/sys/queue.h>

#include "lib/chan.h"
#include "ui/acp/rpc.h"

struct session;

/* Takes the outcome of a command, and answers the request. */
typedef void session_done(
    struct session *session, struct request *request, bool succeeded, const char *reply);

enum opened_by { OPENED_NEW, OPENED_LOAD, OPENED_RESUME };

struct session {
    TAILQ_ENTRY(session) link;
    char *id;
    struct chan *supervisor;
    struct strv status; /* empty until it takes prompts */
    STAILQ_HEAD(, order) orders;
    char *last_words;

    int64_t client; /* 0 after its connection was lost */
    enum opened_by opened_by;
    struct request opening, closing, deleting;
    char *narrower; /* the sandbox that a remote client asked for at the opening */
    bool quitting;

    /* update.c: lines of JSON. */
    bool streaming;
    bool retelling; /* the conversation comes again after a rewind, and the client has it */
    struct buf history, backlog;

    /* turn.c */
    struct request prompt;
    struct buf queued; /* its blocks, while an earlier turn runs */
    bool running, cancelled, wakes;
    char *stop, *error;
    enum { TRUST_SETTLED, TRUST_UNASKED, TRUST_BEING_ASKED } trust;

    /* command.c */
    bool command_asks; /* the prompt waits for the answer to a command's question */
    struct request errand;
    struct buf report;
    struct strv tasks; /* that run: pairs of id and subject */
    cJSON *commands;

    /* option.c */
    struct strv models; /* pairs of name and description */
    char *announced_mode, *announced_options;
    struct event *announcement;

    /* call.c, ask.c */
    TAILQ_HEAD(, call) calls;
    struct question *question;
};

/* Starts a supervisor with those flags. Its first status goes to open_on_ready(). */
struct session *session_start(const struct strv *flags);
struct session *session_find(const char *id);
/* The one whose question went to that client with that id. */
struct session *session_asking(int64_t client, int64_t id);
void session_command(struct session *session, const char *name, const char *const *words,
    struct request *request, session_done *done);
/* Has the supervisor quit. What is under way is answered as it ends. */
void session_close(struct session *session);
void session_close_all(void);
/* Closes the idle session that has been without a client for longest. Returns whether one was. */
bool session_evict(void);
/* Its sessions go on without that client. */
void session_orphan(int64_t client);
