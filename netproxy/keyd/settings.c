#include "netproxy/keyd/settings.h"

#include <ctype.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>

#include "lib/file.h"
#include "lib/log.h"
#include "lib/text.h"

#define KEY_LIMIT 16384
#define LARGEST_NUMBER 1000000
#define BLANKS " \t\r\n"

struct settings settings;

/* Variables, and the uplink's options that they become. */
static const char *const passed_on[][2] = {
    { "API_KEY_HEADER", "api_key_header" },
    { "CA_FILE", "ca_file" },
    { "HTTPS_PROXY", "https_proxy" },
    { "NO_PROXY", "no_proxy" },
};

static const char *text_or(const char *name, const char *usual) {
    const char *value = getenv(name);
    return is_empty(value) ? usual : value;
}

static int64_t number_or(const char *name, const char *usual) {
    char *rest = NULL;
    int64_t number = strtoll(text_or(name, usual), &rest, 10);
    if (*rest || number < 1 || number > LARGEST_NUMBER)
        fatal("%s must be a whole number from 1 to %d", name, LARGEST_NUMBER);
    return number;
}

/* A client names one of these two routes, so no other path or method can be asked for. */
static void load_endpoint(void) {
    const char *base = text_or("BASE_URL", "");
    const char *backend = settings.api_backend = text_or("API_BACKEND", "chat_completions");
    if (!has_prefix(base, "https://") && !has_prefix(base, "http://"))
        fatal("BASE_URL must be the provider's address, such as https://example.com/v1");
    if (word_index(WORDS("chat_completions", "responses", "messages"), backend) < 0)
        fatal("API_BACKEND must be chat_completions, responses or messages");
    strv_add_all(&settings.routes, WORDS("models", "GET models", "infer"));
    strv_adopt(&settings.routes,
        xasprintf("POST %s", streq(backend, "chat_completions") ? "chat/completions" : backend));
    strv_add_all(&settings.options,
        WORDS("base_url", base, "api_backend", backend, "metered", "true", "home", "/", "kigi_home",
            "/etc/kigi"));
    for (size_t i = 0; i < NITEMS(passed_on); i++)
        pairs_add(&settings.options, passed_on[i][1], text_or(passed_on[i][0], NULL));
    pairs_add_num(&settings.options, "idle_secs", number_or("IDLE_TIMEOUT_SECS", "600"));
}

static void load_key(void) {
    const char *directory = text_or("CREDENTIALS_DIRECTORY", NULL);
    if (directory == NULL)
        fatal("there is no credential: the unit needs LoadCredential=key:FILE");
    AUTO_FREE char *path = xasprintf("%s/key", directory);
    AUTO_BUF struct buf file = { 0 };
    struct stat info;
    if (stat(path, &info) < 0 || !file_read(AT_FDCWD, path, KEY_LIMIT, &file))
        fatal("cannot read %s: %m", path);
    if (info.st_mode & S_IROTH)
        fatal("everyone can read %s: chmod 600 it, and replace the key", path);

    const char *key = buf_text(&file);
    key += has_prefix(key, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    key += strspn(key, BLANKS);
    size_t len = 0;
    while (isgraph((unsigned char)key[len]))
        len++;
    if (len == 0 || key + len + strspn(key + len, BLANKS) != file.data + file.len)
        fatal("%s must hold the key alone, on one line", path);
    buf_add(&settings.key, key, len);
}

void settings_load(void) {
    settings.group_name = text_or("GROUP", "kigi-users");
    const struct group *group = getgrnam(settings.group_name);
    if (group == NULL)
        fatal("there is no group %s: create it, or set GROUP", settings.group_name);
    settings.group = group->gr_gid;
    settings.requests_per_minute = number_or("REQUESTS_PER_MINUTE", "60");
    settings.connections_per_user = number_or("CONNECTIONS_PER_USER", "32");
    load_endpoint();
    load_key();
}
