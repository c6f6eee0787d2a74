/* Thread lives, for people and for programs. A limit of 0 is none. */
#pragma once

#include <stdio.h>

#include "analysis/tasks/task_list.h"

/* A line for each life and one more for each rename, in `width` columns unless that is 0. */
int ps_print(const struct task_list *lives, uint64_t limit, size_t width, FILE *stream,
	     struct hc_error *error);

int ps_print_json(const struct task_list *lives, uint64_t limit, FILE *stream,
		  struct hc_error *error);
