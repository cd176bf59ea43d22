/* Frames from text, for stand-ins and fuzz targets. */
#pragma once

#include <unistd.h>

#include "lib/frame.h"

/*
 * Appends the frame that line spells, and cuts up line. It has a message's name and then its
 * fields, between any of the separators, with a list's items between commas. Missing fields are
 * empty. With fds, the word fd passes standard input. Returns false for an unknown name.
 */
static inline bool spell_frame(
    char *line, const char *separators, struct buf *frame, struct fd_queue *fds) {
    static const struct {
        const char *name, *fields;
    } declared[] = {
#define MESSAGE(name, fields) { #name, fields },
#include "lib/protocol/all.def"
#undef MESSAGE
    };
    const char *name = strsep(&line, separators);
    size_t type = 0;
    while (!streq(declared[type].name, name))
        if (++type == NITEMS(declared))
            return false;
    struct field fields[FRAME_FIELDS + 1] = { 0 };
    struct strv lists[FRAME_FIELDS] = { 0 };
    for (size_t i = 0; declared[type].fields[i]; i++) {
        const char *text = line ? strsep(&line, separators) : "";
        char letter = declared[type].fields[i];
        int fd = fds && streq(text, "fd") ? STDIN_FILENO : -1;
        strv_split(&lists[i], letter == 'l' ? text : "", ",");
        fields[i] = (struct field){ letter, letter == 'f' ? fd : strtoll(text, NULL, 10),
            { text, strlen(text) }, strv_items(&lists[i]) };
    }
    frame_encode(frame, fds, (enum msg_type)type, fields);
    for (size_t i = 0; i < FRAME_FIELDS; i++)
        strv_free(&lists[i]);
    return true;
}
