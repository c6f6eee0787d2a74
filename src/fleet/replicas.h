/* The fleet's tables are not replicated, so a cluster must send each insert to every replica. */
#pragma once

#include "fleet/clickhouse.h"

/*
 * Refuses a cluster that one of the servers does not know, or in which a shard of several replicas
 * has internal_replication. A server too old to say is tried with a few rows in scratch tables,
 * and for that all of the cluster must be among `servers`.
 */
int replicas_check(struct clickhouse *const *servers, size_t count, const char *cluster,
		   struct hc_error *error);
