/* Only the nodes that compute: a card's own node would also show and drive the screen. */
#include "worker/cell/work/gpu.h"

#include <glob.h>

#include "worker/cell/plan.h"
#include "worker/cell/work/setting.h"

static const char *const devices[] = { "/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-uvm*",
    "/dev/nvidia-caps/*", "/dev/dri/renderD*", "/dev/kfd", "/dev/accel/*", "/dev/dxg", NULL };

void gpu_put(void) {
    if (!setting_flag("sandbox.gpu", false) || plan.sandbox.inspect_only)
        return;
    size_t before = plan.count;
    for (const char *const *pattern = devices; *pattern; pattern++) {
        glob_t found = { 0 };
        struct stat info;
        glob(*pattern, 0, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (lstat(found.gl_pathv[i], &info) == 0 && S_ISCHR(info.st_mode))
                plan_put(found.gl_pathv[i], PLACE_DEVICE, NULL);
        globfree(&found);
    }
    if (plan.count == before)
        strv_add(&plan.warnings, "sandbox.gpu is on, but this machine shows no GPU device");
}
