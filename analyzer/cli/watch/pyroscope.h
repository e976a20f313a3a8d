/* Posts profiles to the /ingest endpoint of a Pyroscope server, through libcurl. */
#ifndef PROFINJ_CLI_WATCH_PYROSCOPE_H
#define PROFINJ_CLI_WATCH_PYROSCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TOKEN_VARIABLE "PYROSCOPE_AUTH_TOKEN"
#define USER_VARIABLE "PYROSCOPE_BASIC_AUTH_USER"

struct upload {
    const char *url;
    const char *tenant; /* or NULL */
    const char *name;   /* "service{label=value,...}" */
    uint64_t from;      /* seconds since 1970 */
    uint64_t until;
    const char *body; /* gzipped pprof */
    size_t size;
};

enum upload_outcome {
    UPLOAD_STORED,
    UPLOAD_LATER,   /* not stored; it may work later */
    UPLOAD_DENIED,  /* not stored, and no other will be: a wrong address or token */
    UPLOAD_INVALID, /* the server will never take this one */
    UPLOAD_UNKNOWN, /* it may have been stored, so it must not be sent again */
};

/* Loads libcurl and checks the token. Returns NULL, or what is wrong. Free it. */
char *pyroscope_init(void);

/* `*reason` is for the caller to free. It quotes neither the address nor the server's answer. */
enum upload_outcome pyroscope_send(const struct upload *upload, char **reason);

/*
 * Asks with a request that stores nothing. UPLOAD_LATER if no server answers, or only a gateway
 * whose server is down. `*reason` is as above.
 */
enum upload_outcome pyroscope_probe(const struct upload *upload, char **reason);

#endif
