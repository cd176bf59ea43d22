/* A model's credential: chosen for each request, and renewed when it is due or refused. */

struct auth;

/* model is from provider_resolve(). */
struct auth *auth_new(const struct strv *model);
/* Answers UPLINK_WANTS_KEY, at once or after a renewal. Returns false if one is still open. */
bool auth_serve(struct auth *auth, struct chan *uplink, bool refused);
/* Waits a little for a refresh in flight, whose new token would be lost. Accepts NULL. */
void auth_free(struct auth *auth);

bool auth_is_available(const struct strv *model);
