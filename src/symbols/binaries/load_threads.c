#include "symbols/binaries/load_threads.h"

#define HANG (3 * SECOND)

#define LEAST_SLICE (10 * MILLISECOND)
#define MOST_SLICE SECOND

/* A slice that is not back by then waits for a filesystem, and must not keep others from theirs. */
#define GRANT_LIFE (2 * MOST_SLICE)

/* A step that has cost this is large, whatever the size of its file. */
#define LARGE_COST (200 * MILLISECOND)

/* Samples wait 1.5 s for their names. */
#define BEHIND SECOND

enum {
	CAPACITY = 2 * HELD_MAX_FILES, /* room for every load, unless its filesystem hangs */
	MOST_PAUSED = 12,
};

struct closing {
	struct job job;
	struct load_threads *threads;
	struct load_files files;
	uint64_t service;
};

static void submit(struct load_threads *threads, enum load_thread thread, struct job *job)
{
	if (threads->is_stopping || !timed_worker_submit(threads->workers[thread], job))
		job->finish(job);
}

static void run_closing(struct job *job)
{
	load_close_files(&((struct closing *)job)->files);
}

static void finish_closing(struct job *job)
{
	AUTO_FREE struct closing *closing = (struct closing *)job;

	load_close_files(&closing->files);
	shares_remove(&closing->threads->jobs, closing->service, 1);
	cpu_budget_spend(closing->threads->budget, closing->service, job->cpu_ns);
}

void load_threads_close(struct load_threads *threads, struct load *load)
{
	struct closing *closing = load->files.count ? malloc(sizeof(*closing)) : NULL;

	if (!closing) {
		load_close_files(&load->files);
		return;
	}
	*closing = (struct closing){ .job = { .run = run_closing, .finish = finish_closing },
				     .threads = threads,
				     .files = load->files,
				     .service = load->service };
	load->files.root = -1;
	load->files.count = 0;
	shares_add(&threads->jobs, load->service, 1);
	submit(threads, THREAD_CLOSE, &closing->job);
}

static void end_grant(struct load_step *step)
{
	step->threads->granted_ns -= step->granted_ns;
	step->granted_ns = 0;
}

static void finish_open(struct job *job)
{
	struct load *load = (struct load *)job;

	cpu_budget_spend(load->step.threads->budget, load->service, job->cpu_ns);
	load->step.finish(load);
}

bool load_threads_open(struct load_threads *threads, struct load *load, load_finisher *finish)
{
	load->job = (struct job){ .run = load_open, .finish = finish_open };
	load->step = (struct load_step){ .threads = threads, .finish = finish };
	load->result.outcome = LOAD_UNREACHABLE;
	return timed_worker_submit(threads->workers[THREAD_OPEN], &load->job);
}

static void finish_slice(struct job *job)
{
	struct load *load = (struct load *)job;
	struct load_step *step = &load->step;
	struct load_threads *threads = step->threads;

	cpu_budget_spend(threads->budget, load->service, load->cpu_ns);
	step->cpu_ns += load->cpu_ns;
	load->cpu_ns = 0;
	end_grant(step);
	if (job->ran && load->process.is_paused && !threads->is_stopping) {
		shares_add(&threads->paused, load->service, 1);
		step->is_waiting = true;
		step->since = clock_monotonic();
		return;
	}
	sandbox_end(&load->process);
	TAILQ_REMOVE(&threads->parsing, load, step.link);
	step->waited_ns = 0;
	step->finish(load);
}

/* Leaves some of the room to the steps that come next. 0 if there is too little. */
static uint64_t slice_for(const struct load_threads *threads, uint64_t service,
			  enum cpu_priority priority)
{
	uint64_t room_ns = cpu_budget_room(threads->budget, service, priority);

	if (room_ns < threads->granted_ns + LEAST_SLICE)
		return 0;
	return MIN(MAX((room_ns - threads->granted_ns) / 3, LEAST_SLICE), MOST_SLICE);
}

static enum cpu_priority priority_of(const struct load *load)
{
	if (load->step.thread >= THREAD_NAMES || load->step.cpu_ns >= LARGE_COST)
		return PRIORITY_LARGE;
	return load->job.run == load_parse && load->request.header_only ? PRIORITY_HEADER
									: PRIORITY_SMALL;
}

static void offer_slice(struct load_threads *threads, struct load *load, uint64_t now)
{
	struct load_step *step = &load->step;
	enum cpu_priority priority = priority_of(load);
	uint64_t slice_ns = slice_for(threads, load->service, priority);
	bool may_run = load->process.is_paused || priority == PRIORITY_HEADER ||
		       shares_allow(&threads->paused, load->service, 1);

	if (cpu_budget_room(threads->budget, load->service, priority) < LEAST_SLICE)
		step->waited_ns += now - MIN(step->since, now);
	step->since = now;
	if (!threads->is_stopping && !(slice_ns && may_run))
		return;
	shares_remove(&threads->paused, load->service, load->process.is_paused);
	step->is_waiting = false;
	step->granted_ns = load->slice_ns = slice_ns;
	threads->granted_ns += slice_ns;
	load->job.ran = false;
	submit(threads, step->thread, &load->job);
}

void load_threads_parse(struct load_threads *threads, struct load *load, enum load_thread thread,
			void (*step)(struct job *job), load_finisher *finish)
{
	uint64_t now = clock_monotonic();

	load->job = (struct job){ .run = step, .finish = finish_slice };
	load->step = (struct load_step){ .threads = threads,
					 .finish = finish,
					 .thread = thread,
					 .is_waiting = true,
					 .since = now };
	load->result.outcome = LOAD_UNREACHABLE;
	TAILQ_INSERT_TAIL(&threads->parsing, load, step.link);
	offer_slice(threads, load, now);
}

static void offer_slices(struct load_threads *threads)
{
	uint64_t now = clock_monotonic();

	for (struct load *next = TAILQ_FIRST(&threads->parsing), *load; (load = next);) {
		next = TAILQ_NEXT(load, step.link);
		if (load->step.is_waiting)
			offer_slice(threads, load, now);
		else if (now > load->step.since + GRANT_LIFE)
			end_grant(&load->step);
	}
}

void load_threads_collect(struct load_threads *threads)
{
	for (size_t i = 0; i < THREAD_COUNT; i++)
		timed_worker_collect(threads->workers[i]);
	offer_slices(threads);
}

bool load_threads_have_room(const struct load_threads *threads, uint64_t service)
{
	return slice_for(threads, service, PRIORITY_SMALL) > 0;
}

bool load_is_behind(const struct load *load)
{
	return load->step.waited_ns >= BEHIND;
}

bool load_threads_are_behind(const struct load_threads *threads, uint64_t service)
{
	const struct load *load;

	TAILQ_FOREACH(load, &threads->parsing, step.link)
	if (load->service == service && load_is_behind(load))
		return true;
	return false;
}

const char *load_threads_take_hung_path(struct load_threads *threads)
{
	/* Parsing has reasons of its own to be slow. */
	const struct job *job = timed_worker_take_stuck(threads->workers[THREAD_OPEN], HANG);

	return job ? ((const struct load *)job)->mapping.file->path : NULL;
}

static uint64_t device_of(const struct job *job)
{
	return job->run == run_closing ? ((const struct closing *)job)->files.device
				       : ((const struct load *)job)->files.device;
}

/* So that one service's slow binaries queue behind each other, and nobody else's do. */
static uint64_t service_and_device_of(const struct job *job)
{
	return device_of(job) ^ ((const struct load *)job)->service << 32;
}

bool load_threads_start(struct load_threads *threads, struct hc_error *error)
{
	static const struct timed_worker_options options[THREAD_COUNT] = {
		[THREAD_OPEN] = { "open", CAPACITY, 250 * MILLISECOND, device_of },
		[THREAD_SMALL] = { "parse", CAPACITY, 500 * MILLISECOND, device_of },
		[THREAD_OUTLINE] = { "parse-outline", CAPACITY, 250 * MILLISECOND,
				     service_and_device_of },
		[THREAD_NAMES] = { "parse-names", CAPACITY, 250 * MILLISECOND,
				   service_and_device_of },
		[THREAD_RULES] = { "parse-rules", CAPACITY, 250 * MILLISECOND,
				   service_and_device_of },
		[THREAD_CLOSE] = { "close", CAPACITY, SECOND, device_of },
	};

	TAILQ_INIT(&threads->parsing);
	threads->paused.bound = MOST_PAUSED;
	for (size_t i = 0; i < THREAD_COUNT; i++)
		if (!(threads->workers[i] = timed_worker_new(&options[i], error)))
			return false;
	return true;
}

bool load_threads_stop(struct load_threads *threads)
{
	bool has_ended = true;

	threads->is_stopping = true;
	offer_slices(threads);
	for (size_t i = 0; i < THREAD_COUNT; i++)
		has_ended &= timed_worker_free(threads->workers[i]);
	shares_free(&threads->paused);
	return has_ended;
}
