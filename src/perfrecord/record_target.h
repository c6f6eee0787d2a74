/* The CPUs or threads that the options of `record` select, as they are now. */
#pragma once

#include "perfrecord/record_options.h"

typedef ARRAY(pid_t) id_list;

/* A zeroed one is empty. */
struct record_target {
	cpu_list cpus;     /* empty for all */
	id_list threads;   /* empty for every task */
	id_list processes; /* those that the threads belong to */
};

/* `command` is the process that will run the trailing command, if there is one. */
int record_target_find(struct record_target *target, const struct record_options *options,
		       pid_t command, struct hc_error *error);
void record_target_free(struct record_target *target);

/* Both borrow. A task may be born or renamed on any CPU, so the second has them all. */
struct hc_target record_target_sampled(const struct record_target *target);
struct hc_target record_target_followed(const struct record_target *target);
