#include <atf-c.h>
#include <sys/param.h>

#include "worker/mcp/events.h"

ATF_TC_WITHOUT_HEAD(a_stream_reads_the_same_in_pieces_of_any_size);
ATF_TC_BODY(a_stream_reads_the_same_in_pieces_of_any_size, tc) {
    static const char stream[] = "\xef\xbb\xbf"
                                 "event: endpoint\r\ndata: /post\r\n\r\n"
                                 ": a comment\nid: 1\nretry: 250\ndata:\n\n"
                                 "data:one\rdata: two\rid: 2\rretry: soon\r\r"
                                 "id: 3\ndata: cut short\n";
    for (size_t size = 1; size < sizeof(stream); size++) {
        struct events events = { 0 };
        AUTO_BUF struct buf seen = { 0 };
        for (size_t at = 0; at < strlen(stream); at += size) {
            struct bytes piece = { stream + at, MIN(size, strlen(stream) - at) };
            while (events_next(&events, &piece))
                buf_printf(&seen, "%s=%s;", events.name, events.data.data);
        }
        ATF_CHECK_STREQ("endpoint=/post;message=one\ntwo;", buf_text(&seen));
        ATF_CHECK(streq("2", events.last_id));
        ATF_CHECK_EQ(250, events.retry_ms);
        events_free(&events);
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, a_stream_reads_the_same_in_pieces_of_any_size);
    return atf_no_error();
}
