/* A config while it is being read, one entry at a time. */
#pragma once

#include "settings/config.h"

enum {
	WARNING_LIMIT = 50,
};

extern const struct service *const services[SERVICE_LIMIT];

struct parser {
	struct config *config;
	const char *path;
	struct ini ini;
	unsigned warning_count;
	struct plan *session; /* of the entry in hand, in a [session-NAME] */
	struct service_settings services[SERVICE_LIMIT];
	unsigned service_lines[SERVICE_LIMIT]; /* of the last key of each; 0 if there is none */
};

PRINTF(3) void parser_warn(struct parser *parser, unsigned line, const char *format, ...);

/* The plan of that name, which is added if new. */
struct plan *parser_plan(struct parser *parser, const char *name, bool is_history,
			 struct hc_error *error);

/* Takes the entry that `ini` has just read. */
int parser_read_entry(struct parser *parser, struct hc_error *error);
