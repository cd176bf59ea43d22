/* Neither a read-only mount nor a network namespace stops a connect to a socket's path. */
#include "worker/cell/sockets.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/cell/guard.h"
#include "worker/cell/trail.h"

#define ABI_WITH_UNIX_SOCKETS 9
#define TABLE_LIMIT (64U << 20)

static int table = -1;

void sockets_start(void)
{
	if (landlock_abi() >= ABI_WITH_UNIX_SOCKETS)
		return;
	table = open("/proc/self/net/unix", O_RDONLY | O_CLOEXEC);
	if (table < 0)
		fatal("cannot list the host's sockets in order to hide them: %m");
}

void sockets_mask(void)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_STRV struct strv lines = { 0 };
	if (table < 0 || lseek(table, 0, SEEK_SET) < 0)
		return;
	file_read_fd(table, TABLE_LIMIT, &text);
	strv_split(&lines, buf_text(&text), "\n");
	STRV_EACH (line, &lines) {
		const char *path = strstr(line, " /");
		struct stat info;
		if (path && stat(path + 1, &info) == 0 && S_ISSOCK(info.st_mode))
			guard_hold(GUARD_MASK, path + 1);
	}
}
