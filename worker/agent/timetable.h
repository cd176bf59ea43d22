/* When a schedule fires, and its one form in words: what the person approves is what is stored. */
#pragma once

#include "lib/util.h"

#define TIMETABLE_SHORTEST 60
#define TIMETABLE_LIFETIME ((int64_t)7 * 86400)

/* In seconds, and times since the epoch. An interval of 0 fires once. */
struct timetable {
    int64_t interval, first, last;
};

/* Reads an interval such as 5m. Returns its seconds, or -1 if it is none. */
int64_t timetable_parse_interval(const char *text);
/* As in "every 5m", or "once". The caller frees these. */
char *timetable_rhythm(const struct timetable *table);
char *timetable_time(int64_t time);
/* As in "every 5m from TIME until TIME: PROMPT". */
char *timetable_print(const struct timetable *table, const char *prompt);
/* Returns the prompt within words, or NULL if they are malformed or out of bounds. */
const char *timetable_parse(const char *words, struct timetable *table);
/* The first firing after now, which may lie past the last. A single one is due however late. */
int64_t timetable_next(const struct timetable *table, int64_t now);
