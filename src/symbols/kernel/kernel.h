/*
 * Names in the running kernel, whose modules and BPF programs come and go. Nothing here blocks,
 * once it has been made.
 */
#pragma once

#include "host/kernel_ranges.h"
#include "symbols/location.h"

struct kernel;

/* It succeeds even if the kernel hides its symbols. */
struct kernel *kernel_new(struct hc_error *error);
void kernel_free(struct kernel *kernel);

/* Why there are no names and how to mend that, or NULL if there are. */
const char *kernel_warning(const struct kernel *kernel);

struct kernel_ranges kernel_code_ranges(const struct kernel *kernel);

/* Takes in finished work, and forgets the code that had gone by `horizon`. */
void kernel_update(struct kernel *kernel, uint64_t now, uint64_t horizon);

/* Learns from a PERF_RECORD_KSYMBOL, or from the loss of records that may have been such. */
void kernel_observe(struct kernel *kernel, const struct hc_record *record);

/* Returns false if asking again later may give a better answer. */
bool kernel_locate(struct kernel *kernel, uint64_t address, uint64_t time,
		   struct location *location);

/* How many programs and modules there was no room for, since the last call. */
uint64_t kernel_take_failures(struct kernel *kernel);
