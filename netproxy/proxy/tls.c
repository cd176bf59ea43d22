/* OpenSSL's contexts, and the certificates that only a cell trusts. */
#include "netproxy/proxy/tls.h"

#include <glob.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "lib/log.h"

#define DAY (24L * 60 * 60)

static void check(bool succeeded) {
    if (!succeeded)
        fatal("cannot set up TLS: %s", ERR_error_string(ERR_get_error(), NULL));
}

static SSL_CTX *new_context(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    check(context);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context,
        SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
            SSL_MODE_RELEASE_BUFFERS);
    return context;
}

static void load_directory(SSL_CTX *context, const char *directory) {
    AUTO_FREE char *pattern = xasprintf("%s/*.[0-9]", directory);
    glob_t found = { 0 };
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            SSL_CTX_load_verify_file(context, found.gl_pathv[i]);
    globfree(&found);
}

/* Every authority is loaded now, so that the confined process needs no access to them. */
SSL_CTX *tls_client(const struct strv *settings, bool system, const char **fault) {
    const char *file = pairs_text(settings, "ca_file"), *path = pairs_text(settings, "ca_path");
    SSL_CTX *context = new_context(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (*path)
        load_directory(context, path);
    if (system || (!*path && !*file))
        SSL_CTX_set_default_verify_file(context);
    bool loaded = !*file || SSL_CTX_load_verify_file(context, file);
    ERR_clear_error();
    *fault = loaded ? NULL : "the file of certificate authorities cannot be read as PEM";
    return context;
}

/* Without an issuer, it signs itself. extensions are pairs, as in openssl.cnf. */
static X509 *issue(const char *name, EVP_PKEY *key, X509 *issuer, EVP_PKEY *signer,
    const char *const *extensions) {
    X509 *made = X509_new();
    uint64_t serial = 0;
    arc4random_buf(&serial, sizeof(serial));
    check(made && key && X509_set_version(made, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) &&
        X509_gmtime_adj(X509_getm_notBefore(made), -DAY) &&
        X509_gmtime_adj(X509_getm_notAfter(made), 365 * DAY) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "O", MBSTRING_ASC,
            (const unsigned char *)name, -1, -1, 0) &&
        X509_set_issuer_name(made, X509_get_subject_name(issuer ? issuer : made)) &&
        X509_set_pubkey(made, key));
    X509V3_CTX context = { 0 };
    X509V3_set_ctx(&context, issuer ? issuer : made, made, NULL, NULL, 0);
    for (; *extensions; extensions += 2) {
        X509_EXTENSION *extension = X509V3_EXT_nconf(NULL, &context, extensions[0], extensions[1]);
        check(extension && X509_add_ext(made, extension, -1));
        X509_EXTENSION_free(extension);
    }
    check(X509_sign(made, signer, EVP_sha256()));
    return made;
}

static char *take_text(BIO *memory) {
    char *data = NULL;
    long len = BIO_get_mem_data(memory, &data);
    char *text = xstrndup(data, (size_t)len);
    BIO_free(memory);
    return text;
}

void tls_new_authority(char **certificate, char **key) {
    EVP_PKEY *own = EVP_EC_gen("P-256");
    X509 *made = issue("kigi session authority", own, NULL, own,
        WORDS("basicConstraints", "critical,CA:TRUE,pathlen:0", "keyUsage", "critical,keyCertSign",
            "subjectKeyIdentifier", "hash"));
    BIO *public = BIO_new(BIO_s_mem()), *private = BIO_new(BIO_s_mem());
    check(public && private && PEM_write_bio_X509(public, made) &&
        PEM_write_bio_PrivateKey(private, own, NULL, NULL, 0, NULL, NULL));
    *certificate = take_text(public);
    *key = take_text(private);
    X509_free(made);
    EVP_PKEY_free(own);
}

SSL_CTX *tls_server(const struct host *host, const char *certificate, const char *key) {
    BIO *public = BIO_new_mem_buf(certificate, -1), *private = BIO_new_mem_buf(key, -1);
    check(public && private);
    X509 *authority = PEM_read_bio_X509(public, NULL, NULL, NULL);
    EVP_PKEY *signer = PEM_read_bio_PrivateKey(private, NULL, NULL, NULL);
    check(authority && signer);

    AUTO_FREE char *name = xasprintf("%s:%s", host->numeric ? "IP" : "DNS", host->name);
    EVP_PKEY *own = EVP_EC_gen("P-256");
    X509 *made = issue("kigi", own, authority, signer,
        WORDS("subjectAltName", name, "keyUsage", "critical,digitalSignature", "extendedKeyUsage",
            "serverAuth", "authorityKeyIdentifier", "keyid"));
    SSL_CTX *context = new_context(TLS_server_method());
    check(SSL_CTX_use_certificate(context, made) && SSL_CTX_use_PrivateKey(context, own));
    X509_free(made);
    X509_free(authority);
    EVP_PKEY_free(own);
    EVP_PKEY_free(signer);
    BIO_free(public);
    BIO_free(private);
    return context;
}
