/* The keys of [fleet], which run the shipper. */
#pragma once

#include "settings/service.h"

enum fleet_key {
	FLEET_KEY_URL,
	FLEET_KEY_PASSWORD_FILE,
	FLEET_KEY_INTERVAL,
};

extern const struct service fleet_service;

/* The time between batches, of settings that have been checked. */
int64_t fleet_interval_ns(const struct service_settings *settings);
