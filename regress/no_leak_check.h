/* For every program built with ASan: its leak checker needs ptrace and /proc, which are denied. */
#pragma once

const char *__asan_default_options(void); /* NOLINT: the sanitizer's name */
const char *__asan_default_options(void) { /* NOLINT */
    return "detect_leaks=0";
}
