/* A server's result, of a tool, a resource or a prompt, as text and at most one image. */
#pragma once

#include "lib/json.h"

struct result {
    bool failed;
    struct buf text, image;
    const char *image_type;
};

void result_read(struct result *result, const cJSON *json);
void result_free(struct result *result);
