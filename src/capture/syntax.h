/* The parts of hc_events_parse(). docs/reference/events.md describes the syntax. */
#pragma once

#include "base/suggest.h"
#include "capture/events.h"
#include "host/pmu.h"

/* Goes through a buffer of NUL-terminated names. */
#define names_for_each(name, names)                                                          \
	for (const char *name = (names)->data; name && name < (names)->data + (names)->size; \
	     name += strlen(name) + 1)

/* hc_events_parse(), with the PMUs under `pmu_root`. */
int events_parse(struct hc_events *events, const char *text, const char *pmu_root,
		 struct hc_error *error);

/* Sets `type` and `config` for a hardware, software, cache or raw event. False for other names. */
bool syntax_find_name(const char *name, struct perf_event_attr *attr);

/* Offers those names. The suggestion borrows from `names`, as in syntax_offer(). */
void syntax_offer_names(struct suggestion *suggestion, struct buffer *names);

/* Offers each of the NUL-terminated `names`, which must not grow afterwards. */
void syntax_offer(struct suggestion *suggestion, const struct buffer *names);

/* Applies what stood between an event's slashes. `pmu` is NULL unless a PMU's name came before. */
int syntax_apply_terms(struct hc_event *event, const struct pmu *pmu, const char *terms,
		       struct hc_error *error);

/* Applies modifier letters. Those of a group add to those of its members. */
int syntax_apply_modifiers(struct hc_event *event, const char *letters, struct hc_error *error);

#define MODIFIER_LETTERS "ukhGHIpPSDeW"
