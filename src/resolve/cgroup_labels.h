/* Fills in the container, pod and unit of a chunk's cgroups. */
#pragma once

#include "base/worker.h"
#include "chunk/chunk.h"

/* From their paths alone, as for a recording that may come from another machine. */
void cgroup_labels_from_paths(struct chunk *chunk);

/* From this host's runtimes too, whose files a worker reads. */
struct cgroup_labels;

/* Free `worker` before the labels. */
struct cgroup_labels *cgroup_labels_new(struct worker *worker, struct hc_error *error);
void cgroup_labels_free(struct cgroup_labels *labels);

/* Starts to look for the names that are missing. Call it often: their files may soon be gone. */
void cgroup_labels_prepare(struct cgroup_labels *labels, const struct chunk *chunk, uint64_t now);

/* Fills in what is known by now. */
void cgroup_labels_finish(struct cgroup_labels *labels, struct chunk *chunk, uint64_t now);
