/* A store as a source. */
#include "scan/keys.h"
#include "scan/selection.h"
#include "scan/waits/off_cpu.h"

struct store_source {
	struct source source;
	struct store *store;
	bool ignores_sums;
};

/* Whether the focus asks for nothing that a sum leaves out, time apart. */
static bool sums_serve(const struct source_focus *focus)
{
	static const char *const kept[] = { "cgroup",  "container", "pod",   "unit",
					    "process", "comm",      "pid",   "host",
					    "event",   "binary",    "symbol" };
	const struct keys *keys = focus->keys;
	size_t served = 0;

	/* Steps of readings begin where the range does, and so cut through sums. */
	if (!keys)
		return focus->step_ns == 0 || focus->step_ns == AFTER_ALL_TIME;
	for (size_t key = 0; key < keys->count; key++) {
		served += keys->items[key]->level == KEY_OF_TIME;
		for (size_t index = 0; index < LENGTH(kept); index++)
			served += strcmp(keys->items[key]->name, kept[index]) == 0;
	}
	return served == keys->count && focus->leaves && !focus->selection->tids.count &&
	       !selection_wants_event(focus->selection, OFF_CPU_EVENT);
}

/* A short range is quick without sums, and its samples also tell how whole their stacks are. */
static enum resolution coarsest_resolution(const struct source *source)
{
	const struct source_focus *focus = &source->focus;
	enum resolution resolution = RESOLUTION_HOURS;

	if (!focus->selection || !source->span_count || !sums_serve(focus))
		return RESOLUTION_SAMPLES;

	int64_t since = MAX(focus->selection->since, source->spans->since);
	int64_t until = MIN(focus->selection->until, source->spans[source->span_count - 1].until);

	if (until <= (__int128)since + HOUR)
		return RESOLUTION_SAMPLES;

	struct steps even = steps_make_even(source_focus_steps(focus), since, until);

	while (focus->keys && even.length_ns &&
	       (even.length_ns % resolution_step_ns(resolution) ||
		even.phase_ns % resolution_step_ns(resolution)))
		resolution--;
	return resolution;
}

struct first_pass {
	chunk_visitor *visit;
	void *context;
	bool may_have_waits;
};

static int pass_on(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct first_pass *pass = context;

	pass->may_have_waits |= chunk->wait_periods.count > 1;
	return pass->visit(chunk, pass->context, error);
}

static bool is_all_of(const struct source *source, int64_t since, int64_t until)
{
	return source->span_count && since <= source->spans->since &&
	       until >= source->spans[source->span_count - 1].until;
}

static int read_store(struct source *source, int64_t since, int64_t until, unsigned flags,
		      chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct store *store = ((struct store_source *)source)->store;
	const struct selection *asked = source->focus.selection;
	/* The waits of a range may be stored outside it. */
	struct first_pass pass = { visit, context, !is_all_of(source, since, until) };

	store_allow_sums(store, coarsest_resolution(source),
			 asked ? (struct store_span){ asked->since, asked->until }
			       : (struct store_span){ 0 });
	if (store_read(store, since, until, flags & SOURCE_FROM_CENSUS ? STORE_FROM_CENSUS : 0,
		       pass_on, &pass, error) < 0)
		return -1;
	return flags & SOURCE_OFF_CPU && pass.may_have_waits
		       ? off_cpu_read(source, since, until, visit, context, error)
		       : 0;
}

static int open_store(struct store_source *self, const char *path, struct hc_error *error)
{
	struct store *fresh = (self->ignores_sums ? store_open_samples : store_open)(path, error);

	if (!fresh)
		return -1;
	store_close(self->store);
	self->store = fresh;
	self->source.spans = store_spans(fresh, &self->source.span_count);
	self->source.newest = store_newest(fresh);
	self->source.outage = store_outage(fresh);
	return 0;
}

static int refresh_store(struct source *source, struct hc_error *error)
{
	struct store_source *self = (struct store_source *)source;

	return open_store(self, store_path(self->store), error);
}

static int64_t step_at(const struct source *source, int64_t time)
{
	return resolution_step_ns(
		store_finest_resolution(((const struct store_source *)source)->store, time));
}

static void close_store(struct source *source)
{
	store_close(((struct store_source *)source)->store);
	free(source);
}

static struct source *open_source(const char *path, bool ignores_sums, struct hc_error *error)
{
	static const struct source_operations operations = { read_store, close_store };
	AUTO_FREE struct store_source *self = malloc(sizeof(*self));

	if (!self) {
		error_memory(error);
		return NULL;
	}
	*self = (struct store_source){
		.source = { .operations = &operations,
			    .late_names = true,
			    .refresh = refresh_store,
			    .step_at = step_at },
		.ignores_sums = ignores_sums,
	};
	return open_store(self, path, error) < 0 ? NULL : &TAKE(self)->source;
}

struct source *store_source_open(const char *path, struct hc_error *error)
{
	return open_source(path, false, error);
}

struct source *store_source_open_samples(const char *path, struct hc_error *error)
{
	return open_source(path, true, error);
}
