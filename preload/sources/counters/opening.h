/* Opens the events that the user named, and reports failures. Call with signals blocked. */
#ifndef PROFINJ_SOURCES_COUNTERS_OPENING_H
#define PROFINJ_SOURCES_COUNTERS_OPENING_H

#include "preload/dump/live.h"
#include "preload/sources/counters/event_set.h"

/* As event_open(), into `opened` with these perf_option bits. */
int event_open_on(struct thread *thread, const struct event *event, struct perf_event_attr *attr,
                  unsigned options, struct event_set *opened);

/* As event_explain(), but it knows of PROFINJ_PERF. */
const char *event_refusal(const struct event *event, int error);

/* Parses a name from a variable, or says what is wrong with it. */
bool event_parse_setting(const char *variable, struct substring text, struct event *event);

/*
 * Adds an event's record to the dump, and warns if opening it with `attr` gave `error`. NULL if the
 * dump is full.
 */
struct dump_counter *event_record(struct live_space *space, const char *variable,
                                  const struct event *event, const struct perf_event_attr *attr,
                                  int error);

#endif
