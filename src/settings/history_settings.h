/* The keys of [history]. They reach the history session as KEY=VALUE arguments. */
#pragma once

#include "base/buffer.h"
#include "base/suggest.h"
#include "config/ini.h"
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

/* Whether what was typed is one of our keys. If not, each of them is offered. */
bool history_settings_know(struct suggestion *key);

/* Parses and checks one value. */
int history_settings_set(struct history_settings *settings, const char *key, const char *value,
			 struct hc_error *error);

/* Appends each KEY=VALUE and a NUL. Equal settings give equal words, however they were spelt. */
void history_settings_put_words(const struct history_settings *settings, struct buffer *words);

/* The recorder's options, which borrow from `settings`. */
struct history_options history_settings_options(const struct history_settings *settings);
