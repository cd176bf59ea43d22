#include <atf-c.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/chan.h"

struct outcome {
    int handled;
    char *cause;
    struct strv texts;
    int fd;
};

static bool on_spawn(void *context, struct msg *msg) {
    struct outcome *outcome = context;
    outcome->handled++;
    strv_add(&outcome->texts, msg_text(msg));
    outcome->fd = msg_fd(msg);
    return true;
}

static void on_ended(void *context, const char *cause) {
    ((struct outcome *)context)->cause = xstrdup(cause ? cause : "hung up");
}

static const struct route routes[] = { { SUP_SPAWN, CHAN_FIRST_STATE, on_spawn }, { 0 } };
static const struct peer peer = { "peer", routes, on_ended };
static struct outcome outcome;
static struct chan *sender, *receiver;

static void connect_pair(void) {
    int ends[2];
    chan_free(sender);
    chan_free(receiver);
    free(outcome.cause);
    strv_free(&outcome.texts);
    outcome = (struct outcome){ 0 };
    ATF_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    sender = chan_new(ends[0], &peer, NULL, NULL);
    receiver = chan_new(ends[1], &peer, &outcome, NULL);
}

static void encode_spawn(struct buf *frame) {
    frame_encode(frame, NULL, SUP_SPAWN, (struct field[]){ TEXT("grep"), FD(-1), { 0 } });
}

static void deliver(const char *data, size_t len) {
    ATF_REQUIRE(write(chan_fd(sender), data, len) == (ssize_t)len);
    chan_wait(receiver, 0);
}

static void check_refused(const char *why) {
    ATF_CHECK_EQ(0, outcome.handled);
    ATF_REQUIRE(outcome.cause != NULL);
    ATF_CHECK_MSG(strstr(outcome.cause, why), "%s", outcome.cause);
}

ATF_TC_WITHOUT_HEAD(descriptor_travels_with_its_frame);
ATF_TC_BODY(descriptor_travels_with_its_frame, tc) {
    int pipe_ends[2];
    char byte = 0;
    connect_pair();
    ATF_REQUIRE(pipe(pipe_ends) == 0);
    chan_send(sender, SUP_SPAWN, TEXT("first"), FD(-1));
    chan_send(sender, SUP_SPAWN, TEXT("second"), FD(pipe_ends[1]));
    while (chan_wait(receiver, 0))
        continue;
    ATF_REQUIRE_EQ(2, outcome.handled);
    ATF_CHECK_STREQ("second", outcome.texts.item[1]);
    ATF_CHECK(fcntl(outcome.fd, F_GETFD) & FD_CLOEXEC);
    ATF_CHECK(write(outcome.fd, "x", 1) == 1 && read(pipe_ends[0], &byte, 1) == 1 && byte == 'x');
}

ATF_TC_WITHOUT_HEAD(frame_may_arrive_byte_by_byte);
ATF_TC_BODY(frame_may_arrive_byte_by_byte, tc) {
    AUTO_BUF struct buf frame = { 0 };
    connect_pair();
    encode_spawn(&frame);
    for (size_t i = 0; i < frame.len; i++) {
        ATF_CHECK_EQ(0, outcome.handled);
        deliver(frame.data + i, 1);
    }
    ATF_CHECK_EQ(1, outcome.handled);
}

ATF_TC_WITHOUT_HEAD(message_outside_the_table_or_state_ends_the_peer);
ATF_TC_BODY(message_outside_the_table_or_state_ends_the_peer, tc) {
    connect_pair();
    chan_send(sender, SUP_STOP);
    chan_send(sender, SUP_SPAWN, TEXT("too late"), FD(-1));
    chan_wait(receiver, 0);
    check_refused("SUP_STOP");

    connect_pair();
    chan_set_state(receiver, 2);
    chan_send(sender, SUP_SPAWN, TEXT("grep"), FD(-1));
    chan_wait(receiver, 0);
    check_refused("SUP_SPAWN");
}

ATF_TC_WITHOUT_HEAD(every_truncation_is_refused);
ATF_TC_BODY(every_truncation_is_refused, tc) {
    AUTO_BUF struct buf frame = { 0 };
    encode_spawn(&frame);
    for (uint32_t len = 0; len < frame.len - FRAME_HEADER; len++) {
        connect_pair();
        memcpy(frame.data, &len, FRAME_HEADER);
        deliver(frame.data, FRAME_HEADER + len);
        check_refused("malformed");
    }
}

ATF_TC_WITHOUT_HEAD(text_with_a_nul_is_refused);
ATF_TC_BODY(text_with_a_nul_is_refused, tc) {
    AUTO_BUF struct buf frame = { 0 };
    connect_pair();
    encode_spawn(&frame);
    *(char *)memmem(frame.data, frame.len, "rep", 3) = '\0';
    deliver(frame.data, frame.len);
    check_refused("malformed");
}

ATF_TC_WITHOUT_HEAD(oversized_frame_is_refused_from_its_header);
ATF_TC_BODY(oversized_frame_is_refused_from_its_header, tc) {
    connect_pair();
    deliver((const char *)&(uint32_t){ FRAME_MAX + 1 }, FRAME_HEADER);
    check_refused("oversized");
}

ATF_TC_WITHOUT_HEAD(promised_descriptor_must_come);
ATF_TC_BODY(promised_descriptor_must_come, tc) {
    AUTO_BUF struct buf frame = { 0 };
    struct fd_queue withheld = { 0 };
    connect_pair();
    frame_encode(
        &frame, &withheld, SUP_SPAWN, (struct field[]){ TEXT("grep"), FD(STDERR_FILENO), { 0 } });
    deliver(frame.data, frame.len);
    check_refused("malformed");
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, descriptor_travels_with_its_frame);
    ATF_TP_ADD_TC(tp, frame_may_arrive_byte_by_byte);
    ATF_TP_ADD_TC(tp, message_outside_the_table_or_state_ends_the_peer);
    ATF_TP_ADD_TC(tp, every_truncation_is_refused);
    ATF_TP_ADD_TC(tp, text_with_a_nul_is_refused);
    ATF_TP_ADD_TC(tp, oversized_frame_is_refused_from_its_header);
    ATF_TP_ADD_TC(tp, promised_descriptor_must_come);
    return atf_no_error();
}
