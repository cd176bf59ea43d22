/* The words of a text that tell it from others. */
#pragma once

#include "lib/strv.h"

/* Adds the words to search for, each as a phrase of FTS5. */
void terms_of_query(const char *text, struct strv *quoted);
/* The share of their words that two texts have in common, from 0 to 1. */
double terms_overlap(const char *one, const char *other);
