/* What the sources of lib/, policy/ and the supervisor include. */
#pragma once

#include <bsd/sys/queue.h>
#include <ctype.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/file.h"
#include "lib/json.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "lib/role.h"
#include "lib/shell.h"
#include "lib/text.h"
#include "lib/tool.h"
