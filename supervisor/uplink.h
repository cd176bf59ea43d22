/* An instance of kigi-uplink: one origin, one client, at most one credential. */

/* Zero is none. The owner may fill in the other members before uplink_start(). */
struct uplink {
    struct child child;
    struct strv options; /* of SUP_ENDPOINT; the person's proxy and CA variables are added */
    struct auth *auth;   /* adopted */
    char *service;       /* the socket of a shared key, which replaces the network */
    char *tunnel_to;     /* a URL: it connects through the proxy, which allows it that host */
    void (*crashed)(void);
};

/* Returns the client's socket. routes and headers are as in SUP_ENDPOINT; proxy may be -1. */
int uplink_start(
    struct uplink *uplink, const struct strv *routes, const struct strv *headers, int proxy);
void uplink_stop(struct uplink *uplink);
