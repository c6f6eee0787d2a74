/*
 * Names for a recording made at another time, and perhaps on another machine. A file here is used
 * only if it is shown to be the one that ran, and no recorded pid is ever looked up. Calls block.
 */
#pragma once

#include "elf/symbol_table.h"
#include "symbolizer/offline_origin.h"

/* The kernel's name among the binaries. */
#define OFFLINE_KERNEL "[kernel]"

struct offline;

/* Forks the parser, so call it before starting any thread. */
struct offline *offline_new(const struct offline_origin *origin, struct hc_error *error);
void offline_free(struct offline *offline);

/* Tells the build id of what was mapped from `path`. Two different ones cancel each other. */
int offline_expect(struct offline *offline, const char *path, const uint8_t *build_id, size_t size,
		   struct hc_error *error);

/* Tells where one of the recorded kernel's symbols lay, and where a module did. */
void offline_place_kernel(struct offline *offline, const char *symbol, uint64_t address);
int offline_add_module(struct offline *offline, const struct hc_mmap *mmap, struct hc_error *error);

/* Learns from a PERF_RECORD_KSYMBOL. They must come in order of time with the samples. */
void offline_observe(struct offline *offline, const struct hc_record *record);

/* Which binaries were needed and not found, or NULL if none. */
const char *offline_binaries_warning(struct offline *offline);

/*
 * The rest is for the symbolizer. This gives the table of a mapping or NULL, and sets the build id
 * that was recorded or "". Both live as long as `offline`.
 */
const struct symbol_table *offline_find(struct offline *offline, const struct mapping *mapping,
					const char **build_id);
bool offline_recall(const struct offline *offline, const struct mapped_file *file,
		    struct location *location);
void offline_find_jit(struct offline *offline, const struct mapping_owner *owner, uint64_t address,
		      struct location *location);
bool offline_locate_program(const struct offline *offline, uint64_t address,
			    struct location *location);
void offline_locate_kernel(struct offline *offline, uint64_t address, struct location *location);
const char *offline_kernel_warning(const struct offline *offline);
uint64_t offline_take_failures(struct offline *offline);
