/* The words of a text that tell it from others. */
#pragma once

/* An FTS5 query for any of them, in which no word is an operator; "" if there are none. */
char *terms_query(const char *text);
/* The share of their words that two texts have in common, from 0 to 1. */
double terms_overlap(const char *one, const char *other);
