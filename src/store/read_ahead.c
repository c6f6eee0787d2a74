#include "store/read_ahead.h"

#include "store/payload.h"

/* A smaller block unpacks in about the time that it takes to hand it over. */
#define WORTH_A_THREAD (64 * 1024)
#define MOST_INFLATION 4096

struct load_job {
	struct job job;
	struct segment_reader *reader;
	const struct block *block;
	struct chunk *chunk;
	struct hc_error failure;
	int result;
};

static void run_load(struct job *job)
{
	struct load_job *own = (struct load_job *)job;

	own->result = segment_reader_load(own->reader, own->block, own->chunk, &own->failure);
}

static int need_spare(struct read_ahead *ahead, struct hc_error *error)
{
	return ahead->spare || (ahead->spare = chunk_new()) ? 0 : error_memory(error);
}

static void make_spare_ready(struct read_ahead *ahead)
{
	struct chunk *visited = ahead->ready;

	ahead->ready = ahead->spare;
	ahead->spare = visited;
}

int read_ahead_finish(struct read_ahead *ahead, struct hc_error *error)
{
	return ahead->ready ? ahead->visit(ahead->ready, ahead->context, error) : 0;
}

/* A hundred bytes can stand for the largest chunk, and a file can be nothing but those. */
static int limit_inflation(struct read_ahead *ahead, const struct load_job *load,
			   struct hc_error *error)
{
	const struct block_header *header = &load->block->header;

	ahead->packed_bytes += sizeof(*header) + header->packed_size;
	ahead->unpacked_bytes += load->reader->last_weight;
	if (ahead->unpacked_bytes <= PAYLOAD_LIMIT + ahead->packed_bytes * MOST_INFLATION)
		return 0;
	return error_set(error, EFBIG,
			 "%s inflates to more than %d times its size, as no recording does",
			 load->reader->name, MOST_INFLATION);
}

int read_ahead_load(struct read_ahead *ahead, struct segment_reader *reader,
		    const struct block *block, enum resolution resolution, bool only_sums,
		    struct hc_error *error)
{
	bool is_large = ahead->ready && block->header.size >= WORTH_A_THREAD;

	if (need_spare(ahead, error) < 0 ||
	    (is_large && !ahead->worker &&
	     !(ahead->worker = worker_new("hindcast-read", 1, error))))
		return -1;

	struct chunk *chunk = ahead->spare;
	struct load_job own = { { .run = run_load }, reader, block, .chunk = chunk };

	if (is_large)
		worker_submit(ahead->worker, &own.job);
	else
		run_load(&own.job);

	int result = read_ahead_finish(ahead, error);

	if (is_large)
		worker_flush(ahead->worker);
	if (result < 0)
		return -1;
	if (own.result < 0)
		return error_set(error, own.failure.code, "%s", own.failure.message);
	if (limit_inflation(ahead, &own, error) < 0)
		return -1;
	chunk->sum_step_ns = resolution == RESOLUTION_SAMPLES ? 0 : resolution_step_ns(resolution);
	if (only_sums)
		chunk_add(chunk, losses, chunk->since, chunk->until - 1, 1,
			  .kind = chunk_add_string(chunk, loss_name(LOSS_ONLY_SUMS)));
	make_spare_ready(ahead);
	return chunk->failed ? error_memory(error) : 0;
}

int read_ahead_stand_in(struct read_ahead *ahead, enum loss_kind kind, const struct extent *extent,
			struct hc_error *error)
{
	if (need_spare(ahead, error) < 0 || chunk_stand_in(ahead->spare, kind, extent, error) < 0 ||
	    read_ahead_finish(ahead, error) < 0)
		return -1;
	make_spare_ready(ahead);
	return 0;
}

void read_ahead_free(struct read_ahead *ahead)
{
	worker_free(ahead->worker);
	chunk_free(ahead->ready);
	chunk_free(ahead->spare);
}
