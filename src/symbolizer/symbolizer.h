/*
 * Names for addresses in live processes and the kernel. Binaries are opened while their process
 * lives, and parsed elsewhere, without privileges, once a sample needs them. So no call here waits
 * for a disk or for /proc. Times are monotonic.
 */
#pragma once

#include "host/kernel_ranges.h"
#include "symbols/cache/table_cache.h"

struct hc_tracker;
struct offline;
struct symbolizer;

struct symbolizer_options {
	struct cpu_budget *budget; /* borrowed; or NULL */
	struct table_cache_options cache;
	bool parses_at_once; /* for a caller that sees its samples only long after they are taken */
};

/* Forks the parser and reads the kernel's symbols, so call it before starting any thread. */
struct symbolizer *symbolizer_new(const struct symbolizer_options *options, struct hc_error *error);
void symbolizer_free(struct symbolizer *symbolizer);

/* One that asks `offline`, which it borrows. It needs no update and takes no notice. */
struct symbolizer *symbolizer_new_offline(struct offline *offline, struct hc_error *error);

/* Borrows the tracker, to learn whose each process is and when it ends. Else all are as one. */
void symbolizer_follow(struct symbolizer *symbolizer, struct hc_tracker *tracker);

/* Takes in finished work, and trims the cache to its bound. Call it often. */
void symbolizer_update(struct symbolizer *symbolizer, uint64_t now);

/* Whether a binary is on its way. Each step of that waits for an update. */
bool symbolizer_is_loading(const struct symbolizer *symbolizer);

/* Says that samples as old as `horizon` are still to come. Otherwise none is over 5 s old. */
void symbolizer_hold(struct symbolizer *symbolizer, uint64_t horizon);

/* Says whether the addresses that follow are those of waits, which are worth less than samples. */
void symbolizer_expect_waits(struct symbolizer *symbolizer, bool are_waits);

/* Tells of a new mapping, so that its file is captured before the process can end. */
void symbolizer_notice(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner);

/* Tells of a record from the tracker, which may say what the kernel has loaded. */
void symbolizer_observe(struct symbolizer *symbolizer, const struct hc_record *record);

/*
 * Locates an address in `mapping`, and starts to capture its file if need be. Returns false while
 * that is under way: `location` then lacks its names, and asking again later may give them.
 */
bool symbolizer_locate(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner, uint64_t address, uint64_t time,
		       struct location *location);

/* The same for the kernel, where a module or a BPF program may be new. */
bool symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address, uint64_t time,
			      struct location *location);

/* Why kernel frames have no names and how to mend that, or NULL if they have. */
const char *symbolizer_kernel_warning(const struct symbolizer *symbolizer);

/* Not for an offline one. */
struct kernel_ranges symbolizer_kernel_ranges(const struct symbolizer *symbolizer);

/* How many binaries and JIT maps could not be opened, queued or parsed since the last call. */
uint64_t symbolizer_take_failures(struct symbolizer *symbolizer);

/* The same by service, with those that were put off. Not for an offline one. */
void symbolizer_take_losses(struct symbolizer *symbolizer, name_loss_visitor *visit, void *context);

/* How much of the disk its cache takes. */
uint64_t symbolizer_cache_size(const struct symbolizer *symbolizer);

/* Fills in a warning for each binary that hangs, once, and returns whether it did. */
bool symbolizer_take_warning(struct symbolizer *symbolizer, struct hc_error *warning);

/* Fails once the sandbox has died. A process that has threads cannot safely fork another. */
int symbolizer_check(const struct symbolizer *symbolizer, struct hc_error *error);
