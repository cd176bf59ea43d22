/* A vector is stored as its length, a float, and a signed byte for each component. */
#include "worker/memory/embed.h"

#include <math.h>

#include "lib/json.h"
#include "worker/memory/task.h"

#define DIMENSIONS_LIMIT 8192
#define ANSWER_LIMIT (32U << 20)
#define ERROR_SHOWN 200
/* Components are padded to a multiple of this, for a loop that the compiler can vectorise. */
#define LANES 32

static struct {
    int64_t id, status;
    struct buf body;
    char *cause; /* "" once it is complete */
} answer;

static bool on_message(void *context, struct msg *msg) {
    if (msg_num(msg) != answer.id)
        return false;
    if (msg->type == UPLINK_HEAD)
        answer.status = msg_num(msg);
    else if (msg->type == UPLINK_END)
        xreplace(&answer.cause, msg_num(msg) == UPLINK_COMPLETE ? "" : msg_text(msg));
    else
        buf_add(&answer.body, msg->field[1].bytes.data, msg->field[1].bytes.len);
    return answer.body.len <= ANSWER_LIMIT;
}

static void on_ended(void *context, const char *cause) {
    xreplace(&answer.cause, is_empty(cause) ? "the connection ended" : cause);
}

static bool exchange(const struct buf *request, int timeout_ms, char **cause) {
    static const struct route routes[] = { { UPLINK_HEAD, ANY_STATE, on_message },
        { UPLINK_DATA, ANY_STATE, on_message }, { UPLINK_END, ANY_STATE, on_message }, { 0 } };
    static const struct peer peer = { "kigi-uplink", routes, on_ended };
    static struct chan *uplink;
    uplink = uplink ? uplink : chan_new(task.uplink, &peer, NULL, NULL);
    buf_truncate(&answer.body, 0);
    xreplace(&answer.cause, NULL);
    chan_send(uplink, CLIENT_REQUEST, NUM(++answer.id), TEXT("embed"), TEXT("application/json"),
        BUF(request));
    int64_t deadline = monotonic_ms() + timeout_ms;
    for (int64_t left; answer.cause == NULL && (left = deadline - monotonic_ms()) > 0;)
        chan_wait(uplink, (int)left);
    if (answer.cause == NULL)
        return fail(cause, "no answer in %d seconds", timeout_ms / 1000);
    if (*answer.cause)
        return fail(cause, "%s", answer.cause);
    return answer.status == 200 ||
        fail(cause, "HTTP %d: %.*s", (int)answer.status, ERROR_SHOWN, buf_text(&answer.body));
}

static bool pack(const cJSON *numbers, struct buf *vector) {
    double largest = 0, squares = 0;
    size_t count = 0;
    JSON_EACH (number, numbers) {
        if (!cJSON_IsNumber(number) || !isfinite(number->valuedouble) || ++count > DIMENSIONS_LIMIT)
            return false;
        largest = fmax(largest, fabs(number->valuedouble));
    }
    if (count == 0)
        return false;
    buf_add(vector, &(float){ 0 }, sizeof(float));
    JSON_EACH (number, numbers) {
        double scaled = largest > 0 ? round(number->valuedouble / largest * INT8_MAX) : 0;
        buf_putc(vector, (char)(int8_t)scaled);
        squares += scaled * scaled;
    }
    while (count++ % LANES)
        buf_putc(vector, 0);
    memcpy(vector->data, &(float){ (float)sqrt(squares) }, sizeof(float));
    return true;
}

bool embed_texts(const struct strv *texts, struct buf *vectors, int timeout_ms, char **cause) {
    AUTO_JSON cJSON *request = cJSON_CreateObject();
    AUTO_BUF struct buf body = { 0 };
    cJSON_AddStringToObject(request, "model", task.embedding_model);
    json_add_strings(request, "input", texts);
    if (task_number("embedding.dimensions", 0) > 0)
        cJSON_AddNumberToObject(request, "dimensions", task_number("embedding.dimensions", 0));
    json_print(&body, request);
    if (!exchange(&body, timeout_ms, cause))
        return false;

    AUTO_JSON cJSON *reply = json_parse(buf_text(&answer.body), answer.body.len, NULL);
    size_t packed = 0;
    JSON_EACH (entry, json_get(reply, "data")) {
        size_t place = (size_t)json_int(entry, "index", (int64_t)packed);
        if (place >= texts->len || vectors[place].len > 0 ||
            !pack(json_get(entry, "embedding"), &vectors[place]))
            break;
        packed++;
    }
    return packed == texts->len || fail(cause, "the answer does not hold a vector for each text");
}

double embed_similarity(struct bytes one, struct bytes other) {
    float lengths[2];
    int64_t sum = 0;
    if (one.len != other.len || one.len % LANES != sizeof(float))
        return NAN;
    memcpy(&lengths[0], one.data, sizeof(float));
    memcpy(&lengths[1], other.data, sizeof(float));
    for (size_t at = sizeof(float); at < one.len; at += LANES) {
        const int8_t *a = (const int8_t *)one.data + at, *b = (const int8_t *)other.data + at;
        int32_t part = 0;
        for (int i = 0; i < LANES; i++)
            part += a[i] * b[i];
        sum += part;
    }
    return sum == 0 ? 0 : (double)sum / ((double)lengths[0] * lengths[1]);
}
