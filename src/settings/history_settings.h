/* The keys of [history]. They reach the history session as KEY=VALUE arguments. */
#pragma once

#include "config/keys.h"
#include "history/history.h"

#define HISTORY_SESSION "history"

struct history_settings {
	char cgroup[INI_VALUE_SIZE];
	char event[INI_VALUE_SIZE];
	uint64_t frequency;
	bool frame_pointers_only;
	bool waits;
	int64_t wait_threshold_ns;
	uint64_t max_size;
	int64_t max_age_ns;
	double cpu_budget; /* where 1 is a whole CPU; 0 for auto */
};

extern const struct history_settings history_defaults;
extern const struct config_key history_keys[];

/* Whether the recorder would take them. */
int history_settings_check(const struct history_settings *settings, struct hc_error *error);

/* For a key elsewhere that takes what `frequency` takes here. */
value_reader history_read_frequency;

/* The recorder's options, which borrow from `settings`. */
struct history_options history_settings_options(const struct history_settings *settings);
