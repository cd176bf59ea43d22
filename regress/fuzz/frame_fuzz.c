/* What the supervisor reads: frames, JSON, snapshots of a sandbox, and journals. */
#include <fcntl.h>
#include <iconv.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/text.h"
#include "policy/sandbox.h"
#include "regress/fuzz/driver.h"
#include "supervisor/includes.h"
#include "worker/checkpoint/history.h"
#include "worker/sessions/records.h"
#include "worker/sessions/story.h"

#define HEADER "{\"version\":1,\"id\":\"x\"}\n"
#define RECORD(sequence, author, kind, body) \
    "{\"seq\":" #sequence ",\"author\":\"" author "\",\"turn\":1,\"call\":0,\"kind\":\"" kind \
    "\",\"body\":" body "}\n"
#define EVENT(sequence, members) \
    RECORD(sequence, "supervisor", "authority", "{\"event\":" members "}")

static int lowest_free_descriptor(void) {
    AUTO_CLOSE int fd = dup(STDERR_FILENO);
    return fd;
}

/* A frame has one spelling, but for the flag that announces a descriptor. None is leaked. */
static void check_frame(struct bytes frame, size_t descriptors) {
    int lowest = lowest_free_descriptor();
    struct fd_queue fds = { 0 }, passed = { 0 };
    AUTO_BUF struct buf again = { 0 };
    struct msg msg;
    while (fds.len < descriptors)
        fds.fd[fds.len++] = dup(STDERR_FILENO);
    if (frame_decode(frame, &fds, &msg)) {
        frame_encode(&again, &passed, msg.type, msg.field);
        REQUIRE(again.len == FRAME_HEADER + frame.len && passed.len + fds.len == descriptors);
        REQUIRE(passed.len || memcmp(again.data + FRAME_HEADER, frame.data, frame.len) == 0);
    }
    msg_free(&msg);
    fd_queue_close(&fds);
    fd_queue_close(&passed);
    REQUIRE(lowest_free_descriptor() == lowest);
}

/* The type and the fields are well formed, until the input's last bytes overwrite some. */
static void damage(struct buf *frames, struct bytes input) {
    while (input.len > 1 && frames->len > 0) {
        size_t at = take_byte(&input) % frames->len;
        frames->data[at] = (char)take_byte(&input);
    }
}

static void fuzz_every_message(struct bytes input) {
    static const char *const names[] = {
#define MESSAGE(name, fields) #name,
#include "lib/protocol/all.def"
#undef MESSAGE
    };
    size_t type = (take_byte(&input) << 8 | (input.len ? (unsigned char)*input.data : 0));
    take_byte(&input);
    size_t descriptors = take_byte(&input) % (FRAME_FDS + 1);
    AUTO_FREE char *line =
        xasprintf("%s\t%s", names[type % NITEMS(names)], take_text(&input, '\n'));
    AUTO_BUF struct buf frame = { 0 };
    REQUIRE(take_frame(&(struct bytes){ line, strlen(line) }, &frame));
    damage(&frame, input);
    size_t len = frame.len - FRAME_HEADER;
    AUTO_FREE char *exact = memcpy(xcalloc(len, 1), frame.data + FRAME_HEADER, len);
    check_frame((struct bytes){ exact, len }, descriptors);
}

static void fuzz_raw_frame(struct bytes input) {
    size_t descriptors = take_byte(&input) % (FRAME_FDS + 1);
    check_frame(input, descriptors);
}

struct listener {
    struct chan *chan;
    struct buf heard;
    bool ended;
};

static bool on_message(void *context, struct msg *msg) {
    struct listener *listener = context;
    REQUIRE(!listener->ended);
    REQUIRE(msg->type == (chan_state(listener->chan) == CHAN_FIRST_STATE ? CELL_READY : UI_ANSWER));
    frame_encode(&listener->heard, NULL, msg->type, msg->field);
    chan_set_state(listener->chan, 2);
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct listener *listener = context;
    REQUIRE(!listener->ended);
    listener->ended = true;
    buf_printf(&listener->heard, "%s", cause ? cause : "");
}

static void listen_to(struct listener *listener, const struct buf *stream, bool in_pieces) {
    static const struct route routes[] = { { CELL_READY, CHAN_FIRST_STATE, on_message },
        { UI_ANSWER, 2, on_message }, { 0 } };
    static const struct peer peer = { "peer", routes, on_ended };
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    listener->chan = chan_new(ends[0], &peer, listener, NULL);
    for (size_t at = 0, len = 0; at < stream->len && !listener->ended; at += len) {
        len = in_pieces ? fuzz_piece(stream->len - at) : stream->len;
        REQUIRE(file_write_fd(ends[1], stream->data + at, len));
        chan_wait(listener->chan, 0);
    }
    close(ends[1]);
    while (chan_wait(listener->chan, 0))
        continue;
    REQUIRE(listener->ended);
    chan_free(listener->chan);
}

/* Only what the table allows in that state is handled, however the bytes arrive. */
static void fuzz_channel(struct bytes input) {
    AUTO_BUF struct buf stream = { 0 };
    struct listener whole = { 0 }, cut = { 0 };
    while (take_frame(&input, &stream))
        continue;
    damage(&stream, input);
    listen_to(&whole, &stream, false);
    listen_to(&cut, &stream, true);
    REQUIRE(is_same(&whole.heard, &cut.heard));
    buf_free(&whole.heard);
    buf_free(&cut.heard);
}

/* Printing loses nothing, stays on one line, and cannot drive a terminal. */
static void fuzz_json(struct bytes input) {
    size_t fault = 0;
    AUTO_JSON cJSON *json = json_parse(input.data, input.len, &fault);
    AUTO_BUF struct buf printed = { 0 }, twice = { 0 };
    REQUIRE(fault <= input.len);
    if (json == NULL)
        json_quote(&printed, input.data, input.len);
    else
        json_print(&printed, json);
    REQUIRE(is_harmless(printed.data, printed.len) && !strpbrk(printed.data, "\n\t"));
    AUTO_JSON cJSON *again = json_parse(printed.data, printed.len, NULL);
    REQUIRE(again != NULL);
    json_print(&twice, again);
    /* cJSON prints a fraction to 15 digits if that is near enough, and it may then be whole. */
    REQUIRE(is_same(&printed, &twice) || strpbrk(printed.data, ".eE"));
}

static bool iconv_accepts(struct bytes text) {
    static iconv_t converter;
    if (converter == NULL)
        converter = iconv_open("UTF-32LE", "UTF-8");
    size_t room = 4 * text.len;
    AUTO_FREE char *wide = xcalloc(room + 1, 1);
    return iconv(converter, (char **)&text.data, &text.len, &(char *){ wide }, &room) == 0;
}

static void fuzz_text(struct bytes input) {
    AUTO_BUF struct buf valid = { 0 }, visible = { 0 };
    text_add_valid(&valid, input.data, input.len);
    text_add_visible(&visible, input.data, input.len);
    REQUIRE(iconv_accepts((struct bytes){ buf_text(&valid), valid.len }));
    REQUIRE(is_same(&valid, take_rest(&(struct bytes){ input.data, input.len })) ==
        iconv_accepts(input));
    REQUIRE(is_harmless(buf_text(&visible), visible.len));
}

static void fuzz_snapshot(struct bytes input) {
    AUTO_STRV struct strv pairs = { 0 };
    struct sandbox sandbox = { 0 }, copy = { 0 };
    strv_split(&pairs, take_text(&input, '\0'), ",");
    if (sandbox_from_pairs(&sandbox, &pairs)) {
        sandbox_copy(&copy, &sandbox);
        REQUIRE(sandbox_covers(&copy, &sandbox) && sandbox_covers(&sandbox, &copy));
    }
    sandbox_free(&sandbox);
    sandbox_free(&copy);
}

static char *directory, *journal;

/* The supervisor has one journal for life, so each input replaces that file's contents. */
static void open_journal(struct bytes contents) {
    if (journal == NULL) {
        launch.kigi_home = launch.home = ".";
        launch.workspace = "w";
        journal_choose();
        journal_make_directory();
        journal_begin();
        directory = xstrdup(journal_path("."));
        journal = xstrdup(journal_path("journal.jsonl"));
    }
    fuzz_write(journal, contents);
}

static struct entry last;
static size_t visits, whole;

static void visit(const struct entry *record) {
    REQUIRE(record->kind <= ENTRY_AUTHORITY && record->sequence >= 0 && record->call >= 0);
    REQUIRE(!memchr(record->body.data, '\n', record->body.len));
    last = *record;
    visits++;
}

static void replay(void *unused) {
    static int fd = -1;
    fd = fd < 0 ? open(journal, O_RDONLY | O_CLOEXEC) : fd;
    visits = 0;
    whole = (size_t)records_each(fd, journal, visit).whole;
}

/* Returns how many prompts a rewind would offer. */
static size_t read_history(void) {
    struct history history = { 0 };
    history_read(&history, directory);
    for (size_t i = 0; i < history.len; i++) {
        history_files_at(&history, &history.moment[i], &(struct digest){ 0 });
        free(history.moment[i].prompt);
    }
    free(history.moment);
    return history.len;
}

static void fuzz_journal(struct bytes input) {
    AUTO_STORY struct story story = { 0 };
    open_journal(input);
    if (story_open(&story, directory))
        while (story_next(&story, NULL))
            continue;
    AUTO_FREE char *title = story_title(directory);
    REQUIRE(strlen(title) <= TITLE_LIMIT && !strpbrk(title, "\r\n"));
    read_history();
    if (fuzz_survives(replay, NULL)) {
        REQUIRE(whole == 0 || input.data[whole - 1] == '\n');
        REQUIRE(!memchr(input.data + whole, '\n', input.len - whole));
    }
}

/* Whatever an agent gets recorded reads back as one record of its own, and the session opens. */
static void fuzz_record(struct bytes input) {
    enum record_kind kind = take_byte(&input) & 1 ? RECORD_DISPLAY : RECORD_MODEL;
    int64_t call = strtoll(take_text(&input, ' '), NULL, 10);
    open_journal((struct bytes)SEED(HEADER EVENT(1, "\"x\"")));
    replay(NULL);
    bool accepted = journal_append(kind, call, input);
    replay(NULL);
    REQUIRE(visits == 1U + accepted && read_history() == 0);
    REQUIRE(!accepted ||
        (last.kind == (kind == RECORD_MODEL ? ENTRY_MODEL : ENTRY_DISPLAY) && last.call == call &&
            last.body.len == input.len));
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_every_message, { SEED("\0\1\1" "1\ta,b\tc\td,e\t2\n"), SEED("\0\x40\2x\ty\n\x09\1") } },
    { fuzz_raw_frame, { SEED("\0" "\0\0\0\0s\2\0\0\0hi\0") } },
    { fuzz_channel, { SEED("CELL_READY\ta,b\nUI_ANSWER\t1\tonce\nUI_ANSWER\nCHILD_FAILED\tx\n"),
        SEED("UI_ANSWER\t1\n"), SEED("CELL_READY\nCELL_READY\n\n\3\x7f") } },
    { fuzz_json, { SEED("\xef\xbb\xbf{\"a\":[1,-2.5e3,true,null,9007199254740993],\"b\":{}}"),
        SEED("\"\\u0000\\ud83d\\ude00\\udc00\\\\u\\n\xc3\xa9\xff\xe2\x80\x8f\"") } },
    { fuzz_text, { SEED("plain text\xc3\xa9\xf0\x9f\x98\x80\033[\xed\xa0\x80\xc0\x80\xc2\x9b") } },
    { fuzz_snapshot, { SEED("enabled,true,profile,p,reads,system,network,allow,deny,/a,home,/h") } },
    { fuzz_journal, {
        SEED(HEADER EVENT(1, "\"turn_started\"") RECORD(2, "agent", "display",
            "{\"sessionUpdate\":\"user_message_chunk\",\"content\":{\"text\":\"hi\"}}") "{\"seq"),
        SEED(HEADER EVENT(1, "\"turn_started\"") EVENT(2, "\"checkpoint\",\"when\":\"after\"")
            EVENT(3, "\"call_started\",\"tool\":\"write\"") EVENT(4, "\"receipt\",\"kind\":\"edited\"")
            EVENT(5, "\"rewound\",\"to\":\"2\",\"note\":\"n\"")) } },
    { fuzz_record, { SEED("a7 {\"a\":{\"b\":\"}\\\"\"}}"), SEED("b0 {},\"kind\":\"authority\",\"x\":{}"),
        SEED("b9223372036854775807 {\"kind\":\"authority\",\"body\":{\"event\":\"turn_started\"}}") } },
    { 0 },
};
