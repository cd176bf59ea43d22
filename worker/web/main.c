/* kigi-web: does one web_fetch or web_search. It has no network but the uplinks that it is given.
 */
#include <signal.h>
#include <sys/resource.h>

#include "lib/confine.h"
#include "lib/role.h"
#include "worker/web/jobs.h"
#include "worker/web/task.h"

/* Behind the limit in html.c, which ends a page more gently. */
#define CPU_SECONDS 10

int main(void) {
    role_start("kigi-web", SIGKILL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){ CPU_SECONDS, CPU_SECONDS });
    /* iconv loads a module for each character set. */
    confine(&(struct confinement){ .readable = WORDS("/usr/lib", "/usr/lib64") });
    task_receive();
    if (streq(pairs_get(&task.options, "job"), "web_search"))
        search_run();
    fetch_run();
}
