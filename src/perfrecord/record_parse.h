/* The command line of `perf record`: how each option is read and described, or refused. */
#pragma once

#include "config/options.h"
#include "perfrecord/record_options.h"

struct record_option_groups {
	struct option_group list[7];
};

struct record_option_groups record_option_groups(struct record_options *options);

/*
 * argv[0] is "record", and argv ends with NULL. Leaves the events ready to open, and opens nothing.
 * The options need freeing even after a failure.
 */
int record_options_parse(struct record_options *options, int argc, char **argv,
			 struct hc_error *error);

/*
 * Whether a session could be started with this command line, as far as the line itself can tell.
 * `program` becomes the word that names what it would run, or NULL.
 */
int record_check(int argc, char **argv, const char **program, struct hc_error *error);
