/* Code that the kernel makes as it runs, and announces: BPF programs and trampolines. */
#pragma once

#include <hindcast/record.h>

#include "base/buffer.h"
#include "base/units.h"
#include "symbols/code_map.h"

#define KSYMBOLS_MAX_BYTES (16 * MIB)

/* Learns from a PERF_RECORD_KSYMBOL, and passes over any other. False if a name did not fit. */
bool ksymbols_apply(struct code_map *map, const struct hc_record *record);

/* What lay at `address` at `time`, or NULL. */
const struct code *ksymbols_find(const struct code_map *map, uint64_t address, uint64_t time);

/* What the running kernel had at one moment. A zeroed one is empty. */
struct ksymbol_list {
	ARRAY(struct code) code; /* by start */
	struct buffer names;
};

/* Takes the names from /proc/kallsyms and the sizes from bpf(2), so it is slow. */
void ksymbol_list_read(struct ksymbol_list *list);
void ksymbol_list_free(struct ksymbol_list *list);
