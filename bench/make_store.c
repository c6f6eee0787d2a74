/*
 * make-store DIRECTORY CPUS SECONDS: writes, through the recorder's own writer, the history of a
 * host whose CPUs are all busy and sampled at 99 Hz, ending now. Prints how many samples it has.
 *
 * There is a service for every CPU, each in its own cgroup with its own binary. A binary has 4,096
 * functions, which run as often as Zipf's law has it, at 4 places each and under up to 12 callers.
 */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "store/write_queue.h"

enum {
	RATE_HZ = 99,
	FUNCTIONS = 4096,
	PLACES = 4,
	THREADS = 8,
	SAMPLES_A_CHUNK = 60000,
	MOST_CPUS = 512,
};

#define PERIOD (SECOND / RATE_HZ)

/* The rows that a service has in the chunk at hand; 0 until they are needed. */
struct service {
	uint32_t binary;
	uint32_t threads[THREADS];
	uint32_t stacks[FUNCTIONS][PLACES + 1]; /* the last is where it calls others */
};

struct host {
	struct chunk *chunk;
	struct service *services;
	int cpus;
	uint64_t seed;
};

static uint32_t random_below(struct host *host, uint32_t limit)
{
	host->seed = host->seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((host->seed >> 32) * limit >> 32);
}

static chunk_string numbered(struct chunk *chunk, const char *prefix, unsigned number)
{
	char text[64];

	snprintf(text, sizeof(text), "%s%u", prefix, number);
	return chunk_add_string(chunk, text);
}

static uint32_t stack_of(struct chunk *chunk, struct service *service, unsigned function,
			 unsigned place)
{
	uint32_t *row = &service->stacks[function][place];

	if (function && !*row) {
		uint32_t caller = stack_of(chunk, service, function / 2, PLACES);
		uint32_t frame =
			chunk_add(chunk, frames, .offset = function * 400 + place * 23,
				  .binary = service->binary,
				  .symbol = numbered(chunk, "module::function_", function));

		*row = chunk_add(chunk, stacks, caller, frame);
	}
	return *row;
}

static void begin_service(struct chunk *chunk, struct service *service, unsigned number)
{
	uint32_t cgroup = chunk_add(chunk, cgroups, .id = 100 + number, .hierarchy = 2,
				    .path = numbered(chunk, "/services/", number));
	chunk_string name = numbered(chunk, "service-", number);
	int32_t pid = 1000 + (int32_t)number * THREADS;

	memset(service, 0, sizeof(*service));
	service->binary =
		chunk_add(chunk, binaries, .path = numbered(chunk, "/bin/service-", number));
	for (int32_t thread = 0; thread < THREADS; thread++)
		service->threads[thread] =
			chunk_add(chunk, threads, .pid = pid, .tid = pid + thread, .comm = name,
				  .process = name, .cgroup = cgroup);
}

static void fill_chunk(struct host *host, int64_t since, int64_t until)
{
	struct chunk *chunk = host->chunk;

	chunk_clear(chunk);
	chunk->since = since;
	chunk->until = until;
	chunk->host = chunk_add_string(chunk, "generated");
	for (int number = 0; number < host->cpus; number++)
		begin_service(chunk, &host->services[number], (unsigned)number);

	uint32_t event = chunk_add(chunk, events, chunk_add_string(chunk, "cpu-clock"),
				   CHUNK_EVENT_NANOSECONDS, PERIOD);

	for (int64_t tick = since; tick + PERIOD <= until; tick += PERIOD)
		for (int cpu = 0; cpu < host->cpus; cpu++) {
			struct service *service = &host->services[random_below(host, host->cpus)];
			double rank =
				pow(FUNCTIONS, random_below(host, 1 << 20) / (double)(1 << 20));
			int64_t time =
				tick + (PERIOD / MOST_CPUS) * cpu + random_below(host, 15000);

			chunk_add(chunk, samples, .time = time - time % MICROSECOND, PERIOD, event,
				  service->threads[random_below(host, THREADS)],
				  stack_of(chunk, service, (unsigned)rank,
					   random_below(host, PLACES)),
				  .cpu = (int16_t)cpu);
		}
}

int main(int argc, char **argv)
{
	struct host host = { .cpus = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0, .seed = 1 };

	if (host.cpus < 1 || host.cpus > MOST_CPUS)
		errx(2, "usage: make-store DIRECTORY CPUS SECONDS");

	struct hc_error error;
	struct store_writer *writer = store_writer_open(
		argv[1], argv[1], &(struct store_limits){ 2 * GIB, 8 * DAY }, &error);
	int64_t step_ns = MIN(MINUTE, SAMPLES_A_CHUNK / RATE_HZ / host.cpus * SECOND);
	int64_t until = clock_wall() / SECOND * SECOND;
	uint64_t samples = 0;
	struct write_queue queue;

	write_queue_begin(&queue, writer);
	host.chunk = chunk_new();
	host.services = calloc((size_t)host.cpus, sizeof(*host.services));
	if (!writer || !host.chunk || !host.services)
		errx(1, "%s", writer ? "out of memory" : error.message);
	for (int64_t time = until - strtol(argv[3], NULL, 10) * SECOND; time < until;
	     time += step_ns) {
		fill_chunk(&host, time, MIN(time + step_ns, until));
		host.chunk->flags = store_writer_wants_checkpoint(writer) ? CHUNK_CHECKPOINT : 0;
		samples += host.chunk->samples.count;
		if (write_queue_send(&queue, host.chunk, &error) < 0)
			errx(1, "%s", error.message);
	}
	if (store_writer_close(writer, &error) < 0)
		errx(1, "%s", error.message);
	printf("%" PRIu64 "\n", samples);
	return 0;
}
