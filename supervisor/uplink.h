/* An instance of kigi-uplink: one origin, one client, at most one credential. */

/* Zero is none. */
struct uplink {
    struct child child;
    struct auth *auth; /* adopted, once it has started */
    char *service;     /* the socket of a shared key, which replaces the network */
    char *tunnel_to;   /* a URL: it connects through the proxy, which allows it that host */
    void (*crashed)(void);
};

/*
 * Replaces it with a new one, and returns the client's socket. The arguments are those of
 * SUP_ENDPOINT. The options socket and tunnels set service and tunnel_to, and the person's proxy
 * and CA variables are added to them.
 */
int uplink_start(struct uplink *uplink, struct strv *options, const struct strv *routes,
    const struct strv *headers, int proxy);
void uplink_stop(struct uplink *uplink);
