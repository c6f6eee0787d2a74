/*
 * The monitoring half of resctrl: Intel's CMT and MBM, and AMD's equivalents. A control group sets
 * its threads' allocation, and monitoring groups divide those threads further. Nothing here writes
 * to a control group, so nothing here can change an allocation.
 *
 * Every call may block: a value is fetched from another CPU, and a list of threads is a walk over
 * all of the host's.
 */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

#define RESCTRL_ROOT "/sys/fs/resctrl"

enum resctrl_event {
	RESCTRL_OCCUPANCY,   /* a level; the others count up */
	RESCTRL_TOTAL_BYTES, /* moved between the cache and any memory */
	RESCTRL_LOCAL_BYTES, /* the same for the domain's own memory */
	RESCTRL_EVENT_COUNT
};

/* As the kernel names their files. */
extern const char *const resctrl_event_names[RESCTRL_EVENT_COUNT];

struct resctrl {
	const char *path; /* borrowed */
	int directory;
	unsigned id_count;    /* of which each group of either kind takes one */
	uint64_t limbo_bytes; /* a freed id is not used again while it holds more than this */
	bool has_event[RESCTRL_EVENT_COUNT];
};

/* Fails with ENOENT where resctrl is not mounted, and with ENOTSUP where it cannot monitor. */
int resctrl_open(struct resctrl *resctrl, const char *path, struct hc_error *error);
void resctrl_close(struct resctrl *resctrl);

/* Takes the advisory lock. Anyone can hold it for ever, so this soon gives up, with EAGAIN. */
int resctrl_lock(const struct resctrl *resctrl, bool to_change, struct hc_error *error);
void resctrl_unlock(const struct resctrl *resctrl);

struct resctrl_group {
	char control[NAME_MAX + 1]; /* "" for the default one */
	char name[NAME_MAX + 1];    /* "" for the control group itself */
};

struct resctrl_path {
	char text[3 * (NAME_MAX + 1) + 64];
};

/* Of one of a group's files, or with "" of the group; relative to the mount. */
struct resctrl_path resctrl_path_of(const struct resctrl_group *group, const char *file);

typedef ARRAY(struct resctrl_group) resctrl_groups;
typedef ARRAY(uint32_t) resctrl_numbers;

/* Each replaces what the array holds. A control group comes before its monitoring groups. */
int resctrl_list_groups(const struct resctrl *resctrl, resctrl_groups *groups,
			struct hc_error *error);

/* The ids of the last-level caches, in rising order. They may have gaps, and go with their CPUs. */
int resctrl_list_domains(const struct resctrl *resctrl, resctrl_numbers *domains,
			 struct hc_error *error);

/* A control group's threads include those of its monitoring groups. */
int resctrl_list_threads(const struct resctrl *resctrl, const struct resctrl_group *group,
			 resctrl_numbers *threads, struct hc_error *error);

/* Fails with ENOSPC when every id is in use, and with EBUSY while freed ones are in limbo. */
int resctrl_make_group(const struct resctrl *resctrl, const struct resctrl_group *group,
		       struct hc_error *error);

/* Its threads go back to its control group. */
int resctrl_remove_group(const struct resctrl *resctrl, const struct resctrl_group *group,
			 struct hc_error *error);

/*
 * Takes the thread from whichever monitoring group has it. Fails with ESRCH if it has gone, and
 * with EINVAL if it is in another control group.
 */
int resctrl_move_thread(const struct resctrl *resctrl, const struct resctrl_group *group, pid_t tid,
			struct hc_error *error);

enum resctrl_answer {
	RESCTRL_ABSENT,      /* there is no such file, or no sense in it */
	RESCTRL_UNAVAILABLE, /* no data just now */
	RESCTRL_REJECTED,    /* by the hardware */
	RESCTRL_UNASSIGNED,  /* the group has no counter */
	RESCTRL_NUMBER,      /* only this one sets `bytes` */
};

/* A control group's values include those of its monitoring groups. */
enum resctrl_answer resctrl_read(const struct resctrl *resctrl, const struct resctrl_group *group,
				 uint32_t domain, enum resctrl_event event, uint64_t *bytes);
