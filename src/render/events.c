#include "render/events.h"

#include "render/answer.h"
#include "render/sample.h"

struct printer {
	struct event_listing *listing;
	struct coverage *coverage; /* its losses are those not yet written, which a scan adds to */
	struct buffer text;
};

static int print_loss(const struct printer *printer, struct loss *loss, struct hc_error *error)
{
	unsigned unused = printer->listing->with_stacks ? 0 : USES_CALLERS;
	struct coverage alone = { .since = loss->since,
				  .until = loss->until,
				  .losses = { loss, 1, 1 },
				  .basis = { USES_WHOLE_SAMPLES & ~unused, .needs_each = true } };
	struct json json = { .stream = printer->listing->stream };

	if (!printer->listing->json) {
		answer_print_losses(&alone, "# Lost: ", json.stream);
		return 0;
	}
	json_begin_object(&json, NULL);
	answer_put_losses(&json, loss, 1);
	json_end_object(&json);
	return json_finish(&json, error);
}

static int print_losses_before(struct printer *printer, int64_t time, struct hc_error *error)
{
	struct coverage *coverage = printer->coverage;
	size_t kept = 0;

	array_for_each(loss, &coverage->losses) {
		if (loss->since >= time)
			coverage->losses.items[kept++] = *loss;
		else if (print_loss(printer, loss, error) < 0)
			return -1;
	}
	coverage->losses.count = kept;
	return 0;
}

static int print_sample(struct printer *printer, const struct chunk *chunk,
			const struct chunk_sample *sample, struct hc_error *error)
{
	const struct event_listing *listing = printer->listing;
	struct json json = { .stream = listing->stream };

	if (listing->json) {
		json_begin_object(&json, NULL);
		sample_put_json(&json, chunk, sample, listing->with_stacks);
		json_end_object(&json);
		return json_finish(&json, error);
	}
	buffer_clear(&printer->text);
	sample_put_text(&printer->text, "", chunk, sample, listing->with_stacks);
	if (printer->text.failed)
		return error_memory(error);
	fprintf(listing->stream, "%s%s", buffer_text(&printer->text),
		listing->with_stacks ? "\n" : "");
	return 0;
}

static int print_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct printer *printer = context;
	struct event_listing *listing = printer->listing;
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = selected->first_sample;
	     row < selected->end_sample && !listing->is_cut_short; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];

		if (!selected_has_sample(chunk, row, selected))
			continue;
		if (print_losses_before(printer, sample->time, error) < 0 ||
		    print_sample(printer, chunk, sample, error) < 0)
			return -1;
		listing->is_cut_short =
			++listing->count == listing->limit || ferror(listing->stream);
	}
	if (!listing->is_cut_short && print_losses_before(printer, chunk->until, error) < 0)
		return -1;
	if (answer_flush(listing->stream, error) < 0)
		listing->is_cut_short = error->code == EPIPE;
	else if (!listing->is_cut_short)
		return 0;
	return -1;
}

static int finish(void *printer, struct hc_error *error)
{
	return print_losses_before(printer, AFTER_ALL_TIME, error);
}

static void printer_free(void *state)
{
	buffer_free(&((struct printer *)state)->text);
}

void events_scan(struct scan *scan, struct event_listing *listing,
		 const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct printer), scan_want_samples,
						  print_chunk, .finish = finish,
						  .free = printer_free };
	struct scan_entry *entry =
		scan_add(scan, &analysis, selection, NULL, &(struct printer){ .listing = listing });

	if (entry)
		((struct printer *)entry->state)->coverage = entry->coverage;
}
