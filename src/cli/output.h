/*
 * Where a command's -o goes. A file takes its name only when it is whole, so a failure leaves the
 * one before it as it was. Pipes, devices and open descriptors are written directly.
 */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/error.h"

/* Start with a zeroed one. */
struct output {
	FILE *stream;
	const char *path;
	char target[PATH_MAX];        /* `path`, with its links followed */
	char temporary[PATH_MAX + 8]; /* "" if it is written directly */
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
