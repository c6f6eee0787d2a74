/*
 * Writes one JSON value as it goes, so that its size costs no memory. Every function takes the
 * member's name, a literal that needs no escapes; pass NULL in an array and for the outermost
 * value.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

/* Start with `{ .stream = stream }`, and end with json_finish(). */
struct json {
	FILE *stream;
	bool in_html; /* inside a <script>, which no string may end */
	bool needs_comma;
	bool failed;
	struct buffer valid;
};

void json_begin_object(struct json *json, const char *name);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *name);
void json_end_array(struct json *json);

/* Any bytes; what is not UTF-8 is replaced. NULL gives null. */
void json_put_text(struct json *json, const char *name, const char *text);
void json_put_signed(struct json *json, const char *name, int64_t number);
void json_put_unsigned(struct json *json, const char *name, uint64_t number);
void json_put_bool(struct json *json, const char *name, bool value);
void json_put_null(struct json *json, const char *name);

/* A pid, a CPU or the like. A negative one is unknown, and gives null. */
void json_put_id(struct json *json, const char *name, int64_t id);

/* Infinity and NaN give null. */
void json_put_real(struct json *json, const char *name, double number);

/* An instant, as an RFC 3339 string. */
void json_put_time(struct json *json, const char *name, int64_t time);

/* Ends the line and frees the writer's memory. Write errors are left in the stream. */
int json_finish(struct json *json, struct hc_error *error);
