#include "supervisor/tier.h"

#include "supervisor/audit.h"
#include "supervisor/config.h"
#include "supervisor/home.h"
#include "supervisor/launch.h"
#include "supervisor/store.h"
#include "supervisor/ui.h"

struct tier tier;

bool tier_admit(const struct strv *facts, char **cause)
{
	if (tier.settled || tier.refusal == NULL)
		return tier.settled = true;
	const char *limits = pairs_text(facts, "limits"), *least = launch_flag("min-tier");
	least = least ? least : config_get("sandbox.min_tier");
	if (streq(config_required("sandbox.min_tier"), "full") || streq(least, "full"))
		return fail(cause, "min_tier is \"full\". %s", limits);
	AUTO_STRV struct strv stored = { 0 };
	AUTO_FREE char *path = store_project_path(NULL);
	store_read(path, &stored);
	if (least || strv_has(&stored, home_device_id()))
		return tier.settled = true;
	if (tier.started || !ui_confirm("tier", "Use a weaker sandbox here?", limits, "Accept"))
		return fail(cause,
		    "%s To accept that, run `kigi doctor` in a terminal or pass --min-tier "
		    "landlock",
		    limits);
	store_change(path, NULL, WORDS("landlock_tier", home_device_id()));
	AUDIT("tier", "accepted", "landlock");
	return tier.settled = true;
}
