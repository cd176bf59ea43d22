/* The files that a language server has been shown or has spoken of, and their diagnostics. */
#pragma once

#include "lib/json.h"
#include "worker/tools/call.h"

struct document {
    struct document *next; /* the latest in use comes first */
    char *path;
    bool wanted;     /* the server should have it open */
    int64_t version; /* of the text that the server has, or 0 */
    struct buf text;
    bool judged;      /* the diagnostics are for that text */
    bool unversioned; /* though the server did not say so, and may have more to say */
    int64_t pull;     /* the request for them that is under way, or 0 */
    cJSON *diagnostics;
    struct strv told; /* those of them that the model has seen */
};

extern struct document *documents;

/* Makes it the latest in use, and reads it into text. Returns NULL, and why, if it cannot. */
struct document *document_use(
    const struct call *call, const char *path, struct buf *text, const char **fault);
/* Brings the server up to date with every wanted file, whoever changed it. */
void document_sync_all(const struct call *call, bool saves);
/* The server has ended. */
void document_forget_all(void);
/* Takes a file's diagnostics, for a version of it or with 0 for any. */
void document_judge(const char *path, int64_t version, const cJSON *diagnostics);
/* Appends errors, then warnings: all of one file, or with NULL those not yet told of any file. */
void document_report(const struct call *call, const struct document *only, struct buf *out);

/* { "textDocument": { "uri": ... } } */
cJSON *document_params(const char *path);
/* For the caller to free. The second gives NULL unless it names a local file. */
char *document_uri(const char *path);
char *document_path(const char *uri);
/* A line of the text, from 0, without its end; or nothing. */
struct bytes document_line(const struct buf *text, int64_t line);
/* Reads a text file that the model may see. Returns why not, or NULL. */
const char *document_read(const struct call *call, const char *path, struct buf *text);
