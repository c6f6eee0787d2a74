/* Prometheus' text format. Names of metrics and labels, and help, are literals. */
#pragma once

#include "base/buffer.h"

/* Start with the first three. A family's samples must follow each other. */
struct family {
	const char *name; /* a counter's ends in _total, and any other is a gauge */
	const char *help;
	struct buffer *text;
	bool is_announced;
};

/* Left out if its value is NULL or empty, which to Prometheus is the same. Any bytes will do. */
struct label {
	const char *name;
	const char *value;
};

/* `labels` ends with a zeroed one, or is NULL. A family with no samples leaves no trace. */
void family_put(struct family *family, const struct label *labels, double value);

/* A family of one sample with no labels. */
void family_put_alone(struct buffer *text, const char *name, const char *help, double value);
