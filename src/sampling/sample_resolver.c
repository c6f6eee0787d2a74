#include "sampling/sample_resolver.h"

#include "capture/events.h"
#include "host/cgroup_pattern.h"
#include "identity/service.h"

#define STALL (500 * MILLISECOND)

/* A task or cgroup whose record was lost is found by the next scan of /proc, or by none. */
static bool proc_scan_may_help(const struct sample_resolver *samples,
			       const struct hc_record *sample)
{
	const struct hc_tracker *tracker = samples->queries->tracker;

	return tracker_needs_proc_scan(tracker) && tracker->scanned_at < sample->time &&
	       tracker_next_proc_scan(tracker) < sample->time + samples->patience;
}

bool sample_resolver_look(struct sample_resolver *samples, const struct hc_record *sample)
{
	struct resolver *resolver = samples->resolver;

	resolver_look(resolver, sample);

	bool lacks_maps = resolver->task && resolver->trace.in_user &&
			  proc_queries_read_maps(samples->queries, resolver->task, sample->time);

	return !lacks_maps && !resolver->trace.pending;
}

/* Returns false, having added nothing, if the sample may wait and would gain by it. */
static bool name_sample(struct sample_resolver *samples, const struct hc_record *record,
			uint64_t cgroup, bool may_wait)
{
	struct resolver *resolver = samples->resolver;

	if (!sample_resolver_look(samples, record)) {
		if (may_wait)
			return false;
		resolver_add_loss_of(resolver,
				     resolver->budget ? service_of_cgroup(resolver->cgroups, cgroup)
						      : 0,
				     LOSS_LATE_NAMES, 1, record->time, record->time);
	}
	resolver_add_sample(resolver, record,
			    resolver_add_event(resolver, record->event->name, &record->event->attr),
			    resolver_add_cgroup(resolver, cgroup));
	return true;
}

/* The same, with as much detail as its service's share allows. */
static bool take_within_share(struct sample_resolver *samples, const struct hc_record *record,
			      uint64_t cgroup, bool may_wait)
{
	uint64_t service = service_of_cgroup(samples->resolver->cgroups, cgroup);
	enum sample_detail detail = sample_quota_open(&samples->quota, service);
	bool is_added = detail != DETAIL_ALL || name_sample(samples, record, cgroup, may_wait);

	if (detail != DETAIL_ALL)
		sample_quota_shed(&samples->quota, record, cgroup, detail);
	sample_quota_close(&samples->quota, record, service);
	return is_added;
}

/* The same, if it is in scope. */
static bool resolve_sample(struct sample_resolver *samples, const struct hc_record *record,
			   bool may_wait)
{
	struct resolver *resolver = samples->resolver;
	struct hc_task *task = tasks_find(resolver->tasks, record->tid, record->time);
	uint64_t sampled = task_sampled_cgroup(task, record);

	if (task && task->tid)
		tasks_place(resolver->tasks, task, &task->place, sampled, record->time);
	if (task && sampled == CGROUP_ROOT_ID &&
	    proc_queries_read_cgroup(samples->queries, task, record->time) && may_wait)
		return false;

	uint64_t cgroup = tracker_shown_cgroup(samples->queries->tracker, task, sampled);
	bool knows_task = task && task->end >= record->time;
	bool knows_cgroup = cgroups_lookup(resolver->cgroups, cgroup);

	if (!(knows_task && knows_cgroup) && may_wait && proc_scan_may_help(samples, record))
		return false;
	if (!knows_cgroup && !cgroup_pattern_matches(resolver->cgroups->scope, samples->anchor)) {
		resolver_add_loss(resolver, LOSS_UNPLACED_SAMPLES, 1, record->time, record->time);
		return true;
	}
	if (knows_cgroup && !scope_covers(resolver->cgroups, cgroup))
		return true;
	return take_within_share(samples, record, cgroup, may_wait);
}

/* The same, by an entry where there is one. */
static inline bool add_sample(struct sample_resolver *samples, const struct hc_record *record,
			      bool may_wait)
{
	struct cached_sample *cached = sample_cache_find(&samples->cache, record);
	const struct chunk *chunk = samples->resolver->chunk;
	uint32_t row = chunk->samples.count;

	if (cached->row < row) {
		resolver_repeat_sample(samples->resolver, record, cached->row);
		return true;
	}
	if (may_wait &&
	    (cached->row == CACHED_SAMPLE_WAITS || !resolve_sample(samples, record, true))) {
		cached->row = CACHED_SAMPLE_WAITS;
		return false;
	}
	/* One that could not wait may lack names, and each such has to be counted. */
	if (!may_wait)
		resolve_sample(samples, record, false);
	else if (chunk->samples.count > row &&
		 chunk_cut_of(chunk->samples.items[row].flags) != CHUNK_CUT_SHED)
		cached->row = row;
	return true;
}

static bool retry_sample(const struct hc_record *record, void *context)
{
	struct sample_resolver *samples = context;

	return add_sample(samples, record,
			  samples->now < MAX(record->time, samples->resumed) + samples->patience);
}

static void take_sample(const struct hc_record *sample, void *context)
{
	struct sample_resolver *samples = context;

	if (add_sample(samples, sample, true))
		return;

	const struct resolver *resolver = samples->resolver;
	const struct hc_task *task = tasks_lookup(resolver->tasks, sample->tid, sample->time);

	if (!backlog_hold(&samples->backlog, sample, service_of_task(resolver->cgroups, task)))
		add_sample(samples, sample, false);
}

static void take_record(struct sample_resolver *samples, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_LOSS)
		resolver_add_loss(samples->resolver, loss_of_cause(record->loss.cause),
				  record->loss.count, record->loss.since, record->time);
	else if (record->kind == HC_RECORD_SAMPLE)
		sample_counts_split(&samples->counts, record, take_sample, samples);
}

void sample_resolver_read(struct sample_resolver *samples, struct hc_stream *stream, uint64_t now)
{
	if (now - samples->now > STALL)
		samples->resumed = now;
	samples->now = now;
	samples->cache.round++;
	deep_stacks_read(samples->backlog.deep_stacks);
	backlog_retry(&samples->backlog, retry_sample, samples);
	for (const struct hc_record *record; (record = hc_stream_next(stream));)
		take_record(samples, record);
	deep_stacks_release(samples->backlog.deep_stacks, hc_stream_time(stream));
	sample_quota_advance(&samples->quota, now);
}

static bool add_at_once(const struct hc_record *record, void *samples)
{
	return add_sample(samples, record, false);
}

void sample_resolver_flush(struct sample_resolver *samples)
{
	backlog_retry(&samples->backlog, add_at_once, samples);
}

void sample_resolver_cut(struct sample_resolver *samples, uint64_t since, uint64_t until)
{
	resolver_add_loss(samples->resolver, LOSS_MALFORMED_RECORDS, samples->counts.unread, since,
			  until);
	samples->counts.unread = 0;
	sample_quota_cut(&samples->quota, since, until);
	samples->cache.round++;
}

static const struct hc_event *find_event(const void *context, uint64_t id)
{
	const struct hc_events *events = context;

	array_for_each(event, &events->list)
		array_for_each(open, &(*event)->descriptors)
			if (open->id == id)
				return *event;
	return NULL;
}

void sample_resolver_begin(struct sample_resolver *samples, const struct hc_events *events)
{
	samples->counts = (struct sample_counts){ find_event, .events = events };
	sample_quota_begin(&samples->quota, samples->resolver);
}

void sample_resolver_free(struct sample_resolver *samples)
{
	backlog_free(&samples->backlog);
	sample_counts_free(&samples->counts);
	sample_quota_free(&samples->quota);
}
