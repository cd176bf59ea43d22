/* Copying with back-pressure. Chunk framing is rewritten, so that no peer reads it another way. */
#include "netproxy/proxy/flow.h"

#include <inttypes.h>
#include <sys/param.h>

#include "netproxy/proxy/http.h"
#include "netproxy/proxy/secret.h"

#define ROUNDS_PER_TURN 32
#define TLS_RECORD 16384
#define CHUNK_LINE_LIMIT 8192

/* A secret may straddle chunks, so a masked body is cut into chunks of its own. */
static void release_masked(struct flow *flow, bool last) {
    size_t open = secret_mask(&flow->held), len = flow->held.len - (last ? 0 : open);
    if (!len)
        return;
    if (flow->chunk != CHUNK_NONE)
        buf_printf(&flow->pending, "%zx\r\n", len);
    buf_add(&flow->pending, flow->held.data, len);
    if (flow->chunk != CHUNK_NONE)
        buf_puts(&flow->pending, "\r\n");
    buf_consume(&flow->held, len);
}

/* Queues the plain form of the framing line that was read. */
static bool take_chunk_line(struct flow *flow) {
    char *line = flow->line.data;
    if (!has_suffix(line, "\r\n") || strlen(line) != flow->line.len)
        return false;
    buf_truncate(&flow->line, flow->line.len - 2);
    if (flow->chunk == CHUNK_SIZE) {
        if (!http_chunk_size(line, &flow->remaining))
            return false;
        if (!flow->remaining)
            release_masked(flow, true);
        if (!flow->remaining || !flow->masks)
            buf_printf(&flow->pending, "%" PRIx64 "\r\n", flow->remaining);
        flow->chunk = flow->remaining ? CHUNK_END : CHUNK_TRAILER;
    } else if (!*line) {
        if (flow->chunk == CHUNK_TRAILER || !flow->masks)
            buf_puts(&flow->pending, "\r\n");
        flow->chunk = flow->chunk == CHUNK_END ? CHUNK_SIZE : CHUNK_NONE;
    } else if (flow->chunk == CHUNK_END) {
        return false;
    }
    /* Trailer fields are dropped: a recipient might merge them into the checked head. */
    buf_truncate(&flow->line, 0);
    return true;
}

static enum flow_result copy_some(struct flow *flow, struct stream *from, struct stream *to) {
    const char *data = NULL;
    if (to->full)
        return FLOW_WAIT;
    ssize_t len =
        stream_peek(from, to->tls ? MIN(flow->remaining, TLS_RECORD) : flow->remaining, &data);
    if (len == 0 && flow->remaining == FLOW_UNTIL_END && flow->held.len) {
        release_masked(flow, true);
        return FLOW_BUSY;
    }
    if (len == 0 && flow->remaining == FLOW_UNTIL_END) {
        if (!stream_finish(to))
            return FLOW_WAIT;
        flow->remaining = 0;
        return FLOW_DONE;
    }
    if (len <= 0)
        return len == STREAM_WAIT ? FLOW_WAIT : FLOW_BROKEN;
    if (flow->masks)
        buf_add(&flow->held, data, (size_t)len);
    else if ((len = stream_write(to, data, (size_t)len)) < 0)
        return len == STREAM_WAIT ? FLOW_WAIT : FLOW_REJECTED;
    stream_skip(from, (size_t)len);
    if (flow->remaining != FLOW_UNTIL_END)
        flow->remaining -= (uint64_t)len;
    if (flow->masks)
        release_masked(flow, !flow->remaining && flow->chunk == CHUNK_NONE);
    return FLOW_BUSY;
}

static enum flow_result advance(struct flow *flow, struct stream *from, struct stream *to) {
    int result = stream_flush(to, &flow->pending);
    if (result < 0)
        return result == STREAM_WAIT ? FLOW_WAIT : FLOW_REJECTED;
    if (flow->remaining)
        return copy_some(flow, from, to);
    if (flow->chunk == CHUNK_NONE)
        return FLOW_DONE;
    if ((result = stream_line(from, &flow->line, CHUNK_LINE_LIMIT)) == STREAM_WAIT)
        return FLOW_WAIT;
    return result > 0 && take_chunk_line(flow) ? FLOW_BUSY : FLOW_BROKEN;
}

enum flow_result flow_pump(struct flow *flow, struct stream *from, struct stream *to) {
    enum flow_result result = FLOW_BUSY;
    for (int round = 0; round < ROUNDS_PER_TURN && result == FLOW_BUSY; round++)
        result = advance(flow, from, to);
    if (result == FLOW_REJECTED)
        flow_clear(flow);
    return result;
}

void flow_clear(struct flow *flow) {
    buf_free(&flow->pending);
    buf_free(&flow->line);
    buf_free(&flow->held);
    *flow = (struct flow){ 0 };
}
