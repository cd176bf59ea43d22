/* For every program built with ASan: its leak checker needs ptrace and /proc, which are denied. */
#pragma once

const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "detect_leaks=0";
}
