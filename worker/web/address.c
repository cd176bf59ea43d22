#include "worker/web/address.h"

#include <ctype.h>
#include <curl/curl.h>

#include "lib/buf.h"

/* Escapes what may not stand in a URL, and undoes an escape that hides a letter or a dot. */
static void respell(struct buf *out, const char *text) {
    const char *end = text + strcspn(text, "#");
    while (text < end && isspace((unsigned char)*text))
        text++;
    while (text < end && isspace((unsigned char)end[-1]))
        end--;
    for (; text < end; text++) {
        int byte = (unsigned char)*text;
        if (byte == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            int meant = (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
            if (isalnum(meant) || (meant && strchr("-._~", meant))) {
                byte = meant;
                text += 2;
            }
        }
        if (isgraph(byte) && byte != '\\')
            buf_putc(out, (char)byte);
        else
            buf_printf(out, "%%%02X", byte);
    }
}

static char *part_of(CURLU *url, CURLUPart part) {
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT);
    return text;
}

static const char *normalise(CURLU *url) {
    AUTO_FREE char *scheme = part_of(url, CURLUPART_SCHEME), *user = part_of(url, CURLUPART_USER),
                   *host = part_of(url, CURLUPART_HOST);
    if (host == NULL || word_index(WORDS("http", "https"), scheme) < 0)
        return "only http and https can be fetched";
    if (user)
        return "it holds a user name or a password";
    for (char *letter = host; *letter; letter++) {
        if (!isascii(*letter))
            return "write its host in the xn-- form";
        /* libcurl has undone the host's escapes. */
        if (!isgraph((unsigned char)*letter))
            return "its host holds a control character";
        *letter = (char)tolower((unsigned char)*letter);
    }
    curl_url_set(url, CURLUPART_HOST, host, 0);
    return NULL;
}

char *address_resolve(const char *base, const char *reference, const char **fault) {
    AUTO_BUF struct buf text = { 0 };
    respell(&text, reference);
    CURLU *url = curl_url();
    CURLUcode code = base ? curl_url_set(url, CURLUPART_URL, base, 0) : CURLUE_OK;
    if (code == CURLUE_OK && (text.len > 0 || base == NULL))
        code = curl_url_set(url, CURLUPART_URL, buf_text(&text), base ? 0 : CURLU_DEFAULT_SCHEME);
    *fault = code == CURLUE_OK ? normalise(url) : curl_url_strerror(code);
    char *whole = *fault ? NULL : part_of(url, CURLUPART_URL);
    curl_url_cleanup(url);
    if (*fault == NULL && (whole == NULL || strlen(whole) > ADDRESS_LIMIT)) {
        *fault = "it is longer than 8192 bytes";
        xreplace(&whole, NULL);
    }
    return whole;
}
