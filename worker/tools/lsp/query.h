/* The tool lsp: a question about the code, put to a server that is ready. */
#pragma once

#include "worker/tools/lsp/document.h"

/* Appends the answer, or why there is none. text is that of the document. Returns success. */
bool query_run(const struct call *call, const struct strv *arguments, struct document *document,
    const struct buf *text, struct buf *out);
