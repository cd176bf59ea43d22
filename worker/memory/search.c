/* Ranking passages, and putting them into words for the model. */
#include <math.h>
#include <sys/param.h>

#include "worker/memory/index.h"
#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"
#include "worker/memory/terms.h"

#define QUERY_LIMIT 8000
#define RESULTS_LIMIT 50
#define SEARCH_ROOM 64000
#define CANDIDATES_PER_RESULT 3
#define STALE_DAYS 1
#define VERY_STALE_DAYS 30

static struct passages compare(bool patient) {
    /* The passages point into it. */
    static struct strv files;
    AUTO_FREE char *query = xstrndup(task_argument("query"), QUERY_LIMIT);
    store_list(&files);
    return index_compare(&files, query, patient);
}

static double source_weight(enum source source) {
    AUTO_FREE char *name = xasprintf("search.source_weights.%s", source_names[source]);
    return task_number(name, 1);
}

static int best_first(const void *one, const void *other) {
    const struct passage *a = one, *b = other;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->id < b->id) - (a->id > b->id);
}

/* Keeps those that are relevant, the best first. Age lowers the rank, but hides nothing. */
static void rank(struct passages *all, double least, unsigned left_out) {
    double by_meaning = task_number("search.vector_weight", 0.7),
           by_words = task_number("search.text_weight", 0.3);
    double half_life = task_flag("search.temporal_decay.enabled", true)
        ? task_number("search.temporal_decay.half_life_days", 7)
        : INFINITY;
    double weights[] = { source_weight(SOURCE_GLOBAL), source_weight(SOURCE_WORKSPACE),
        source_weight(SOURCE_SESSION), 0 };
    size_t kept = 0;
    for (size_t i = 0; i < all->len; i++) {
        struct passage passage = all->item[i];
        enum source source = store_source(passage.file);
        double relevance = isnan(passage.meaning) || by_meaning == 0
            ? passage.words
            : (by_meaning * fmax(passage.meaning, 0) + by_words * passage.words) /
                (by_meaning + by_words);
        relevance *= weights[source];
        passage.score = relevance * exp2(-passage.age_days / half_life);
        if (relevance > 0 && relevance >= least && !(left_out & 1U << source))
            all->item[kept++] = passage;
    }
    all->len = kept;
    if (kept > 1)
        qsort(all->item, kept, sizeof(*all->item), best_first);
}

/* Maximal marginal relevance: each place goes to the passage that adds most to those before it. */
static void diversify(struct passage *passages, size_t count) {
    double lambda = task_number("search.mmr.lambda", 0.7);
    for (size_t place = 1; place < count; place++) {
        size_t best = place;
        for (size_t i = place; i < count; i++) {
            passages[i].repeats = fmax(
                passages[i].repeats, terms_overlap(passages[i].text, passages[place - 1].text));
            if (lambda * (passages[i].score - passages[best].score) >
                (1 - lambda) * (passages[i].repeats - passages[best].repeats))
                best = i;
        }
        struct passage chosen = passages[best];
        passages[best] = passages[place];
        passages[place] = chosen;
    }
}

static void add_passage(const struct passage *passage) {
    buf_printf(&task.text, "[%s, line %jd, score %.2f", passage->file, (intmax_t)passage->line,
        passage->score);
    if (passage->age_days >= STALE_DAYS)
        buf_printf(&task.text, "; %.0f days old: %s", ceil(passage->age_days),
            passage->age_days >= VERY_STALE_DAYS ? "likely out of date, so verify it before any use"
                                                 : "check that it still holds");
    size_t len = strlen(passage->text);
    while (len > 0 && passage->text[len - 1] == '\n')
        len--;
    buf_printf(&task.text, "]\n%.*s\n\n", (int)len, passage->text);
}

static void add_best(struct passages *ranked, size_t room) {
    int64_t asked = pairs_num(&task.arguments, "max_results", 0);
    size_t wanted = asked > 0 ? (size_t)MIN(asked, RESULTS_LIMIT)
                              : (size_t)task_number("search.max_results", 6);
    bool varied = task_flag("search.mmr.enabled", false);
    size_t count = MIN(ranked->len, varied ? wanted * CANDIDATES_PER_RESULT : wanted);
    for (size_t i = 0; i < count; i++)
        index_load(&ranked->item[i]);
    if (varied)
        diversify(ranked->item, count);
    for (size_t i = 0; i < MIN(count, wanted); i++)
        if (task.text.len + strlen(ranked->item[i].text) <= room)
            add_passage(&ranked->item[i]);
}

void search_run(void) {
    struct passages all = compare(true);
    rank(&all, task_number("search.min_score", 0.35), 0);
    add_best(&all, SEARCH_ROOM);
    if (task.text.len == 0)
        buf_puts(&task.text, "Nothing in memory matches. memory_get with no path lists its files.");
}

/* A preference holds whatever the task is, so a short file of lasting notes is given whole. */
static bool add_whole(const char *name, size_t room) {
    AUTO_BUF struct buf text = { 0 };
    if (source_weight(store_source(name)) == 0 || !store_read(name, &text) || text.len == 0 ||
        text.len > room)
        return false;
    buf_printf(&task.text, "[%s]\n%s\n", name, text.data);
    return true;
}

void search_recall(void) {
    size_t room = (size_t)pairs_num(&task.arguments, "room", 0);
    double least = task_number("initial_injection.min_score", 0);
    unsigned given = 0;
    for (const char *const *name = WORDS("global", "workspace"); *name && least == 0; name++)
        given |= add_whole(*name, room / 3) ? 1U << store_source(*name) : 0;
    struct passages all = compare(false);
    rank(&all, least, given);
    add_best(&all, room);
}

void search_known(void) {
    const char *setting =
        pairs_get(&task.options, "compaction.memory_flush.semantic_dedup_threshold");
    double threshold = setting ? strtod(setting, NULL) : 0.92;
    struct passages all = compare(false);
    for (size_t i = 0; i < all.len && task.text.len == 0; i++)
        if (all.item[i].meaning >= threshold)
            buf_puts(&task.text, all.item[i].file);
}
