/*
 * Temporaries: values that nobody frees by hand. They last until the present turn of the event loop
 * is over, and are wiped then. Those of the launch last until session_serve().
 *
 * Any text or list that a function of the supervisor returns may be one. Copy it to keep it.
 */

/* New pairs, less those whose value is NULL. */
#define PAIRS(...) PAIRS_ADD(temp_list(), __VA_ARGS__)
/* New pairs of one name. */
#define PAIRS_OF(name, values) pairs_add_each(temp_list(), name, values)
#define temp_text(...) temp(xasprintf(__VA_ARGS__))
#define temp_copy(list) temp_words(strv_items(list))
#define temp_join(list, separator) temp(strv_join(list, separator))
/* NULL if it does not exist. */
#define temp_real(path) temp(realpath(path, NULL))
/* Sets last_failure. Its value, NULL, also serves as false. */
#define failure(...) temp_set_failure(temp_text(__VA_ARGS__))

/* As errno: the cause, just after a function of the supervisor has failed. */
extern const char *last_failure;

void *temp_set_failure(const char *cause);
/* A failure is fatal, with its cause. */
void require(bool succeeded);

/* Adopts allocated text, or NULL. */
char *temp(char *text);
/* The text up to the first of the stops. */
char *temp_until(const char *text, const char *stops);
char *temp_number(int64_t number);
/* As path_normal(), with the person's home. */
char *temp_path(const char *path, const char *base);
char *temp_hash(struct bytes data);
struct buf *temp_buf(void);
struct strv *temp_list(void);
/* A copy of a NULL-terminated array. */
struct strv *temp_words(const char *const *words);
/* As strv_split(). text may be NULL. */
struct strv *temp_split(const char *text, const char *separators);
/* Adopts a document, or NULL. */
cJSON *temp_json(cJSON *json);
/* A copy, or a zeroed one for NULL. */
struct sandbox *temp_sandbox(const struct sandbox *from);

/* Frees all that was made since the mark. NULL is the beginning. */
const struct temp *temp_mark(void);
void temp_release(const struct temp *mark);
