/*
 * uprobes and kprobes, as events of the kernel's PMUs of those names. Such a probe belongs to its
 * descriptor, so nothing is left behind, however the recording ends.
 */
#pragma once

#include <hindcast/record.h>

#include "capture/events.h"
#include "tracepoints/formats.h"

/* Whether `text` begins like "uprobe:", "uretprobe:", "kprobe:" or "kretprobe:". */
bool probe_is_named(const char *text);

bool event_is_probe(const struct hc_event *event);
bool event_is_user_probe(const struct hc_event *event);

/* Adds the probe that all of `text` names. Forks, so call it before starting any thread. */
int probe_add(struct hc_events *events, const char *text, struct hc_error *error);

/* Has a probe's samples carry what its fields are read from. */
void probe_sample_registers(struct hc_event *event);

/* Its arguments, or what it returned. NULL past the last, and for any other event. */
const struct field_format *probe_field(const struct hc_event *event, size_t index);

/* Failed, if the sample lacks that register. */
struct reader probe_register(const struct hc_sample *sample, uint32_t number);
