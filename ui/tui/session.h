/* This session's title, the directory's other sessions, and leaving for one of them. */
#pragma once

#include "lib/strv.h"
#include "ui/tui/text/menu.h"

struct session {
    char *id, *title;
    int64_t time;
};

/* Asks for the title. */
void session_load(void);
/* Asks for the other sessions of this directory. */
void session_list(void);
/* "" until there is one. */
const char *session_title(void);
/* The first prompt is the title, unless the person gives another. */
void session_note_prompt(const char *text);
void session_note_command(const char *command);
/* The others, latest first, or NULL past the last. */
const struct session *session_recent(size_t index);
/* As in "5m ago". The caller frees it. */
char *session_age(const struct session *session);
/* Whether kigi is ending only to start again. */
bool session_is_switching(void);
/* Ends this kigi in favour of another: new with a model, resume or fork with a session, or demo. */
void session_restart(const char *how, const char *subject, const char *prompt);

/* A session that a listing or a search has found. */
void session_on_found(const struct strv *row);

/* Commands. */
void session_new(const char *flag);
void session_resume(const char *id);
void session_rename(const char *name);
void session_fork(const char *directive);
void session_quit(const char *unused);
