#include "render/json.h"

#include <inttypes.h>
#include <json-c/json_object.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/times.h"

/* Writes what comes before a value, and returns the stream for the value itself. */
static FILE *begin_value(struct json *json, const char *name)
{
	if (json->needs_comma)
		fputc(',', json->stream);
	if (name)
		fprintf(json->stream, "\"%s\":", name);
	json->needs_comma = true;
	return json->stream;
}

void json_begin_object(struct json *json, const char *name)
{
	fputc('{', begin_value(json, name));
	json->needs_comma = false;
}

void json_end_object(struct json *json)
{
	fputc('}', json->stream);
	json->needs_comma = true;
}

void json_begin_array(struct json *json, const char *name)
{
	fputc('[', begin_value(json, name));
	json->needs_comma = false;
}

void json_end_array(struct json *json)
{
	fputc(']', json->stream);
	json->needs_comma = true;
}

static void put_quoted(struct json *json, const char *name, const char *quoted)
{
	FILE *stream = begin_value(json, name);

	for (const char *sign; json->in_html && (sign = strchr(quoted, '<')); quoted = sign + 1)
		fprintf(stream, "%.*s\\u003c", (int)(sign - quoted), quoted);
	fputs(quoted, stream);
}

void json_put_text(struct json *json, const char *name, const char *text)
{
	if (!text) {
		json_put_null(json, name);
		return;
	}
	buffer_clear(&json->valid);
	text_put_valid(&json->valid, text);

	struct json_object *string = json_object_new_string(buffer_text(&json->valid));
	const char *quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);

	json->failed |= json->valid.failed || !string || !quoted;
	put_quoted(json, name, quoted ? quoted : "null");
	json_object_put(string);
}

void json_put_signed(struct json *json, const char *name, int64_t number)
{
	fprintf(begin_value(json, name), "%" PRId64, number);
}

void json_put_unsigned(struct json *json, const char *name, uint64_t number)
{
	fprintf(begin_value(json, name), "%" PRIu64, number);
}

void json_put_bool(struct json *json, const char *name, bool value)
{
	fputs(value ? "true" : "false", begin_value(json, name));
}

void json_put_null(struct json *json, const char *name)
{
	fputs("null", begin_value(json, name));
}

void json_put_id(struct json *json, const char *name, int64_t id)
{
	if (id < 0)
		json_put_null(json, name);
	else
		json_put_signed(json, name, id);
}

void json_put_real(struct json *json, const char *name, double number)
{
	if (isfinite(number))
		fprintf(begin_value(json, name), "%.15g", number);
	else
		json_put_null(json, name);
}

void json_put_time(struct json *json, const char *name, int64_t time)
{
	fprintf(begin_value(json, name), "\"%s\"", time_format(time).text);
}

int json_finish(struct json *json, struct hc_error *error)
{
	fputc('\n', json->stream);
	buffer_free(&json->valid);
	return json->failed ? error_memory(error) : 0;
}
