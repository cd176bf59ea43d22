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
    int64_t tokens = 0;
    for (size_t i = conversation.len; i-- > 0;) {
        int64_t counted = json_int(conversation.item[i], "context", 0);
        if (counted > 0)
            return tokens + counted;
        tokens += gauge_item(conversation.item[i]);
    }
    return tokens + gauge_fixed();
}
