/*
 * A pack is its objects, a table of them, and their number. Packs rather than a file for each
 * object, so that a first checkpoint costs one creation and one sync, however many files it holds.
 */
#include "worker/checkpoint/store.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sha2.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/log.h"

#define PACK_SUFFIX ".pack"
#define ROOT_SUFFIX ".root"
#define INCOMING "incoming"
#define WRITE_BUFFER (1U << 18)
/* A sweep leaves a pack alone if it is all alive and holds at least this share of the store. */
#define LARGE_SHARE 8

/* Little-endian. */
struct listing {
    struct digest digest;
    uint64_t offset, size;
};

struct object {
    struct listing listing;
    uint32_t pack; /* from 1, so that 0 marks a free slot */
    unsigned rank : 31, visited : 1;
};

struct pack {
    char *name;
    int fd;
    int64_t bytes, kept;
};

static struct {
    int directory, lock;
    struct pack *packs;
    size_t pack_count;
    struct object *slots;
    size_t capacity, count;
    FILE *incoming;
    struct buf table; /* of the incoming pack */
    uint64_t written;
} store;

bool digest_equal(const struct digest *a, const struct digest *b) {
    return memcmp(a, b, sizeof(*a)) == 0;
}

void digest_of(const void *data, size_t len, struct digest *digest) {
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, data, len);
    SHA256Final(digest->byte, &context);
}

char *digest_print(const struct digest *digest, char text[HASH_TEXT_SIZE]) {
    for (size_t i = 0; i < sizeof(digest->byte); i++)
        snprintf(text + 2 * i, 3, "%02x", digest->byte[i]);
    return text;
}

bool digest_parse(const char *text, struct digest *digest) {
    if (strspn(text, "0123456789abcdef") != 2 * sizeof(digest->byte))
        return false;
    for (size_t i = 0; i < sizeof(digest->byte); i++)
        digest->byte[i] = (uint8_t)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
    return true;
}

/* The object's slot, or the free one where it would go. */
static struct object *slot_for(const struct digest *digest) {
    size_t at = 0;
    memcpy(&at, digest, sizeof(at));
    for (;; at++) {
        struct object *slot = &store.slots[at & (store.capacity - 1)];
        if (slot->pack == 0 || digest_equal(&slot->listing.digest, digest))
            return slot;
    }
}

static void make_room(size_t more) {
    struct object *old = store.slots;
    size_t old_capacity = store.capacity;
    while (store.capacity * 3 <= (store.count + more) * 4)
        store.capacity = MAX(64, store.capacity * 2);
    if (store.capacity == old_capacity)
        return;
    store.slots = xcalloc(store.capacity, sizeof(*store.slots));
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].pack)
            *slot_for(&old[i].listing.digest) = old[i];
    free(old);
}

static void remember(const struct listing *listing, size_t pack) {
    struct object *slot = slot_for(&listing->digest);
    store.count += slot->pack == 0;
    *slot = (struct object){ *listing, (uint32_t)pack };
}

static void add_pack(const char *name, int fd, int64_t bytes) {
    store.packs = xreallocarray(store.packs, store.pack_count + 1, sizeof(*store.packs));
    store.packs[store.pack_count++] = (struct pack){ xstrdup(name), fd, bytes };
}

/* A damaged one holds nothing, and so goes at the next sweep. */
static void load_pack(const char *name) {
    int fd = openat(store.directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END), end = size - (off_t)sizeof(uint64_t);
    uint64_t count = 0;
    if (size < 0)
        fatal("cannot read the checkpoints' file %s: %m", name);
    add_pack(name, fd, size);
    if (pread(fd, &count, sizeof(count), end) != sizeof(count) ||
        (count = le64toh(count)) > (uint64_t)end / sizeof(struct listing))
        return;
    AUTO_FREE struct listing *table = xreallocarray(NULL, count + 1, sizeof(*table));
    ssize_t len = (ssize_t)(count * sizeof(*table));
    if (pread(fd, table, (size_t)len, end - len) != len)
        return;
    make_room(count);
    for (size_t i = 0; i < count; i++)
        if (le64toh(table[i].size) <= (uint64_t)end)
            remember(&table[i], store.pack_count);
}

char *store_path(const char *session) {
    return xasprintf("%.*s/" STORE_NAME, (int)(strrchr(session, '/') - session), session);
}

void store_open(const char *session) {
    AUTO_FREE char *path = store_path(session);
    umask(077);
    mkdir(path, 0700);
    DIR *listing = opendir(path);
    /* NFS locks only a file that is open for writing. */
    if (listing == NULL || (store.directory = fcntl(dirfd(listing), F_DUPFD_CLOEXEC, 0)) < 0 ||
        (store.lock = openat(store.directory, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0 ||
        flock(store.lock, LOCK_EX) < 0)
        fatal("cannot use %s: %m", path);
    unlinkat(store.directory, INCOMING, 0);
    /* kigi-prune goes by the directory's time. */
    futimens(store.directory, NULL);
    make_room(1);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (has_suffix(entry->d_name, PACK_SUFFIX))
            load_pack(entry->d_name);
    closedir(listing);
}

void store_unlock(void) {
    flock(store.lock, LOCK_UN);
}

void store_close(void) {
    for (size_t i = 0; i < store.pack_count; i++) {
        close(store.packs[i].fd);
        free(store.packs[i].name);
    }
    close(store.lock);
    close(store.directory);
    free(store.packs);
    free(store.slots);
    memset(&store, 0, sizeof(store));
}

int store_directory(void) {
    return store.directory;
}

int64_t store_bytes(void) {
    int64_t bytes = 0;
    for (size_t i = 0; i < store.pack_count; i++)
        bytes += store.packs[i].bytes;
    return bytes;
}

size_t store_pack_count(void) {
    return store.pack_count;
}

bool store_has(const struct digest *digest) {
    return slot_for(digest)->pack != 0;
}

static bool read_object(const struct object *object, struct buf *out) {
    size_t size = le64toh(object->listing.size);
    struct digest found;
    out->len = 0;
    if (object->pack == 0 || object->pack > store.pack_count ||
        pread(store.packs[object->pack - 1].fd, buf_reserve(out, size), size,
            (off_t)le64toh(object->listing.offset)) != (ssize_t)size)
        return false;
    buf_commit(out, size);
    digest_of(out->data, size, &found);
    return digest_equal(&found, &object->listing.digest);
}

bool store_get(const struct digest *digest, struct buf *out) {
    return read_object(slot_for(digest), out);
}

static _Noreturn void give_up(void) {
    int cause = errno;
    unlinkat(store.directory, INCOMING, 0);
    fatal("cannot write the checkpoint: %s", strerror(cause));
}

static struct listing append(const void *data, size_t len, const struct digest *digest) {
    static char buffer[WRITE_BUFFER];
    if (store.incoming == NULL) {
        int fd = openat(store.directory, INCOMING, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0 || !(store.incoming = fdopen(fd, "w")))
            give_up();
        setbuffer(store.incoming, buffer, sizeof(buffer));
    }
    struct listing listing = { *digest, htole64(store.written), htole64(len) };
    if (fwrite(data, 1, len, store.incoming) != len)
        give_up();
    buf_add(&store.table, &listing, sizeof(listing));
    store.written += len;
    return listing;
}

void store_put(const void *data, size_t len, struct digest *digest) {
    digest_of(data, len, digest);
    if (store_has(digest))
        return;
    struct listing listing = append(data, len, digest);
    make_room(1);
    remember(&listing, store.pack_count + 1);
}

static void finish_pack(void) {
    if (store.incoming == NULL)
        return;
    AUTO_FREE char *name = xasprintf("%08x%08x" PACK_SUFFIX, arc4random(), arc4random());
    uint64_t count = htole64(store.table.len / sizeof(struct listing));
    buf_add(&store.table, &count, sizeof(count));
    int fd = fcntl(fileno(store.incoming), F_DUPFD_CLOEXEC, 0);
    if (fwrite(store.table.data, store.table.len, 1, store.incoming) != 1 ||
        fclose(store.incoming) != 0 || fdatasync(fd) < 0 ||
        renameat(store.directory, INCOMING, store.directory, name) < 0)
        give_up();
    add_pack(name, fd, (int64_t)(store.written + store.table.len));
    buf_free(&store.table);
    store.incoming = NULL;
    store.written = 0;
}

static char *root_name(const struct digest *root) {
    return xasprintf("%s" ROOT_SUFFIX, digest_print(root, (char[HASH_TEXT_SIZE]){ 0 }));
}

void store_commit(const struct digest *root) {
    AUTO_FREE char *name = root_name(root);
    finish_pack();
    /* Truncation sets the time. */
    AUTO_CLOSE int fd =
        openat(store.directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        give_up();
}

bool store_keeps(const struct digest *root) {
    AUTO_FREE char *name = root_name(root);
    return faccessat(store.directory, name, F_OK, 0) == 0 && store_has(root);
}

void store_forget(const struct digest *root) {
    AUTO_FREE char *name = root_name(root);
    unlinkat(store.directory, name, 0);
}

int64_t store_rank(const struct digest *digest, uint32_t rank) {
    struct object *object = slot_for(digest);
    if (object->pack == 0 || object->rank)
        return 0;
    object->rank = rank;
    return (int64_t)(le64toh(object->listing.size) + sizeof(struct listing));
}

bool store_visit(const struct digest *digest) {
    struct object *object = slot_for(digest);
    bool first = object->pack && !object->visited;
    object->visited |= first;
    return first;
}

static bool is_kept(const struct object *object, uint32_t last) {
    return object->rank > 0 && object->rank <= last;
}

static bool stays(const struct pack *pack, int64_t total) {
    return pack->kept + (int64_t)sizeof(uint64_t) == pack->bytes &&
        pack->bytes >= total / LARGE_SHARE;
}

void store_sweep(uint32_t last) {
    const struct object *end = store.slots + store.capacity;
    AUTO_BUF struct buf contents = { 0 };
    int64_t total = store_bytes();
    size_t count = store.pack_count;
    for (const struct object *object = store.slots; object < end; object++)
        if (is_kept(object, last))
            store.packs[object->pack - 1].kept +=
                (int64_t)(le64toh(object->listing.size) + sizeof(struct listing));
    /* A damaged object is dropped, so that the next checkpoint stores it afresh. */
    for (const struct object *object = store.slots; object < end; object++)
        if (is_kept(object, last) && !stays(&store.packs[object->pack - 1], total) &&
            read_object(object, &contents))
            append(contents.data, contents.len, &object->listing.digest);
    finish_pack();
    if (fsync(store.directory) < 0)
        give_up();
    for (size_t i = 0; i < count; i++)
        if (!stays(&store.packs[i], total))
            unlinkat(store.directory, store.packs[i].name, 0);
}
