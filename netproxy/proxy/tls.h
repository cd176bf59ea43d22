/* TLS contexts. Each reads files, so it is made before confinement. */
#pragma once

#include "lib/strv.h"
#include "policy/host.h"

struct ssl_ctx_st;

/*
 * A client that trusts the authorities of ca_file and ca_path, and with system, or without those,
 * the system's. *fault is why it cannot be used, or NULL.
 */
struct ssl_ctx_st *tls_client(const struct strv *settings, bool system, const char **fault);
/* Makes a certificate authority. The caller frees its certificate and its key, both in PEM. */
void tls_new_authority(char **certificate, char **key);
/* A server with a certificate for host, which that authority signs. */
struct ssl_ctx_st *tls_server(const struct host *host, const char *certificate, const char *key);
