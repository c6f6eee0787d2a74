/* Sends a base's history to ClickHouse, each step once. The store is its only queue. */
#pragma once

#include "fleet/clickhouse.h"

struct shipper;

struct shipper_options {
	struct clickhouse_options client;
	const char *store; /* borrowed; it need not exist yet */
	int directory;     /* borrowed; for the cursor */
	int64_t interval_ns;
	void (*notify)(const char *message); /* of each change between failing and working */
};

#define AUTO_SHIPPER CLEANUP(shipper_close)

struct shipper *shipper_open(const struct shipper_options *options, struct hc_error *error);
void shipper_close(struct shipper **shipper);

/*
 * Sends a batch if one is due at `now`, by the wall clock, and returns the time to wait before the
 * next call. A failure is kept in the cursor, and tried again.
 */
int64_t shipper_advance(struct shipper *shipper, int64_t now);
