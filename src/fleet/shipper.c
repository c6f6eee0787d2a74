#include "fleet/shipper.h"

#include <stdio.h>

#include "base/units.h"
#include "fleet/batch_build.h"
#include "sources/container_source.h"
#include "sources/debug_source.h"
#include "sources/store_source.h"

#define POLL_NS SECOND
#define LONGEST_BACKOFF_NS MINUTE
#define LONGEST_BATCH_NS (10 * MINUTE)
#define BATCH_SIZE_AIM (8 * MIB)
#define SOURCE_LIFE_NS HOUR /* debug packages installed meanwhile are then noticed */

struct shipper {
	struct shipper_options options;
	struct clickhouse *client;
	struct fleet_cursor cursor;
	struct sent_stacks sent;
	int64_t batch_ns; /* the longest for the next one */
	int64_t phase_ns; /* keeps the hosts of a fleet from all sending in the same second */
	unsigned failures;

	/* Kept between batches, so that a debug package is parsed once. NULL while closed. */
	struct source *source;
	int64_t opened;
};

static int open_source(struct shipper *shipper, int64_t now, struct hc_error *error)
{
	struct debug_request request = { .places.local_only = true };

	if (shipper->source && llabs(now - shipper->opened) < SOURCE_LIFE_NS)
		return source_refresh(shipper->source, error);
	source_close(&shipper->source);
	shipper->opened = now;
	if (!(shipper->source = store_source_open_samples(shipper->options.store, error)) ||
	    container_source_wrap(&shipper->source, error) < 0)
		return -1;
	return debug_source_wrap(&shipper->source, &request, error);
}

/* Sets the range of the next batch, and moves `next` to its end. False if none is due. */
static bool plan(const struct shipper *shipper, int64_t now, struct fleet_cursor *next,
		 struct batch_request *request)
{
	const struct store_span *span = shipper->source->spans;
	size_t count = shipper->source->span_count;

	if (count == 0)
		return false;

	const struct store_span *last = &span[count - 1];
	int64_t settled =
		step_floor(MIN(source_settled(shipper->source), now - SOURCE_LATENESS_NS));

	if (next->until && next->until < span->since)
		request->expired_since = next->until;
	cursor_skip_expired(next, span->since, now);
	while (span < last && span->until < next->until)
		span++;
	request->since = MAX(next->until, step_floor(span->since));
	request->until = next->until = MIN(settled, step_floor(request->since) + shipper->batch_ns);
	return request->since < request->until;
}

static void fit_next_batch(struct shipper *shipper, const struct batch_request *request,
			   size_t size)
{
	double fitting_ns =
		(double)(request->until - request->since) * BATCH_SIZE_AIM / (double)(size + 1);
	int64_t most_ns = MIN(2 * shipper->batch_ns, LONGEST_BATCH_NS);

	shipper->batch_ns =
		MAX(step_floor((int64_t)MIN(fitting_ns, (double)most_ns)), FLEET_STEP_NS);
}

/* Returns 1, or 0 if the store holds no whole step that is new. */
static int make_batch(struct shipper *shipper, int64_t now, struct packed_batch *packed,
		      struct hc_error *error)
{
	struct batch_request request = { .sent = &shipper->sent };
	AUTO_BATCH struct batch batch = { 0 };

	if (access(shipper->options.store, F_OK) < 0 && errno == ENOENT)
		return 0;
	if (open_source(shipper, now, error) < 0)
		return -1;
	packed->next = shipper->cursor;
	memset(packed->next.failure, 0, sizeof(packed->next.failure));
	if (!plan(shipper, now, &packed->next, &request))
		return 0;
	request.source = shipper->source;
	if (batch_build(&batch, &request, error) < 0 || batch_pack(&batch, packed, error) < 0 ||
	    packed_batch_save(shipper->options.directory, packed, error) < 0) {
		row_set_clear(&shipper->sent.days);
		return -1;
	}
	fit_next_batch(shipper, &request, batch_size(&batch));
	return 1;
}

static int deliver(struct shipper *shipper, const struct packed_batch *packed,
		   struct hc_error *error)
{
	for (enum fleet_table table = 0; table < FLEET_TABLE_COUNT; table++) {
		const struct buffer *rows = &packed->rows[table];
		AUTO_BUFFER struct buffer statement = { 0 };

		schema_put_insert(table, &statement);
		if (rows->size && clickhouse_insert(shipper->client, buffer_text(&statement),
						    rows->data, rows->size, error) < 0)
			return -1;
	}
	if (cursor_save(shipper->options.directory, &packed->next, error) < 0)
		return -1;
	packed_batch_remove(shipper->options.directory);
	if (shipper->cursor.failure[0])
		shipper->options.notify("shipping again");
	shipper->cursor = packed->next;
	return 0;
}

/* Returns 1 if a batch has arrived, or 0 if there is none to send. */
static int ship(struct shipper *shipper, int64_t now, struct hc_error *error)
{
	AUTO_PACKED_BATCH struct packed_batch packed = { 0 };
	int found = packed_batch_load(shipper->options.directory, &packed, error);

	if (found < 0 && error->code == EBADMSG)
		shipper->options.notify(error->message);
	if (found == 0 || (found < 0 && error->code == EBADMSG))
		found = make_batch(shipper, now, &packed, error);
	return found > 0 && deliver(shipper, &packed, error) < 0 ? -1 : found;
}

static int64_t back_off(struct shipper *shipper, const struct hc_error *error)
{
	const struct clickhouse_options *client = &shipper->options.client;

	if (client->goes_on && !client->goes_on(client->context))
		return 0;
	if (shipper->failures++ == 0)
		shipper->options.notify(error->message);
	/* An open store would hold on to the space of a segment that retention has removed. */
	source_close(&shipper->source);
	/* The server that comes back may be an empty one. */
	row_set_clear(&shipper->sent.days);
	snprintf(shipper->cursor.failure, sizeof(shipper->cursor.failure), "%s", error->message);
	cursor_save(shipper->options.directory, &shipper->cursor, &(struct hc_error){ 0 });

	int64_t backoff_ns = MIN(SECOND << MIN(shipper->failures - 1, 8), LONGEST_BACKOFF_NS);

	return backoff_ns / 2 + backoff_ns / 2 * arc4random_uniform(100) / 100;
}

int64_t shipper_advance(struct shipper *shipper, int64_t now)
{
	struct fleet_cursor *cursor = &shipper->cursor;
	struct hc_error error;

	/* The clock was set back, so new history falls among the steps that were sent. */
	if (now < cursor->until + SOURCE_LATENESS_NS)
		cursor->until = step_floor(now - SOURCE_LATENESS_NS - POLL_NS);

	int64_t due = cursor->until + shipper->options.interval_ns + shipper->phase_ns +
		      SOURCE_LATENESS_NS;

	if (now < due && !cursor->failure[0])
		return POLL_NS;

	int shipped = ship(shipper, now, &error);

	if (shipped < 0)
		return back_off(shipper, &error);
	shipper->failures = 0;
	return shipped ? 0 : POLL_NS;
}

struct shipper *shipper_open(const struct shipper_options *options, struct hc_error *error)
{
	AUTO_SHIPPER struct shipper *shipper = allocate(sizeof(*shipper), error);
	int64_t spread_ns = MIN(options->interval_ns - FLEET_STEP_NS, FLEET_STEP_NS);

	if (!shipper)
		return NULL;
	shipper->options = *options;
	shipper->batch_ns = MINUTE;
	shipper->phase_ns = spread_ns * arc4random_uniform(100) / 100;
	if (cursor_load(options->directory, &shipper->cursor, error) < 0) {
		if (error->code != EBADMSG)
			return NULL;
		/* All of the store is sent again, and takes the place of what the server has. */
		options->notify(error->message);
	}
	shipper->client = clickhouse_open(&options->client, error);
	return shipper->client ? TAKE(shipper) : NULL;
}

void shipper_close(struct shipper **shipper)
{
	if (!*shipper)
		return;
	clickhouse_close(&(*shipper)->client);
	source_close(&(*shipper)->source);
	row_set_free(&(*shipper)->sent.days);
	free(TAKE(*shipper));
}
