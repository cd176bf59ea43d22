/* A journal as the person saw it: its header, its display records and its title. */
#pragma once

#include <stdio.h>

#include "lib/json.h"

#define AUTO_STORY __attribute__((cleanup(story_close)))
#define TITLE_LIMIT 200

struct story {
    FILE *file;
    cJSON *header, *update;
    char *line;
    size_t capacity;
    char buffer[4096]; /* spares the stream an allocation and a stat */
};

/* Returns false if the journal is unreadable, damaged at its start or from a later kigi. */
bool story_open(struct story *story, const char *directory);
/* The next ACP update whose kind is one of those (any, for NULL), valid until the next call. */
const cJSON *story_next(struct story *story, const char *const *kinds);
void story_close(struct story *story);
/* The text of a message's update, or "". */
const char *story_text(const cJSON *update);
/* The title that the person gave, else the first line of the first prompt. The caller frees it. */
char *story_title(const char *directory);
/* The first line that is not blank, at most TITLE_LIMIT bytes. The caller frees it. */
char *story_headline(const char *text);
