#include "analyzer/cli/watch/pyroscope.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/library.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

/* clang-format off */
#define FUNCTIONS(X) \
    X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_setopt) X(curl_easy_getinfo) \
    X(curl_easy_perform) X(curl_easy_strerror) X(curl_easy_escape) X(curl_free) \
    X(curl_slist_append) X(curl_slist_free_all)
/* clang-format on */

static const long connect_seconds = 10, request_seconds = 60;

static struct {
    FUNCTIONS(LIBRARY_MEMBER)
} lib;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *pyroscope_init(void)
{
    const char *token = variable(TOKEN_VARIABLE);
    if (token && strpbrk(token, "\r\n"))
        return xstrdup(TOKEN_VARIABLE " has a line break in it");
#define ROW(function) {#function, &lib.function},
    const struct library_function functions[] = {FUNCTIONS(ROW){0}};
    return library_load((const char *[]){"libcurl.so.4", "libcurl-gnutls.so.4", NULL}, functions);
}

static size_t discard(const char *bytes, size_t size, size_t count, void *unused)
{
    (void)bytes;
    (void)unused;
    return size * count;
}

static void set_address(CURL *curl, const struct upload *upload, bool is_probe)
{
    size_t length = strlen(upload->url);
    while (upload->url[length - 1] == '/')
        length--;
    const char *path = "/ingest";
    if (length > strlen(path) &&
        memcmp(upload->url + length - strlen(path), path, strlen(path)) == 0)
        path = "";
    char *name = lib.curl_easy_escape(curl, upload->name, 0);
    AUTO_FREE char *query =
        xasprintf("?name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=profinj", name,
                  upload->from, upload->until);
    AUTO_FREE char *url =
        xasprintf("%.*s%s%s", (int)length, upload->url, path, is_probe ? "" : query);
    lib.curl_free(name);
    lib.curl_easy_setopt(curl, CURLOPT_URL, url);
}

static struct curl_slist *set_headers(CURL *curl, const struct upload *upload)
{
    struct curl_slist *headers =
        lib.curl_slist_append(NULL, "Content-Type: application/octet-stream");
    const char *token = variable(TOKEN_VARIABLE), *user = variable(USER_VARIABLE);
    if (token && user) {
        lib.curl_easy_setopt(curl, CURLOPT_USERNAME, user);
        lib.curl_easy_setopt(curl, CURLOPT_PASSWORD, token);
    } else if (token) {
        AUTO_FREE char *header = xasprintf("Authorization: Bearer %s", token);
        headers = lib.curl_slist_append(headers, header);
    }
    if (upload->tenant) {
        AUTO_FREE char *header = xasprintf("X-Scope-OrgID: %s", upload->tenant);
        headers = lib.curl_slist_append(headers, header);
    }
    lib.curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    return headers;
}

static enum upload_outcome outcome_of_status(long status)
{
    if (status / 100 == 2)
        return UPLOAD_STORED;
    /* A gateway has lost the answer of the server behind it. */
    if (status == 502 || status == 504)
        return UPLOAD_UNKNOWN;
    if (status == 408 || status == 429 || status / 100 == 5)
        return UPLOAD_LATER;
    return status == 400 || status == 413 || status == 422 ? UPLOAD_INVALID : UPLOAD_DENIED;
}

static enum upload_outcome outcome_of_failure(CURL *curl, CURLcode code)
{
    if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
        code == CURLE_PEER_FAILED_VERIFICATION)
        return UPLOAD_DENIED;
    long sent = 0;
    lib.curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    return sent ? UPLOAD_UNKNOWN : UPLOAD_LATER;
}

/* Each has a new connection: on a reused one that breaks, libcurl would send it a second time. */
static enum upload_outcome request(const struct upload *upload, bool is_probe, char **reason)
{
    CURL *curl = lib.curl_easy_init();
    if (!curl)
        alloc_fail();
    set_address(curl, upload, is_probe);
    struct curl_slist *headers = set_headers(curl, upload);
    lib.curl_easy_setopt(curl, CURLOPT_USERAGENT, "profinj/" PROFINJ_VERSION);
    if (is_probe) {
        lib.curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else {
        lib.curl_easy_setopt(curl, CURLOPT_POSTFIELDS, upload->body);
        lib.curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
    }
    lib.curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    lib.curl_easy_setopt(curl, CURLOPT_TIMEOUT, request_seconds);
    lib.curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    CURLcode code = lib.curl_easy_perform(curl);
    long status = 0;
    lib.curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    bool is_answered = status >= 200;
    enum upload_outcome outcome =
        is_answered ? outcome_of_status(status) : outcome_of_failure(curl, code);
    if (is_probe)
        outcome = !is_answered || (status >= 502 && status <= 504) ? UPLOAD_LATER : UPLOAD_STORED;
    *reason = is_answered ? xasprintf("the server answered with HTTP status %ld%s", status,
                                      status == 401 || status == 403 ? "; check " TOKEN_VARIABLE
                                                                       " and --tenant"
                                                                     : "")
                          : xstrdup(lib.curl_easy_strerror(code));
    lib.curl_easy_cleanup(curl);
    lib.curl_slist_free_all(headers);
    return outcome;
}

enum upload_outcome pyroscope_send(const struct upload *upload, char **reason)
{
    return request(upload, false, reason);
}

enum upload_outcome pyroscope_probe(const struct upload *upload, char **reason)
{
    return request(upload, true, reason);
}
