/* Writes one interval's readings into a chunk, and leaves out those that say nothing new. */
#pragma once

#include "chunk/chunk.h"
#include "chunk/measures.h"
#include "monitor/hierarchy.h"

struct cgroup_quota;

/* What the writer remembers of a series. Its meter keeps it, and starts with a zeroed one. */
struct series {
	int64_t since; /* 0 until it is listed */
	uint64_t level;
	bool missing;
};

struct readings_writer {
	struct chunk *chunk;
	int64_t since; /* wall time, like `until` */
	int64_t until;
	uint32_t hierarchy;         /* the version in which the cgroups' ids count */
	struct cgroup_quota *quota; /* or NULL to read every cgroup */
	bool is_full;               /* every living series must be put */
};

struct entry {
	const struct measure *measure;
	const struct cgroup_node *cgroup;
	int32_t pid;     /* of a task monitor */
	uint32_t domain; /* a cache's id plus one */
	uint64_t value;  /* the level, or the amount in this interval */
	uint64_t peak;   /* the highest that a level is known to have been in this interval */
	unsigned flags;  /* of a chunk_reading */
	bool last;       /* the series ends with this, and is zeroed */
};

void readings_writer_put(struct readings_writer *writer, struct series *series,
			 const struct entry *entry);

/* Counts a loss in this interval, unless `count` is 0. */
void readings_writer_add_loss(struct readings_writer *writer, enum loss_kind kind, uint64_t count);

/* The same for what only `cgroup` suffered, unless that is NULL. Its count may be 0. */
void readings_writer_add_loss_of(struct readings_writer *writer, const struct cgroup_node *cgroup,
				 enum loss_kind kind, uint64_t count);
