#include "worker/agent/timetable.h"

#include <time.h>

#define TIME_FORMAT "%Y-%m-%d %H:%M:%S UTC"
#define DIGIT_LIMIT 9

static const struct {
    char letter;
    int64_t seconds;
} units[] = { { 'd', 86400 }, { 'h', 3600 }, { 'm', 60 }, { 's', 1 } };

int64_t timetable_parse_interval(const char *text) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > DIGIT_LIMIT || strlen(text) != digits + 1)
        return -1;
    for (size_t i = 0; i < NITEMS(units); i++)
        if ((text[digits] | ' ') == units[i].letter)
            return strtoll(text, NULL, 10) * units[i].seconds;
    return -1;
}

char *timetable_rhythm(const struct timetable *table) {
    for (size_t i = 0; i < NITEMS(units) && table->interval > 0; i++)
        if (table->interval % units[i].seconds == 0)
            return xasprintf("every %jd%c", table->interval / units[i].seconds, units[i].letter);
    return xstrdup("once");
}

char *timetable_time(int64_t time) {
    char text[64] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){ time }, &parts))
        strftime(text, sizeof(text), TIME_FORMAT, &parts);
    return xstrdup(text);
}

char *timetable_print(const struct timetable *table, const char *prompt) {
    AUTO_FREE char *rhythm = timetable_rhythm(table), *first = timetable_time(table->first),
                   *last = timetable_time(table->last);
    return xasprintf("%s from %s until %s: %s", rhythm, first, last, prompt);
}

static const char *parse_time(const char *text, const char *before, int64_t *time) {
    struct tm parts = { 0 };
    if (text == NULL || !has_prefix(text, before))
        return NULL;
    text = strptime(text + strlen(before), TIME_FORMAT, &parts);
    *time = timegm(&parts);
    return text;
}

const char *timetable_parse(const char *words, struct timetable *table) {
    const char *rest = strstr(words, " from ");
    AUTO_FREE char *rhythm = xstrndup(words, rest ? (size_t)(rest - words) : 0);
    *table = (struct timetable){
        has_prefix(rhythm, "every ") ? timetable_parse_interval(rhythm + strlen("every ")) : 0
    };
    rest = parse_time(parse_time(rest, " from ", &table->first), " until ", &table->last);
    bool sound = rest && has_prefix(rest, ": ") &&
        table->last - table->first <= TIMETABLE_LIFETIME &&
        (streq(rhythm, "once") || table->interval >= TIMETABLE_SHORTEST);
    return sound ? rest + strlen(": ") : NULL;
}

int64_t timetable_next(const struct timetable *table, int64_t now) {
    if (table->interval == 0 || now < table->first)
        return table->first;
    return now + table->interval - (now - table->first) % table->interval;
}
