/* What the two halves of the offline mode share: one finds files, the other the kernel. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "elf/symbol_table.h"
#include "process/sandbox.h"
#include "symbolizer/offline_origin.h"
#include "symbols/code_map.h"
#include "symbols/kernel/kallsyms.h"

struct recorded_id {
	char text[BUILD_ID_TEXT_SIZE];
	bool disputed;
};

struct recorded_module {
	uint64_t start;
	uint64_t end;
	uint64_t start_here; /* in the running kernel; 0 unless that has the same module */
	bool looked_for;
	char name[64]; /* like "[ext4]" */
	char build_id[BUILD_ID_TEXT_SIZE];
};

struct recorded_kernel {
	uint64_t text; /* the address of _text, or failing that of _stext; 0 if unknown */
	bool text_is_exact;
	bool needed; /* a sample was in it */
	bool looked_for;
	char build_id[BUILD_ID_TEXT_SIZE];
	ARRAY(struct recorded_module) modules; /* by start */
	struct kallsyms here; /* zeroed unless the running kernel is the recorded one */
	struct hc_error warning;
};

struct recorded_code {
	struct code_map programs; /* in the kernel */
	struct map processes;     /* of code_map, by jit_key() */
	uint64_t bytes;           /* of those */
	uint64_t failures;        /* that are yet to be taken */
};

struct offline {
	struct offline_origin origin;
	struct sandbox *sandbox;
	struct map ids;   /* of recorded_id, by the hash of a path */
	struct map files; /* by the key of a mapped_file */
	uint64_t table_bytes;
	uint64_t failures;
	uint64_t failures_taken;
	struct hc_error first_failure;
	struct hc_error warning;
	struct recorded_kernel kernel;
	struct recorded_code code;
};

void offline_free_code(struct recorded_code *code);

/* The build id recorded for `path`, or "". */
const char *offline_expected_id(const struct offline *offline, const char *path);

/* Whether `found` is the id that was recorded, which may have been cut or have lost final zeros. */
bool offline_id_matches(const char *recorded, const char *found);

/* Whether the recorded kernel is the one that is running. */
bool offline_is_this_kernel(struct offline *offline);
