/* Long pastes and images, which stand in the prompt as short labels such as [Image #1]. */
#pragma once

#include "lib/json.h"

/* Each returns the label. */
const char *chip_add_text(const char *text);
const char *chip_add_image(const char *type, struct bytes image);
/* The length of the label that ends at offset, or 0. */
size_t chip_ending_at(const char *text, size_t offset);
/* Appends text with each paste in place of its label. */
void chip_expand(struct buf *out, const char *text);
/* Adds a content block for each image that text names. */
void chip_add_blocks(cJSON *blocks, const char *text);
void chip_add_image_block(cJSON *blocks, const char *type, struct bytes image);
void chip_base64(struct buf *out, struct bytes data);
