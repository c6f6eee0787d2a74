/* From the options of `record` to the attributes of its events. */
#pragma once

#include "perfrecord/record_options.h"

int record_add_default_event(struct hc_events *events, struct hc_error *error);

/* Applies the options to the events and the triggers. What an event's terms have fixed stays. */
int record_set_attributes(struct record_options *options, struct hc_error *error);

/* Adds the event that samples nothing, and tells of tasks and their mappings. */
struct hc_event *record_add_side_band(struct hc_events *events,
				      const struct record_options *options, struct hc_error *error);
