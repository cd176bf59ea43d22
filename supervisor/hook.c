#include "supervisor/hook.h"

void hook_fire(const char *event, const char *const *facts, hook_done *done, void *context)
{
	if (done)
		done(context, NULL);
}

void hook_cancel(const void *context)
{
}

void hook_drop_cells(struct strv *stopped)
{
}
