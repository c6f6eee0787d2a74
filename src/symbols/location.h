/* Who had an address, and what is found out about it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "identity/mapping.h"

struct rule;
struct table_segment;

/* Through whom a mapped file can be reached. */
struct mapping_owner {
	pid_t pid;
	pid_t tid;
	pid_t ppid; /* likely to share its root, and to outlive it */
	/* When the process ran this program; `until` is UINT64_MAX if it still does. */
	uint64_t since;
	uint64_t until;
};

/* What had become of the file, JIT map or kernel symbols that should name an address. */
enum code_state {
	CODE_UNKNOWN,
	CODE_READ,
	CODE_LATE, /* they are still being read, or that has been put off */
	CODE_UNREADABLE,
	CODE_UNLISTED, /* the runtime writes no map, or the kernel hides its symbols */
};

/* Where an address lies. The strings are "" when unknown, and borrowed until the next update. */
struct location {
	const char *binary;   /* a path, or like "[kernel]", "[ext4]", "[vdso]" and "[anon]" */
	const char *build_id; /* in hexadecimal */
	const char *symbol;
	uint64_t offset;         /* in the file; from _text in the kernel; else the address */
	const struct rule *rule; /* how to unwind from here, or NULL; borrowed likewise */
	const struct table_segment *segment; /* of the file, or NULL; borrowed likewise */
	enum code_state state;
};
