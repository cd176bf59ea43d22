/* What each file of the supervisor includes. A module's contract is in its folder's header. */
#pragma once

#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>

#include "lib/includes.h"
#include "policy/glob.h"
#include "policy/host.h"
#include "policy/rule.h"
#include "policy/sandbox.h"

/* Each uses types of those above it. */
/* clang-format off */
#include "supervisor/base/base.h"
#include "supervisor/front/front.h"
#include "supervisor/auth/auth.h"
#include "supervisor/sandbox/sandbox.h"
#include "supervisor/config/config.h"
#include "supervisor/call/call.h"
#include "supervisor/session/session.h"
/* clang-format on */
