#include "fleet/filter.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/reader.h"

static const char *const column_names[NAME_COLUMN_COUNT] = {
	"host",    "cgroup", "container_id", "container", "pod",          "unit",
	"process", "comm",   "pid",          "tid",       "thread_flags",
};

static void put_bytes(struct buffer *sql, const char *lead, const char *text, size_t length,
		      const char *tail)
{
	buffer_printf(sql, "unhex('%s", lead);
	for (size_t i = 0; i < length; i++)
		buffer_printf(sql, "%02x", (unsigned char)text[i]);
	buffer_printf(sql, "%s')", tail);
}

/* Each plain run of a glob before any bracket is somewhere in whatever the glob matches. */
static void put_pieces(struct buffer *sql, const char *column, const char *glob, size_t length)
{
	const char *end = glob + MIN(length, strcspn(glob, "["));

	buffer_printf(sql, "(1");
	for (size_t run; glob < end; glob += run + 1) {
		run = MIN(strcspn(glob, "*?"), (size_t)(end - glob));
		if (run == 0)
			continue;
		buffer_printf(sql, " AND position(%s, ", column);
		put_bytes(sql, "", glob, run, "");
		buffer_printf(sql, ") > 0");
	}
	buffer_printf(sql, ")");
}

/* These append the condition for one pattern, and return whether it is exact. */
typedef bool pattern_writer(struct buffer *sql, const char *column, const char *pattern);

static bool put_name(struct buffer *sql, const char *column, const char *pattern)
{
	size_t length = strlen(pattern);
	size_t plain = strcspn(pattern, "*?[");

	if (plain == length) {
		buffer_printf(sql, "%s = ", column);
		put_bytes(sql, "", pattern, length, "");
		return true;
	}
	if (plain > 0 && strcmp(pattern + plain, "*") == 0) {
		buffer_printf(sql, "substring(%s, 1, %zu) = ", column, plain);
		put_bytes(sql, "", pattern, plain, "");
		return true;
	}
	put_pieces(sql, column, pattern, length);
	return false;
}

/* The primary key serves a range of names, but not a function of them. */
static bool put_host(struct buffer *sql, const char *column, const char *pattern)
{
	size_t plain = strcspn(pattern, "*?[\xff");
	char past[3];

	if (plain > 0 && pattern[plain]) {
		snprintf(past, sizeof(past), "%02hhx", (unsigned char)(pattern[plain - 1] + 1));
		buffer_printf(sql, "%s >= ", column);
		put_bytes(sql, "", pattern, plain, "");
		buffer_printf(sql, " AND %s < ", column);
		put_bytes(sql, "", pattern, plain - 1, past);
		buffer_printf(sql, " AND ");
	}
	return put_name(sql, column, pattern);
}

static bool put_path(struct buffer *sql, const char *column, const char *pattern)
{
	static const char slash[] = "2f";

	pattern += strspn(pattern, "/");

	size_t length = strlen(pattern);
	size_t plain = strcspn(pattern, "*?[");

	while (length > 0 && pattern[length - 1] == '/')
		length--;
	if (length == 0) {
		buffer_printf(sql, "1");
		return true;
	}
	if (plain >= length) {
		buffer_printf(sql, "substring(concat(%s, '/'), 1, %zu) = ", column, length + 2);
		put_bytes(sql, slash, pattern, length, slash);
		return true;
	}
	if (plain > 0 && plain == length - 1 && pattern[plain] == '*') {
		buffer_printf(sql, "substring(%s, 1, %zu) = ", column, plain + 1);
		put_bytes(sql, slash, pattern, plain, "");
		return true;
	}
	put_pieces(sql, column, pattern, length);
	return false;
}

static bool put_pod(struct buffer *sql, const char *column, const char *pattern)
{
	put_pieces(sql, column, pattern, strlen(pattern));
	return false;
}

static bool put_container(struct buffer *sql, const char *column, const char *pattern)
{
	put_name(sql, column, pattern);
	buffer_printf(sql, " OR position(container_id, ");
	put_bytes(sql, "", pattern, strlen(pattern), "");
	buffer_printf(sql, ") = 1");
	return false;
}

/* Returns whether the condition is exact. */
static bool put_patterns(struct buffer *sql, const char *column, const struct patterns *patterns,
			 pattern_writer *put)
{
	bool exact = true;

	for (size_t i = 0; i < patterns->count; i++) {
		buffer_printf(sql, i ? " OR " : " AND (");
		exact &= put(sql, column, patterns->items[i]);
	}
	if (patterns->count)
		buffer_printf(sql, ")");
	return exact;
}

static void add_patterns(struct filter *filter, enum name_column column,
			 const struct patterns *patterns, pattern_writer *put)
{
	if (!put_patterns(&filter->conditions, column_names[column], patterns, put))
		filter->apart |= 1U << column;
	if (patterns->count)
		filter->needed |= 1U << column;
}

void filter_hosts(struct filter *filter, const struct selection *selection)
{
	add_patterns(filter, COLUMN_HOST, &selection->hosts, put_host);
}

void filter_list_hosts(struct filter *filter, const struct buffer *wanted,
		       const struct buffer *unwanted)
{
	bool are_few = wanted->size < unwanted->size;
	const struct buffer *listed = are_few ? wanted : unwanted;
	struct reader hashes = reader_make(listed->data, listed->size);

	if (!(filter->apart & COLUMN_BIT(HOST)))
		return;
	filter->apart &= ~COLUMN_BIT(HOST);
	filter->conditions.failed |= wanted->failed || unwanted->failed;
	buffer_printf(&filter->conditions, " AND " HOST_HASH " %sIN (0", are_few ? "" : "NOT ");
	while (hashes.left)
		buffer_printf(&filter->conditions, ",%" PRIu64, reader_u64(&hashes));
	buffer_printf(&filter->conditions, ")");
}

void filter_copy(struct filter *filter, const struct filter *other)
{
	buffer_put(&filter->conditions, other->conditions.data, other->conditions.size);
	filter->conditions.failed |= other->conditions.failed;
	filter->needed |= other->needed;
	filter->apart |= other->apart;
}

void filter_cgroups(struct filter *filter, const struct selection *selection)
{
	add_patterns(filter, COLUMN_CGROUP, &selection->cgroups, put_path);
	add_patterns(filter, COLUMN_CONTAINER, &selection->containers, put_container);
	add_patterns(filter, COLUMN_POD, &selection->pods, put_pod);
	add_patterns(filter, COLUMN_UNIT, &selection->units, put_name);
	if (selection->containers.count)
		filter_keep_apart(filter, COLUMN_BIT(CONTAINER_ID));
}

void filter_ids(struct filter *filter, enum name_column column, const struct ids *ids)
{
	if (ids->count == 0)
		return;
	filter->needed |= 1U << column;
	buffer_printf(&filter->conditions, " AND %s IN (", column_names[column]);
	for (size_t i = 0; i < ids->count; i++)
		buffer_printf(&filter->conditions, "%" PRId32 "%s", ids->items[i],
			      i + 1 < ids->count ? ", " : ")");
}

void filter_samples(struct filter *filter, const struct selection *selection)
{
	filter_cgroups(filter, selection);
	filter_ids(filter, COLUMN_PID, &selection->pids);
	filter_ids(filter, COLUMN_TID, &selection->tids);
	add_patterns(filter, COLUMN_COMM, &selection->comms, put_name);
	add_patterns(filter, COLUMN_PROCESS, &selection->processes, put_name);
	if (selection->comms.count || selection->processes.count)
		filter_keep_apart(filter, COLUMN_BIT(THREAD_FLAGS));
	put_patterns(&filter->conditions, "event", &selection->events, put_name);
	if (!selection->events.count && !selection_wants_event(selection, OFF_CPU_EVENT))
		buffer_printf(&filter->conditions, " AND event != '" OFF_CPU_EVENT "'");
}

void filter_keep_apart(struct filter *filter, unsigned columns)
{
	filter->needed |= columns;
	filter->apart |= columns;
}

void filter_put_selected(const struct filter *filter, struct buffer *statement)
{
	for (unsigned column = 0; column < NAME_COLUMN_COUNT; column++)
		if (filter->needed >> column & 1)
			buffer_printf(statement, filter->apart >> column & 1 ? ", %s" : ", min(%s)",
				      column_names[column]);
}

void filter_put_grouped(const struct filter *filter, struct buffer *statement)
{
	for (unsigned column = 0; column < NAME_COLUMN_COUNT; column++)
		if (filter->apart >> column & 1)
			buffer_printf(statement, ", %s", column_names[column]);
}

/* A DateTime is unsigned seconds in 32 bits. */
static int64_t to_seconds(int64_t time)
{
	return MIN(MAX(time, 0) / SECOND, (int64_t)UINT32_MAX - 2 * DAY / SECOND);
}

void filter_put_from(const struct filter *filter, const char *table, int64_t since, int64_t until,
		     struct buffer *statement)
{
	/* Plain numbers: a DateTime constant may go to the shards as text, in some local time. */
	buffer_printf(statement, " FROM %s WHERE time >= %" PRId64 " AND time < %" PRId64, table,
		      to_seconds(since), to_seconds(until));
	buffer_put(statement, filter->conditions.data, filter->conditions.size);
	statement->failed |= filter->conditions.failed;
}

void filter_free(struct filter *filter)
{
	buffer_free(&filter->conditions);
}
