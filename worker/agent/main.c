/* kigi-agent: holds the conversation and speaks to the model. It has two sockets and no more. */
#include <signal.h>
#include <sys/utsname.h>

#include "lib/confine.h"
#include "lib/role.h"
#include "worker/agent/agent.h"
#include "worker/agent/catalog.h"
#include "worker/agent/memory.h"
#include "worker/agent/notice.h"
#include "worker/agent/turn.h"

int main(void) {
    role_start("kigi-agent", SIGKILL);
    struct utsname system;
    uname(&system);
    agent.os = xasprintf("%s %s", system.sysname, system.machine);
    confine(&(struct confinement){ 0 });
    agent_start(ROLE_FD);
    for (;;) {
        if (agent.in_turn)
            turn_run();
        else if (agent.wants_models)
            catalog_report();
        else
            agent_wait(memory_tend(notice_idle()));
    }
}
