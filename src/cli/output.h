/*
 * Where a command's -o goes. A file has no name until it is whole, so a failure or a signal leaves
 * the directory as it was. Pipes, devices and open descriptors are written directly.
 */
#pragma once

#include <stdio.h>

#include "base/checked_path.h"

/* Start with a zeroed one. */
struct output {
	FILE *stream;
	const char *path;
	struct checked_path target;
};

#define AUTO_OUTPUT CLEANUP(output_close)

/*
 * Borrows `path`, in which "-" is standard output. Refuses to write over `input`, the -i of the
 * same command, or NULL. A file is made for its owner alone, unless it replaces a more open one of
 * theirs.
 */
int output_open(struct output *output, const char *path, const char *input, struct hc_error *error);

/* Refuses to write over a further input. */
int output_spare(const struct output *output, const char *input, struct hc_error *error);

/* Checks that all was written, and gives the file its name. */
int output_finish(struct output *output, struct hc_error *error);

/* Discards a file that was not finished. */
void output_close(struct output *output);
