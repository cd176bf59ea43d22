/* URLs, in the one spelling that rules and the person see. */
#pragma once

#define ADDRESS_LIMIT 8192

/*
 * Resolves a reference against base, or with a NULL base reads a URL, whose https:// may be left
 * out. The result is ASCII, without a fragment, for the caller to free. Or NULL, and the reason.
 */
char *address_resolve(const char *base, const char *reference, const char **fault);
