/*
 * Closes the kernel's accounts of waits once a period. The kernel adds up what has ended; the
 * collector adds what is still going on, and follows the threads that stay blocked. It looks only
 * at threads that have changed, and folds the entries of a service that has too many. Times are
 * monotonic.
 */
#pragma once

#include "collect/waits/wait_entry.h"

struct wait_collector;

/* Starts a thread. */
struct wait_collector *wait_collector_start(const struct wait_options *options,
					    const struct wait_listener *listener,
					    struct hc_error *error);

/* Frees the stacks too, held or not. */
void wait_collector_free(struct wait_collector *collector);

void wait_collector_set_anchor(struct wait_collector *collector, uint64_t anchor);

/* Takes in the kernel's reports. Call it often, and whenever the descriptor is readable. */
void wait_collector_read(struct wait_collector *collector);
int wait_collector_descriptor(const struct wait_collector *collector);

/* When the open period began. */
uint64_t wait_collector_period(const struct wait_collector *collector);

/* Ends the open period now, enters it, and begins the next. */
void wait_collector_close(struct wait_collector *collector);

/* Enters every span that still lasts once more. */
void wait_collector_take_checkpoint(struct wait_collector *collector);
