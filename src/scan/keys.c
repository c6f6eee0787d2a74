#include "scan/keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "base/times.h"
#include "base/units.h"

static const char *text_or_null(const struct chunk *chunk, chunk_string string)
{
	const char *text = chunk_text(chunk, string);

	return *text ? text : NULL;
}

const char *container_name(const struct chunk *chunk, uint32_t cgroup, struct buffer *scratch)
{
	const struct chunk_cgroup *row = &chunk->cgroups.items[cgroup];

	if (row->container || !row->container_id)
		return text_or_null(chunk, row->container);
	buffer_printf(scratch, "%.12s", chunk_text(chunk, row->container_id));
	return buffer_text(scratch);
}

static const struct chunk_cgroup *cgroup_of(const struct chunk *chunk, uint32_t thread)
{
	return &chunk->cgroups.items[chunk->threads.items[thread].cgroup];
}

static const char *cgroup_text(const struct chunk *chunk, uint32_t row,
			       struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, cgroup_of(chunk, row)->path);
}

static const char *container_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch)
{
	return container_name(chunk, chunk->threads.items[row].cgroup, scratch);
}

static const char *pod_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, cgroup_of(chunk, row)->pod);
}

static const char *unit_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, cgroup_of(chunk, row)->unit);
}

static const char *host_text(const struct chunk *chunk, uint32_t row UNUSED,
			     struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, chunk->host);
}

static int64_t pid_number(const struct chunk *chunk, uint32_t row)
{
	return row ? chunk->threads.items[row].pid : NO_VALUE;
}

static int64_t tid_number(const struct chunk *chunk, uint32_t row)
{
	return row ? chunk->threads.items[row].tid : NO_VALUE;
}

static const char *name_if_known(const struct chunk *chunk, uint32_t row, chunk_string name,
				 enum chunk_thread_flag unknown)
{
	bool is_nobody = !name && tid_number(chunk, row) == NO_VALUE;

	return is_nobody || (chunk->threads.items[row].flags & unknown) ? NULL
									: chunk_text(chunk, name);
}

const char *process_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch UNUSED)
{
	return name_if_known(chunk, row, chunk->threads.items[row].process,
			     CHUNK_THREAD_PROCESS_UNKNOWN);
}

const char *thread_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch UNUSED)
{
	return name_if_known(chunk, row, chunk->threads.items[row].comm, CHUNK_THREAD_COMM_UNKNOWN);
}

static const char *binary_text(const struct chunk *chunk, uint32_t row,
			       struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, chunk->binaries.items[chunk->frames.items[row].binary].path);
}

static const char *build_id_text(const struct chunk *chunk, uint32_t row,
				 struct buffer *scratch UNUSED)
{
	return text_or_null(chunk, chunk->binaries.items[chunk->frames.items[row].binary].build_id);
}

const char *frame_name(const struct chunk *chunk, uint32_t row, struct buffer *scratch)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const char *path = binary_text(chunk, row, scratch);

	if (frame->symbol || row == 0)
		return text_or_null(chunk, frame->symbol);
	/* Nothing tells where its functions begin, and its addresses mean nothing afterwards. */
	if (path && strcmp(path, "[anon]") == 0)
		return "[unnamed JIT code]";
	buffer_printf(scratch, "%s+0x%" PRIx64, path ? basename(path) : "[unknown]", frame->offset);
	return buffer_text(scratch);
}

bool frame_has_name(const struct chunk *chunk, uint32_t row)
{
	const char *name = chunk_text(chunk, chunk->frames.items[row].symbol);
	const char *plus = strrchr(name, '+');

	if (!plus || !has_prefix(plus, "+0x"))
		return *name;
	return plus[3 + strspn(plus + 3, "0123456789abcdef")];
}

static const char *line_text(const struct chunk *chunk, uint32_t row, struct buffer *scratch)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];

	if (frame->line == 0)
		return NULL;
	buffer_printf(scratch, "%s:%" PRIu32, chunk_text(chunk, frame->file), frame->line);
	return buffer_text(scratch);
}

static const struct key known_keys[] = {
	{ "cgroup", KEY_OF_THREAD, KEY_PATH, .text = cgroup_text },
	{ "container", KEY_OF_THREAD, KEY_NAME, .text = container_text, .optional = true },
	{ "pod", KEY_OF_THREAD, KEY_PATH, .text = pod_text, .optional = true },
	{ "unit", KEY_OF_THREAD, KEY_NAME, .text = unit_text, .optional = true },
	{ "process", KEY_OF_THREAD, KEY_NAME, .text = process_name },
	{ "comm", KEY_OF_THREAD, KEY_NAME, .text = thread_name },
	{ "pid", KEY_OF_THREAD, KEY_NUMBER, .number = pid_number },
	{ "tid", KEY_OF_THREAD, KEY_NUMBER, .number = tid_number },
	{ "cpu", KEY_OF_CPU, .type = KEY_NUMBER },
	{ "event", KEY_OF_EVENT, .type = KEY_NAME },
	{ "binary", KEY_OF_FRAME, KEY_PATH, .text = binary_text },
	{ "build-id", KEY_OF_FRAME, KEY_NAME, .text = build_id_text, .optional = true },
	{ "symbol", KEY_OF_FRAME, KEY_NAME, .text = frame_name },
	{ "line", KEY_OF_FRAME, KEY_PATH, .text = line_text },
	{ "host", KEY_OF_THREAD, KEY_NAME, .text = host_text },
	{ "time", KEY_OF_TIME, .type = KEY_INSTANT },
	{ "field", KEY_OF_FIELD, KEY_NAME, .optional = true },
};

const struct key *key_named(const char *name)
{
	for (size_t i = 0; i < LENGTH(known_keys); i++)
		if (strcmp(known_keys[i].name, name) == 0)
			return &known_keys[i];
	return NULL;
}

static int refuse(const char *name, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = name };
	AUTO_BUFFER struct buffer choices = { 0 };

	for (size_t i = 0; i < LENGTH(known_keys); i++) {
		suggestion_offer(&suggestion, known_keys[i].name);
		buffer_printf(&choices, " %s%s%s", known_keys[i].name,
			      known_keys[i].level == KEY_OF_TIME ? ":DURATION" : "",
			      known_keys[i].level == KEY_OF_FIELD ? ":NAME" : "");
	}
	return error_set(error, EINVAL, "unknown key '%s'%s; choose from%s", name,
			 suggestion_hint(&suggestion, ""), buffer_text(&choices));
}

static int parse_step(const char *step, struct keys *keys, struct hc_error *error)
{
	if (step && duration_parse(step, &keys->step_ns, error) < 0)
		return -1;
	if (!step || keys->step_ns == 0)
		return error_set(error, EINVAL,
				 "the key 'time' needs a step; write it like time:10s");
	/* It names a member in JSON, and a duration needs no escapes but for its tabs. */
	snprintf(keys->time_name, sizeof(keys->time_name), "time:%.*s", (int)strcspn(step, "\t"),
		 step);
	return 0;
}

static int add_field(const char *name, const struct key *key, struct keys *keys,
		     struct hc_error *error)
{
	if (!name || !*name || name[strspn(name, FIELD_NAME_LETTERS "[]")] ||
	    strlen(name) >= FIELD_NAME_SIZE)
		return error_set(
			error, EINVAL,
			"the key 'field' needs a field's name; write it like field:prev_pid "
			"or field:args[0]");
	for (size_t i = 0; i < keys->count; i++)
		if (keys_field(keys, i) && strcmp(keys_field(keys, i), name) == 0)
			return error_set(error, EINVAL, "the key '%s' is given twice; drop one",
					 keys->field_names[i]);
	snprintf(keys->field_names[keys->count], sizeof(*keys->field_names), FIELD_KEY "%s", name);
	keys->items[keys->count++] = key;
	return 0;
}

/* `word` is "NAME" or "NAME:ARGUMENT". */
static int add_key(char *word, struct keys *keys, struct hc_error *error)
{
	const char *name = strsep(&word, ":");
	const struct key *key = key_named(name);

	if (!key)
		return refuse(name, error);
	if (keys->count == MOST_KEYS)
		return error_set(error, E2BIG, "more than %d keys are given", MOST_KEYS);
	if (key->level == KEY_OF_FIELD)
		return add_field(word, key, keys, error);
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return error_set(error, EINVAL, "the key '%s' is given twice; drop one",
					 name);
	keys->items[keys->count++] = key;
	if (key->level == KEY_OF_TIME)
		return parse_step(word, keys, error);
	if (word)
		return error_set(error, EINVAL, "the key '%s' takes no ':%s'; write it alone", name,
				 word);
	return 0;
}

int keys_parse(const char *text, struct keys *keys, struct hc_error *error)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return error_memory(error);
	*keys = (struct keys){ 0 };
	for (char *rest = copy; rest;) {
		char *word = strsep(&rest, ",");

		if (add_key(word + strspn(word, " "), keys, error) < 0)
			return -1;
	}
	return 0;
}

struct steps keys_steps(const struct keys *keys, int64_t since)
{
	if (keys->even_from)
		return (struct steps){ keys->step_ns, time_zone_offset_ns(keys->even_from), false };
	return steps_on_clock(keys->step_ns, since ?: clock_wall());
}

bool keys_have(const struct keys *keys, enum key_level level)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i]->level == level)
			return true;
	return false;
}

bool keys_have_name(const struct keys *keys, const char *name)
{
	for (size_t i = 0; i < keys->count; i++)
		if (strcmp(keys->items[i]->name, name) == 0)
			return true;
	return false;
}
