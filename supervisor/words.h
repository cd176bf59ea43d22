/* Names, lists and pairs, as the supervisor handles them. A list that is only read may be NULL. */

/* Adds names and values, less those whose value is NULL. Its value is the list. */
#define PAIRS_ADD(pairs, ...) pairs_add_all(pairs, WORDS(__VA_ARGS__))
/* A flag among pairs, which is left out unless it is set. */
#define IF_SET(condition) ((condition) ? "true" : NULL)
/* Fields of bytes, from a struct bytes and from text. */
#define SPAN(span) ((struct field){ .type = 'b', .bytes = (span) })
#define STRING(text) SPAN(bytes_of(text))
#define NO_BYTES STRING("")
/* The text or bytes of a message's field, out of turn. */
#define MSG_TEXT(msg, index) ((msg)->field[index].bytes.data)
#define TRUTH(condition) ((condition) ? "true" : "false")
/* Each element of a LIST_HEAD, which may remove itself. */
#define LIST_EACH(type, each, head) \
    for (struct type *each = LIST_FIRST(head), *each##_next = NULL; \
         each && (each##_next = LIST_NEXT(each, link), true); each = each##_next)

/* The first, unless that is NULL. */
const char *either(const char *first, const char *second);
/* Whether text matches a shell pattern such as "@(memory|features).*". NULL matches none. */
bool matches(const char *pattern, const char *text);
#define pairs_is(pairs, name, value) streq(pairs_get(pairs, name), value)
struct bytes bytes_of(const char *text);
struct bytes buf_bytes(const struct buf *buf);

/* These four return the list that they change. */
struct strv *strv_append(struct strv *list, const struct strv *more);
struct strv *strv_set(struct strv *list, const struct strv *from);
struct strv *pairs_add_all(struct strv *pairs, const char *const *words);
struct strv *pairs_add_each(struct strv *pairs, const char *name, const struct strv *values);
/* Every value of that name. */
struct strv *pairs_values(const struct strv *pairs, const char *name);
/* The pairs with such names, in any case. names are shell patterns with | between them. */
struct strv *pairs_pick(const struct strv *pairs, const char *names);
struct strv *pairs_of_sandbox(const struct sandbox *sandbox);
/* A document on one line, with its newline. */
struct buf *json_line(const cJSON *json);
