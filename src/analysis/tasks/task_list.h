/* The threads that lived in a range, each as it stood at the range's end. */
#pragma once

#include "scan/scan.h"

struct life_name {
	int64_t time;
	uint32_t life;
	uint32_t text;
	bool exec;
};

/* One life of a thread id. Its strings are numbers in the pool, and 0 where there is none. */
struct life {
	int32_t pid;
	int32_t tid;
	int32_t ppid;
	int64_t start; /* 0 if unknown */
	int64_t end;   /* 0 while it lives */
	bool rough_start;
	bool rough_end; /* it had gone by `end`, but when is unknown */
	bool reused;    /* another thread had this id within the range */
	/* The last cgroup it was seen in, of those selected. */
	uint32_t cgroup;
	uint32_t container_id;
	uint32_t container;
	uint32_t pod;
	uint32_t unit;
	const struct life_name *names; /* in order of time */
	size_t name_count;
};

struct task_list {
	struct coverage coverage;
	ARRAY(struct life) rows; /* in order of start */
	ARRAY(struct life_name) names;
	struct string_pool strings;
};

#define AUTO_TASK_LIST CLEANUP(task_list_free)

/*
 * Fills in zeroed `lives`, joining what different chunks and runs of the recorder say of one
 * thread. A thread is selected by any name it has had.
 */
void task_list_scan(struct scan *scan, struct task_list *lives, const struct selection *selection);

void task_list_free(struct task_list *lives);

/* The text of one of a life's strings, or NULL where there is none. */
static inline const char *task_list_text(const struct task_list *lives, uint32_t string)
{
	return string ? string_pool_get(&lives->strings, string) : NULL;
}

/* Its last name, which may be empty. NULL if none is known. */
static inline const char *task_list_comm(const struct task_list *lives, const struct life *life)
{
	if (life->name_count == 0)
		return NULL;
	return string_pool_get(&lives->strings, life->names[life->name_count - 1].text);
}
