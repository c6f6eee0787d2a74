/* What rename_filter.bpf.c and its reader share. */
#pragma once

#include <linux/types.h>

enum {
	RENAME_WINDOW_NS = 100000000,
	RENAMES_IN_A_WINDOW = 1000, /* of one cgroup, before the rest are only counted */
	MOST_SKIPPING_THREADS = 4096,
};

enum rename_kind {
	RENAME_PLAIN,
	RENAME_EXEC,
	RENAME_SKIPPING, /* this one and the thread's next are in the map `skipped` */
};

/* A record; and in `skipped`, the last of `count` renames of a thread. */
struct rename_record {
	__u64 time;
	__s32 pid;
	__s32 tid;
	__u32 kind;
	__u32 count;
	char name[16];
};
