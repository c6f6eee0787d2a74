/* What perf.data adds to the kernel's ABI, as far as we read or write it. */
#pragma once

#include <stdint.h>

#define PERFDATA_MAGIC "PERFILE2"

/* A pipe has only `magic` and `size` for a header, and says the rest in records. */
#define PERFDATA_PIPE_HEADER_SIZE 16

/* The kernel's mapping is named by this and then the symbol whose address is its offset. */
#define PERFDATA_KERNEL_NAME "[kernel.kallsyms]"

enum {
	PERFDATA_FIRST_RECORD = 64, /* the types below it are the kernel's */
	PERFDATA_ATTR = 64,
	PERFDATA_TRACING_DATA = 66,
	PERFDATA_BUILD_ID = 67,
	PERFDATA_FINISHED_ROUND = 68,
	PERFDATA_AUXTRACE = 71,
	PERFDATA_EVENT_UPDATE = 78,
	PERFDATA_FEATURE = 80,
	PERFDATA_COMPRESSED = 81,
	PERFDATA_COMPRESSED2 = 83,
};

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_GROUP_DESC = 17,
	FEATURE_SAMPLE_TIME = 21,
	FEATURE_DIRECTORY = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_FIRST_UNKNOWN = 32, /* to perf 6.1, which skips these in a file but not a pipe */
	FEATURE_HINDCAST = 240,     /* ours: see perfdata/dump_feature.h */
	FEATURE_COUNT = 256,
};

enum {
	UPDATE_NAME = 2, /* a kind of PERFDATA_EVENT_UPDATE */
	BUILD_ID_ROOM = 20,
	BUILD_ID_HAS_SIZE = 1 << 15, /* in the `misc` of an entry of FEATURE_BUILD_ID */
};

struct perfdata_section {
	uint64_t offset;
	uint64_t size;
};

struct perfdata_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_entry_size;
	struct perfdata_section attrs;
	struct perfdata_section data;
	struct perfdata_section unused;
	uint64_t features[FEATURE_COUNT / 64];
};
