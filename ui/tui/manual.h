/* /docs: the manual, which is part of the program because the interface can open no file. */
#pragma once

/* Opens the page that best matches wanted, or with "" the list of them. */
void manual_open(const char *wanted);
