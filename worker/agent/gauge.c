#include "worker/agent/gauge.h"

#include "worker/agent/conversation.h"
#include "worker/agent/prompt.h"
#include "worker/agent/wire/wire.h"

#define FRAMING_TOKENS 20
#define IMAGE_TOKENS 1600

int64_t gauge_tokens(size_t bytes) {
    return (int64_t)(bytes * 2 / 7);
}

size_t gauge_bytes(int64_t tokens) {
    return tokens > 0 ? (size_t)tokens * 7 / 2 : 0;
}

int64_t gauge_item(const cJSON *item) {
    int64_t tokens = 0;
    JSON_EACH (part, item_parts(item))
        tokens += item_is(part, "image") ? IMAGE_TOKENS
                                         : FRAMING_TOKENS +
                gauge_tokens(
                    strlen(json_text(part, "text")) + strlen(json_text(part, "arguments")));
    return tokens;
}

int64_t gauge_fixed(void) {
    AUTO_BUF struct buf text = { 0 };
    prompt_system(&text);
    prompt_preamble(&text);
    wire_tools(&text, "{", "parameters", "}");
    return gauge_tokens(text.len);
}

int64_t gauge_used(void) {
    /* Kept, since with a server that reports no usage every item counts at every call. */
    static struct tally {
        unsigned revision;
        size_t items;
        int64_t counted, since;
    } tally;
    if (tally.revision != conversation.revision)
        tally = (struct tally){ conversation.revision };
    for (; tally.items < conversation.len; tally.items++) {
        const cJSON *item = conversation.item[tally.items];
        int64_t counted = json_int(item, "context", 0);
        tally.counted = counted > 0 ? counted : tally.counted;
        tally.since = counted > 0 ? 0 : tally.since + gauge_item(item);
    }
    return tally.since + (tally.counted > 0 ? tally.counted : gauge_fixed());
}
