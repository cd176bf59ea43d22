/*
 * An ordinary user has no cgroup to count on, and RLIMIT_AS breaks every runtime that reserves
 * address space. So init, which no command can stop, adds up what its descendants use.
 */
#include "worker/cell/work/limit.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/work/setting.h"
#include "worker/cell/work/stir.h"

#define MIB (INT64_C(1) << 20)
#define DEFAULT_TASKS 8192
#define PROC_FILE_LIMIT 8192
#define FIRST_TO_BE_KILLED "800"

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum { STAT_PARENT = 1, STAT_GROUP = 2, STAT_SESSION = 3, STAT_THREADS = 17, STAT_RSS = 21 };

struct task {
    pid_t pid, parent, group, session;
    int64_t threads, bytes;
    bool ours;
    char name[16];
};

struct census {
    struct task *tasks; /* in order of pid, and after take_census() only init's descendants */
    size_t count;
};

static int64_t machine_mib(void) {
    static int64_t mib;
    if (mib == 0)
        mib = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB;
    return mib;
}

static int64_t memory_mib(void) {
    return setting_limit("sandbox.max_memory_mb", machine_mib() * 3 / 4);
}

static int64_t task_limit(void) {
    return setting_limit("sandbox.max_processes", DEFAULT_TASKS);
}

int64_t limit_space(enum place_kind kind) {
    /* Files count as memory, and must leave enough of that to remove them with. */
    int64_t asked = setting_limit("sandbox.max_temp_mb", machine_mib() / 4);
    int64_t most = memory_mib() / 2;
    return MIN(asked, most) * (kind == PLACE_TEMP ? MIB : MIB / 4);
}

void limit_volunteer(void) {
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        file_write_fd(score, FIRST_TO_BE_KILLED, strlen(FIRST_TO_BE_KILLED));
}

void limit_command(void) {
    /* The margin lets the patrol see the limit passed. Init's own forks stay free. */
    rlim_t most = (rlim_t)task_limit() * 5 / 4;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0 ||
        setrlimit(RLIMIT_NPROC,
            &(struct rlimit){ MIN(limit.rlim_cur, most), MIN(limit.rlim_max, most) }) < 0)
        fatal("cannot limit the command's processes: %m");
}

static bool read_proc(pid_t pid, const char *name, struct buf *text) {
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    return file_read(AT_FDCWD, path, PROC_FILE_LIMIT, text);
}

static bool read_task(pid_t pid, struct task *task) {
    AUTO_BUF struct buf text = { 0 };
    if (!read_proc(pid, "stat", &text))
        return false;
    const char *name = strchr(buf_text(&text), '('), *end = strrchr(buf_text(&text), ')');
    if (name == NULL || end == NULL || strlen(end) < sizeof(") S"))
        return false;
    int64_t field[STAT_RSS + 1] = { 0 };
    char *at = (char *)end + strlen(") S");
    for (size_t i = 1; i < NITEMS(field); i++)
        field[i] = strtoll(at, &at, 10);
    *task = (struct task){ pid, (pid_t)field[STAT_PARENT], (pid_t)field[STAT_GROUP],
        (pid_t)field[STAT_SESSION], field[STAT_THREADS], field[STAT_RSS] * sysconf(_SC_PAGESIZE) };
    memcpy(task->name, name + 1, MIN((size_t)(end - name - 1), sizeof(task->name) - 1));
    return true;
}

static int compare_pids(const void *a, const void *b) {
    return ((const struct task *)a)->pid - ((const struct task *)b)->pid;
}

static int compare_sessions(const void *a, const void *b) {
    return ((const struct task *)a)->session - ((const struct task *)b)->session;
}

static void keep_descendants(struct census *census) {
    struct task *tasks = census->tasks;
    pid_t self = getpid();
    qsort(tasks, census->count, sizeof(*tasks), compare_pids);
    /* A parent comes before its children unless the ids have wrapped, so few rounds will do. */
    for (bool grew = true; grew;) {
        grew = false;
        for (struct task *task = tasks; task < tasks + census->count; task++) {
            const struct task *parent = bsearch(
                &(struct task){ task->parent }, tasks, census->count, sizeof(*tasks), compare_pids);
            if (!task->ours && task->pid != self &&
                (self == 1 || task->parent == self || (parent && parent->ours)))
                task->ours = grew = true;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < census->count; i++)
        if (tasks[i].ours)
            tasks[kept++] = tasks[i];
    census->count = kept;
}

static struct census take_census(struct buf *room) {
    DIR *proc = opendir("/proc");
    struct task task;
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && read_task(pid, &task))
            buf_add(room, &task, sizeof(task));
    }
    if (proc)
        closedir(proc);
    struct census census = { (void *)room->data, room->len / sizeof(task) };
    if (census.count > 0)
        keep_descendants(&census);
    return census;
}

/* Each job leads a session, so a session is as near as the kernel comes to one command. */
static pid_t largest_session(const struct census *census) {
    pid_t largest = 0;
    int64_t most = 0, run = 0;
    qsort(census->tasks, census->count, sizeof(*census->tasks), compare_sessions);
    for (size_t i = 0; i < census->count; i++) {
        const struct task *task = &census->tasks[i];
        run = task->threads + (i > 0 && task[-1].session == task->session ? run : 0);
        if (run > most) {
            most = run;
            largest = task->session;
        }
    }
    return largest;
}

static bool is_job(const struct task *task) {
    return task->parent == getpid() && task->pid == task->session &&
        streq(task->name, "kigi-worker");
}

static void limit_tasks(const struct census *census, void (*tell)(const char *notice)) {
    int64_t threads = 0;
    for (size_t i = 0; i < census->count; i++)
        threads += census->tasks[i].threads;
    if (threads <= task_limit())
        return;
    AUTO_FREE char *notice = xasprintf("killed a command, because more than %" PRId64
                                       " processes and threads ran (sandbox.max_processes)",
        task_limit());
    tell(notice);
    pid_t session = largest_session(census);
    const struct task *end = census->tasks + census->count;
    pid_t spared = 0;
    for (const struct task *task = census->tasks; task < end; task++)
        spared = task->session == session && is_job(task) ? task->group : spared;
    /* No fork outruns a signal to its group. */
    for (const struct task *task = census->tasks; task < end; task++)
        if (task->session == session && !is_job(task))
            kill(task->group > 1 && task->group != spared ? -task->group : task->pid, SIGKILL);
}

static int64_t kilobytes(const struct buf *text, const char *label) {
    const char *at = strstr(buf_text(text), label);
    return at ? strtoll(at + strlen(label), NULL, 10) * 1024 : 0;
}

/* Slow, but counts what processes share only once, and no file that can be read again. */
static void weigh(struct task *task) {
    AUTO_BUF struct buf text = { 0 };
    if (read_proc(task->pid, "smaps_rollup", &text))
        task->bytes = kilobytes(&text, "\nPss_Anon:") + kilobytes(&text, "\nPss_Shmem:") +
            kilobytes(&text, "\nSwapPss:");
}

static int64_t temporary_bytes(void) {
    int64_t bytes = 0;
    struct statvfs space;
    for (const struct place *place = plan.places; place < plan.places + plan.count; place++)
        if (getpid() == 1 && (place->kind == PLACE_TEMP || place->kind == PLACE_PRIVATE) &&
            statvfs(place->path, &space) == 0)
            bytes += (int64_t)((space.f_blocks - space.f_bfree) * space.f_frsize);
    return bytes;
}

/* Returns the heaviest task if the cell is over its limit. */
static const struct task *find_excess(const struct census *census, bool exactly) {
    int64_t bytes = temporary_bytes();
    const struct task *heaviest = NULL;
    for (struct task *task = census->tasks; task < census->tasks + census->count; task++) {
        if (exactly)
            weigh(task);
        bytes += task->bytes;
        if (!is_job(task) && (heaviest == NULL || task->bytes > heaviest->bytes))
            heaviest = task;
    }
    return bytes > memory_mib() * MIB ? heaviest : NULL;
}

static void limit_memory(const struct census *census, void (*tell)(const char *notice)) {
    if (find_excess(census, false) == NULL)
        return;
    for (const struct task *task = find_excess(census, true); task && task->bytes > 0;
         task = find_excess(census, false)) {
        AUTO_FREE char *notice = xasprintf("killed %s, because commands used more than "
                                           "%" PRId64 " MiB of memory (sandbox.max_memory_mb)",
            task->name, memory_mib());
        tell(notice);
        kill(task->pid, SIGKILL);
        census->tasks[task - census->tasks].bytes = 0;
    }
}

/* Whether the census is as the last one, to a MiB a process. */
static bool is_steady(const struct census *census) {
    static int64_t last;
    int64_t before = last;
    last = 0;
    for (size_t i = 0; i < census->count; i++)
        last += census->tasks[i].pid + census->tasks[i].threads + census->tasks[i].bytes / MIB;
    return last == before;
}

int limit_patrol(void (*tell)(const char *notice)) {
    static int rest_ms;
    AUTO_BUF struct buf room = { 0 };
    struct census census = take_census(&room);
    if (census.count == 0)
        return LIMIT_PATROL_MS;
    rest_ms = stir_is_wanted() && is_steady(&census) ? MIN(2 * rest_ms, STIR_QUIET_PATROL_MS) : 0;
    limit_tasks(&census, tell);
    limit_memory(&census, tell);
    return rest_ms = MAX(rest_ms, LIMIT_PATROL_MS);
}
