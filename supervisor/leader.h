/* The leader: like sshd's listener, it starts sessions and hands clients to them. */

#define LEADER_PROGRAM "kigi-leader"
#define LEADER_SOCKET "leader.sock"
#define LEADER_LOCK "leader.lock"

/* What a leader is started with. Its standard error is its log. */
enum { LEADER_LISTENER_FD = 3, LEADER_LOCK_FD };

/* Whether the other end of a connection is this user's. */
bool leader_is_own(int fd);
_Noreturn void leader_run(void);
