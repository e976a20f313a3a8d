/* profinj push: sends a run to a Pyroscope server, one window at a time. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/files.h"
#include "analyzer/base/name_ids.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/observers.h"
#include "analyzer/cli/watch/pyroscope.h"
#include "analyzer/profile/follow.h"
#include "analyzer/views/export/formats.h"
#include "analyzer/views/render/messages.h"
#include "preload/common/compiler.h"

#define SECOND_NS UINT64_C(1000000000)
/* A wait is written up to 2 s after it happened. */
#define SETTLING_NS (3 * SECOND_NS)
#define STATE_NAME "pushed"

enum {
    LONGEST_BACKOFF_SECONDS = 30,
    STATE_DIGITS = 20,
};

/* Pyroscope files a whole profile under one kind, which it tells from the names of the types. */
static const struct pprof_kind kinds[] = {
    {"cpu", {{METRIC_CPU, "cpu"}}},
    {"wall", {{METRIC_WALL, "wall"}}},
    {"space",
     {{METRIC_ALLOC, "alloc_space"},
      {METRIC_ALLOCS, "alloc_objects"},
      {METRIC_LIVE, "inuse_space"}}},
    {"faults", {{METRIC_FAULTS, "faults"}}},
};

static const char *url, *service, *tenant, *state_option;
static struct text_list labels;
static uint64_t interval_ns = 10 * SECOND_NS;
static uint64_t retries = UINT64_MAX;
static bool once;

struct pusher {
    struct query query;
    struct follower follower; /* has the current window */
    char *run_directory;
    char *service;
    char *state_path;
    int state;          /* holds the time up to which windows may have been sent, and a lock */
    bool has_sent_part; /* of the current window */
    bool has_lost;
    bool may_be_down; /* the fate of the last profile is unknown */
    size_t sent;
};

static void pusher_deinit(struct pusher *pusher)
{
    follower_deinit(&pusher->follower);
    free(pusher->run_directory);
    free(pusher->service);
    free(pusher->state_path);
    close_keeping_errno(&pusher->state);
}

static bool save_state(const struct pusher *pusher, uint64_t realtime_ns)
{
    AUTO_FREE char *text = xasprintf("%0*" PRIu64 "\n", STATE_DIGITS, realtime_ns);
    if (pwrite(pusher->state, text, STATE_DIGITS + 1, 0) == STATE_DIGITS + 1 &&
        fdatasync(pusher->state) == 0)
        return true;
    message_print("%s: %m", pusher->state_path);
    return false;
}

static bool open_state(struct pusher *pusher)
{
    pusher->state = open(pusher->state_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (pusher->state < 0) {
        message_print("%s: %m; --state names another file to note what was sent",
                      pusher->state_path);
        return false;
    }
    if (flock(pusher->state, LOCK_EX | LOCK_NB) != 0) {
        message_print("%s: cannot lock it (%m); is another push sending this run?",
                      pusher->state_path);
        return false;
    }
    char text[STATE_DIGITS + 3] = "";
    ssize_t size = pread(pusher->state, text, sizeof(text) - 1, 0);
    if (size != 0 && (size != STATE_DIGITS + 1 || strspn(text, "0123456789") != STATE_DIGITS)) {
        message_print("%s: not a file that `profinj push` wrote", pusher->state_path);
        return false;
    }
    uint64_t sent_ns = strtoull(text, NULL, 10);
    pusher->follower.from_realtime_ns = MAX(pusher->follower.from_realtime_ns, sent_ns);
    return true;
}

/* Stays with one run, even if a newer one appears beside it. */
static bool find_run(struct pusher *pusher)
{
    struct warnings warnings = {0};
    struct dump_files files;
    AUTO_FREE char *error = NULL;
    bool is_found =
        dump_files_find(pusher->query.paths, pusher->query.path_count, &warnings, &files, &error);
    warnings_deinit(&warnings);
    if (!is_found) {
        message_print("%s", error);
        return false;
    }
    pusher->run_directory = path_directory(files.items[0].path);
    pusher->follower.from_realtime_ns = files.items[0].start_realtime_ns / SECOND_NS * SECOND_NS;
    pusher->query.paths = (const char *const *)&pusher->run_directory;
    pusher->query.path_count = 1;
    pusher->state_path =
        state_option ? xstrdup(state_option) : xasprintf("%s/" STATE_NAME, pusher->run_directory);
    dump_files_deinit(&files);
    return true;
}

/* The syntax of a name has no escapes. */
static char *plain_name(const char *text)
{
    char *name = xstrdup(text);
    for (char *c = name; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) || strchr("._-", *c) ? *c : '_');
    return name;
}

static char *series_name(const struct pusher *pusher, const struct dump_header *header)
{
    AUTO_FREE char *host = plain_name(header->host);
    char *name = header->rank < 0
                     ? xasprintf("%s{host=%s", pusher->service, host)
                     : xasprintf("%s{host=%s,rank=%d", pusher->service, host, header->rank);
    for (size_t i = 0; i <= labels.count; i++) {
        AUTO_FREE char *start = name;
        name =
            i < labels.count ? xasprintf("%s,%s", start, labels.items[i]) : xasprintf("%s}", start);
    }
    return name;
}

/* While a server is down behind its gateway, each profile that is sent would be lost. */
static bool server_is_up(struct pusher *pusher, const struct upload *upload, char **reason)
{
    if (!pusher->may_be_down)
        return true;
    AUTO_FREE char *answer = NULL;
    pusher->may_be_down = pyroscope_probe(upload, &answer) == UPLOAD_LATER;
    if (pusher->may_be_down)
        *reason = xstrdup(answer);
    return !pusher->may_be_down;
}

/* The state is saved first, so that a kill at any moment cannot lead to a second copy. */
static bool deliver(struct pusher *pusher, const struct upload *upload)
{
    const struct follower *window = &pusher->follower;
    struct readable when = readable_clock(window->from_realtime_ns);
    for (uint64_t attempt = 0, seconds = 1;; attempt++) {
        AUTO_FREE char *reason = NULL;
        bool is_up = server_is_up(pusher, upload, &reason);
        if (is_up && !pusher->has_sent_part && !save_state(pusher, window->to_realtime_ns))
            return false;
        enum upload_outcome outcome = is_up ? pyroscope_send(upload, &reason) : UPLOAD_LATER;
        if (outcome != UPLOAD_LATER && outcome != UPLOAD_DENIED) {
            if (outcome != UPLOAD_STORED)
                message_print("a profile of %s %s, and is not sent again: %s", when.text,
                              outcome == UPLOAD_INVALID ? "was refused" : "may be lost", reason);
            pusher->has_lost |= outcome != UPLOAD_STORED;
            pusher->may_be_down = outcome == UPLOAD_UNKNOWN;
            pusher->sent += outcome == UPLOAD_STORED;
            pusher->has_sent_part = true;
            return true;
        }
        if (!pusher->has_sent_part && !save_state(pusher, window->from_realtime_ns))
            return false;
        if (outcome == UPLOAD_DENIED || attempt == retries) {
            message_print("cannot send the window of %s: %s", when.text, reason);
            return false;
        }
        message_print("%s; trying again in %" PRIu64 " s", reason, seconds);
        sleep(seconds);
        seconds = MIN(seconds * 2, LONGEST_BACKOFF_SECONDS);
    }
}

static bool send_part(struct pusher *pusher, const struct profile *profile,
                      const struct pprof_part *part)
{
    AUTO_FREE char *body = NULL;
    AUTO_FREE char *name = series_name(pusher, part->header);
    size_t size;
    FILE *out = open_memstream(&body, &size);
    if (!out)
        alloc_fail();
    bool has_samples = pprof_write_part(profile, part, out);
    fclose(out);
    uint64_t from = pusher->follower.from_realtime_ns / SECOND_NS;
    uint64_t until = pusher->follower.to_realtime_ns / SECOND_NS;
    return !has_samples ||
           deliver(pusher, &(struct upload){url, tenant, name, from, until, body, size});
}

/* The last program of the first process, since a wrapper script ends with an exec. */
static const char *default_service(const struct profile *profile)
{
    const struct profile_process *last = profile->processes;
    for (size_t i = 1; i < profile->process_count; i++) {
        if (profile->processes[i].dump->header.pid == last->dump->header.pid)
            last = &profile->processes[i];
    }
    return last->name;
}

/* One profile of each kind for each host and rank. */
static bool send_window(struct pusher *pusher, const struct profile *profile)
{
    struct name_ids seen = {0};
    bool is_ok = true;
    pusher->has_sent_part = false;
    if (!pusher->service)
        pusher->service = plain_name(service ? service : default_service(profile));
    for (size_t i = 0, count = 0; is_ok && i < profile->process_count; i++) {
        const struct dump_header *header = &profile->processes[i].dump->header;
        AUTO_FREE char *key = xasprintf("%d %s", header->rank, header->host);
        if (name_id(&seen, key) <= count)
            continue;
        count++;
        for (size_t kind = 0; is_ok && kind < ARRAY_LENGTH(kinds); kind++)
            is_ok = send_part(pusher, profile, &(struct pprof_part){&kinds[kind], header});
    }
    name_ids_deinit(&seen);
    return is_ok;
}

static bool run_is_alive(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        if (process_is_alive(profile, &profile->processes[i]))
            return true;
    }
    return false;
}

static bool push_windows(struct pusher *pusher)
{
    struct follower *window = &pusher->follower;
    for (bool is_alive = false;;) {
        window->to_realtime_ns = (window->from_realtime_ns / interval_ns + 1) * interval_ns;
        uint64_t due_ns = window->to_realtime_ns + SETTLING_NS;
        while (is_alive && realtime_now_ns() < due_ns) {
            if (once)
                return true;
            sleep(1);
        }
        bool is_settled = realtime_now_ns() >= due_ns;
        AUTO_FREE char *error = NULL;
        AUTO_PROFILE struct profile *profile = load_profile(&pusher->query, &error);
        if (!profile) {
            message_print("%s", error);
            return false;
        }
        is_alive = run_is_alive(profile);
        if (is_alive && !is_settled)
            continue;
        if (!is_alive && window->from_realtime_ns >= window->newest_realtime_ns)
            return true;
        uint64_t horizon_ns = profile->start_realtime_ns + profile->horizon_ns;
        if (profile->horizon_ns && horizon_ns > window->from_realtime_ns + SECOND_NS / 10)
            message_print("the samples from %s to %s expired before they were sent",
                          readable_clock(window->from_realtime_ns).text,
                          readable_clock(horizon_ns).text);
        if (horizon_ns < window->to_realtime_ns && !send_window(pusher, profile))
            return false;
        window->from_realtime_ns = MAX(window->to_realtime_ns, horizon_ns);
    }
}

static int run_push(struct arguments *arguments)
{
    if (!url)
        return usage_error(arguments, "--url must name the server; there is no default");
    if ((!starts_with(url, "http://") && !starts_with(url, "https://")) || strpbrk(url, "?#"))
        return usage_error(arguments,
                           "--url must begin with http:// or https://, and have no query");
    if (interval_ns == 0 || interval_ns % SECOND_NS)
        return usage_error(arguments, "--interval must be a whole number of seconds");
    __attribute__((cleanup(pusher_deinit))) struct pusher pusher = {
        .query = arguments_query(arguments), .state = -1};
    if (pusher.query.path_count > 1)
        return usage_error(arguments, "push takes one run");
    pusher.query.follower = &pusher.follower;
    pusher.query.detail = DETAIL_PROCESSES;
    pusher.query.progress = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        for (const struct pprof_type *type = kinds[i].types; type->name; type++)
            pusher.query.metrics |= METRIC_BIT(type->metric);
    }
    AUTO_FREE char *error = pyroscope_init();
    if (error)
        message_print("%s", error);
    if (error || !find_run(&pusher) || !open_state(&pusher) || !push_windows(&pusher))
        return STATUS_BAD_INPUT;
    message_print("sent %zu profile%s of %s", pusher.sent, pusher.sent == 1 ? "" : "s",
                  pusher.run_directory);
    return pusher.has_lost ? STATUS_BAD_INPUT : STATUS_OK;
}

static char *check_label(const char *label)
{
    size_t length = 0;
    while (isalnum((unsigned char)label[length]) || label[length] == '_')
        length++;
    if (!isalpha((unsigned char)*label) || label[length] != '=' || !label[length + 1] ||
        strpbrk(label + length + 1, "{},=\r\n"))
        return xstrdup("expected NAME=VALUE, with letters, digits and _ in the name, and none of "
                       "{ } , = in the value");
    return NULL;
}

static char *check_name(const char *text)
{
    return *text && !strpbrk(text, "\r\n") ? NULL : xstrdup("expected a name on one line");
}

const struct command command_push = {
    .name = "push",
    .operands = "--url URL [PATH]",
    .summary = "Send a run to a Pyroscope server, window by window, until it ends",
    .description = "Each window is sent as pprof, with labels for the service, the host and the "
                   "rank. A file in the run's directory notes how far it got, so a restart sends "
                   "no window twice.\n"
                   "The token is read from " TOKEN_VARIABLE ". With " USER_VARIABLE
                   " it is that user's password, and otherwise a bearer token.",
    .groups = OPTIONS_PATHS | OPTIONS_FRAMES | OPTIONS_SYMBOLS,
    .options =
        (const struct option_spec[]){
            {"url", "URL", "The server's address", OPTION_TEXT, .target = &url},
            {"service", "NAME", "The service's name (default: the program's)", OPTION_TEXT,
             &service, .check = check_name},
            {"label", "NAME=VALUE", "Add a label", OPTION_LIST, &labels, .check = check_label},
            {"tenant", "ID", "The tenant, for a server that has several", OPTION_TEXT, &tenant,
             .check = check_name},
            {"interval", "TIME", "The length of a window (default: 10s)", OPTION_TIME,
             .target = &interval_ns},
            {"retries", "N", "Give up after N further attempts (default: never)", OPTION_COUNT,
             .target = &retries},
            {"state", "FILE", "Note what was sent in FILE, not in the run's directory", OPTION_TEXT,
             .target = &state_option},
            {"once", NULL, "Send the windows that are complete, and exit", OPTION_FLAG,
             .target = &once},
            {0},
        },
    .run = run_push,
};
