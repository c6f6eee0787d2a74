/* Where a fleet's ClickHouse is: http[s]://[USER@]HOST[:PORT][/DATABASE]. */
#pragma once

#include "base/error.h"

#define DEFAULT_DATABASE "hindcast"

struct fleet_address {
	char server[320]; /* scheme, host and port */
	char user[128];   /* "" for the server's default */
	char database[64];
};

/* No error repeats the text, since a mistaken one may hold a password. */
int fleet_address_parse(const char *text, struct fleet_address *address, struct hc_error *error);

/* Whether the name of a database or a cluster is one that is safe between quotes in SQL. */
bool fleet_is_plain_name(const char *name);
