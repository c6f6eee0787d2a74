/* Opening the nearest thing to a list that this machine and this user can have. */
#pragma once

#include "capture/events.h"

/*
 * hc_events_open(), changing events that the kernel refuses: `cycles` becomes `cpu-clock` where
 * there is no PMU, a user who may not sample the kernel gets user mode alone, and a weak group
 * that cannot be scheduled is split. Names follow. Once the list is open, `notify`, which may be
 * NULL, gets one line for each kind of change.
 */
int events_open_adapting(struct hc_events *events, const struct hc_target *target,
			 void (*notify)(const char *message, void *context), void *context,
			 struct hc_error *error);
