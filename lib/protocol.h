/* Every message between kigi's processes. A message is named for its sender. */
#pragma once

enum msg_type {
#define MESSAGE(name, fields) name,
#include "lib/protocol/all.def"
#undef MESSAGE
};

/* What to do with an AGENT_DISPLAY: a chunk is only shown, and the whole message only kept. */
enum { DISPLAY_SHOW = 1, DISPLAY_KEEP = 2 };

/* A cell's listeners, apart from those on a port that a client would use outside too. */
enum { LISTEN_PROXY = 0, LISTEN_NAMES = -1, LISTEN_SSH_AGENT = -2 };

/* What a cell holds in place of any host's credential. */
#define CREDENTIAL_PLACEHOLDER "kigi-placeholder-credential"

/* How many settings the files of one kigi-parse may hold. Of one file it sends at most one more. */
#define SETTING_LIMIT 5000

/* How many requests to one MCP server can be under way. */
#define MCP_UPLINKS 6

/* See SUP_SESSIONS. Each is a bit, because it is also the state of that channel. */
enum archive_verb { ARCHIVE_CHOOSE = 1, ARCHIVE_FACTS = 2, ARCHIVE_REPLAY = 4, ARCHIVE_STORY = 8 };

enum notice_level { NOTICE_INFO, NOTICE_WARNING, NOTICE_ERROR };

/* The status of a hook job. For an event that cannot be refused, a failure is only reported. */
enum hook_status { HOOK_PASSED, HOOK_FAILED, HOOK_ASKS };

enum service_state { SERVICE_PART, SERVICE_DONE, SERVICE_FAILED };

enum uplink_outcome {
    UPLINK_COMPLETE,
    UPLINK_UNREACHABLE, /* no name, route or listener */
    UPLINK_BROKEN,      /* cut short or idle for too long: worth another try */
    UPLINK_REFUSED,     /* a bad certificate, a redirect: final */
    UPLINK_NO_KEY,      /* the supervisor has no credential to give: final */
};
