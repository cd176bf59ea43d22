/* The model in use. */
#pragma once

#include "lib/strv.h"
#include "worker/agent/dialect.h"

struct model {
    struct strv settings; /* the pairs of SUP_MODEL */
    char *id;             /* NULL until one is picked */
    char *source;         /* protocol and origin: who may be sent its opaque parts */
    const struct wire *wire;
    const struct dialect *dialect;
    unsigned quirks;       /* the dialect's, and those learnt from refusals */
    int effort;            /* -1 leaves it to the server */
    int64_t listed_window; /* from the provider's list, or 0 */
    unsigned revision;     /* rises with each change */
};

extern struct model model;

/* Takes up the supervisor's latest choice. Returns false if there is no usable one. */
bool model_refresh(char **cause);
/* Uses another model, as SUP_MODEL describes one, until it is given back. */
void model_borrow(const struct strv *settings, int uplink);
void model_give_back(void);
const char *model_origin(void);
/* What fixes a missing or refused credential. Valid until the next call. */
const char *model_auth_hint(void);
int64_t model_window(void);
/* The dialect's word for the effort, or NULL if none is to be sent. */
const char *model_effort(void);
