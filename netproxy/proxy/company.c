/* http_proxy, https_proxy and no_proxy, read as curl reads them. */
#include "netproxy/proxy/company.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <strings.h>

#include "netproxy/proxy/tls.h"

static struct company for_requests, for_tunnels;
static struct strv exceptions;

static void set_credential(struct company *company, const char *text, size_t len) {
    AUTO_BUF struct buf plain = { 0 };
    for (size_t i = 0; i < len; i++) {
        char byte = text[i];
        if (byte == '%' && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            byte = (char)strtol((char[]){ text[i + 1], text[i + 2], 0 }, NULL, 16);
            i += 2;
        }
        buf_putc(&plain, byte);
    }
    if (!memchr(text, ':', len))
        buf_putc(&plain, ':');
    struct buf *line = &company->credential;
    buf_puts(line, "Proxy-Authorization: Basic ");
    unsigned char *room = (unsigned char *)buf_reserve(line, plain.len * 2 + 4);
    buf_commit(line, (size_t)EVP_EncodeBlock(room, (unsigned char *)plain.data, (int)plain.len));
    buf_puts(line, "\r\n");
}

/* No message quotes the address: a malformed one may have its password anywhere. */
static void parse_address(
    struct company *company, const char *variable, const struct strv *settings) {
    const char *url = pairs_text(settings, variable), *scheme_end = strstr(url, "://");
    const char *start = scheme_end ? scheme_end + 3 : url, *at = strrchr(start, '@');
    bool secure = strncasecmp(url, "https://", strlen("https://")) == 0;
    if (!*url)
        return;
    company->variable = variable;
    if (at) {
        set_credential(company, start, (size_t)(at - start));
        start = at + 1;
    }
    if (scheme_end && !secure && strncasecmp(url, "http://", strlen("http://")) != 0)
        company->fault = "only http:// and https:// proxies are supported";
    else if (!host_parse(&company->host, start, strcspn(start, "/"), secure ? 443 : 1080))
        company->fault = "expected http://[user:password@]host:port";
    else if (secure)
        company->tls = tls_client(settings, false, &company->fault);
}

void company_setup(const struct strv *settings) {
    parse_address(&for_requests, "http_proxy", settings);
    parse_address(&for_tunnels, "https_proxy", settings);
    strv_split(&exceptions, pairs_text(settings, "no_proxy"), ", \t");
}

/* An exception covers a name with its subdomains, or a block, on any port unless it gives one. */
static bool is_excepted(const struct host *target) {
    AUTO_STRV struct strv entries = { 0 };
    STRV_EACH (item, &exceptions) {
        const char *name = item + strspn(item, "*.");
        bool bare_ipv6 = strchr(name, ':') != strrchr(name, ':') && !strpbrk(name, "[/");
        strv_add(&entries, name);
        strv_adopt(&entries, xasprintf("*.%s", name));
        strv_adopt(&entries, xasprintf(bare_ipv6 ? "[%s]:%d" : "%s:%d", name, target->port));
        strv_adopt(&entries, xasprintf("*.%s:%d", name, target->port));
    }
    return strv_has(&exceptions, "*") || host_listed(&entries, target);
}

const struct company *company_for(const struct host *target, bool tunnel) {
    const struct company *company = tunnel ? &for_tunnels : &for_requests;
    if (!company->variable || host_classify(target) == HOST_LOOPBACK || is_excepted(target))
        return NULL;
    return company;
}
