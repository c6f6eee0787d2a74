/*
 * A selection as SQL. A name goes into it as hexadecimal digits alone, so it can only be data.
 * Where SQL cannot say exactly what a pattern matches, the condition lets more through, and the
 * server must keep that column's values apart, for the query to choose among as it does elsewhere.
 */
#pragma once

#include "base/buffer.h"
#include "scan/selection.h"

/* The columns that name a thread or a cgroup, as the bits of a set. */
enum name_column {
	COLUMN_HOST,
	COLUMN_CGROUP,
	COLUMN_CONTAINER_ID,
	COLUMN_CONTAINER,
	COLUMN_POD,
	COLUMN_UNIT,
	COLUMN_PROCESS,
	COLUMN_COMM,
	COLUMN_PID, /* from here on they are numbers */
	COLUMN_TID,
	COLUMN_THREAD_FLAGS,
	NAME_COLUMN_COUNT
};

#define COLUMN_BIT(name) (1U << COLUMN_##name)

struct filter {
	struct buffer conditions; /* each begins with " AND " */
	unsigned needed;          /* the columns that the answer must have */
	unsigned apart;           /* those to group by. Of the others, any one value will do */
};

/* Each adds to a filter that began zeroed. */
void filter_hosts(struct filter *filter, const struct selection *selection);
void filter_cgroups(struct filter *filter, const struct selection *selection);
void filter_ids(struct filter *filter, enum name_column column, const struct ids *ids);
void filter_samples(struct filter *filter, const struct selection *selection); /* but for hosts */
void filter_copy(struct filter *filter, const struct filter *other);

/* Stands for a host in a list: a few thousand names would fill the 256 KiB of a statement. */
#define HOST_HASH "cityHash64(host)"

/*
 * Makes filter_hosts() exact, given the hosts that it lets through, sorted into the two kinds.
 * Each buffer holds their HOST_HASH values, 8 bytes apiece.
 */
void filter_list_hosts(struct filter *filter, const struct buffer *wanted,
		       const struct buffer *unwanted);

/* Has the server keep these columns apart. */
void filter_keep_apart(struct filter *filter, unsigned columns);

/* Appends ", EXPRESSION" for each column that is needed, or for each that is kept apart. */
void filter_put_selected(const struct filter *filter, struct buffer *statement);
void filter_put_grouped(const struct filter *filter, struct buffer *statement);

/* Appends " FROM TABLE WHERE ..." for the steps from `since` up to `until`. Write FINAL in `table`.
 */
void filter_put_from(const struct filter *filter, const char *table, int64_t since, int64_t until,
		     struct buffer *statement);

void filter_free(struct filter *filter);
