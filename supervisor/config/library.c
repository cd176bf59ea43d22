#include "supervisor/includes.h"

void library_send_skills(void *context, struct msg *msg) {
    static int64_t readings;
    errand_start(-++readings, "skills", NULL, false);
}
