/* A name in the cell for a user from a directory service, whose socket no tool can reach. */
#pragma once

#include <sys/types.h>

struct user {
    struct user *next;
    uid_t id;
    const char *home;
};

/* Those in the host's /etc/passwd. */
const struct user *account_users(void);
/* Asks the directory service, unless /etc/passwd has the user. Comes before the namespaces. */
void account_look_up(void);
/* Inside the view: covers /etc/passwd and /etc/group with copies that hold what was found. */
void account_publish(void);
