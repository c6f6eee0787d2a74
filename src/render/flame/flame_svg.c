#include <xxhash.h>

#include "base/text.h"
#include "render/answer.h"
#include "render/flame/flame.h"
#include "scan/loss_effect.h"

enum {
	WIDTH = 1200,
	MARGIN = 10,
	ROW_HEIGHT = 16,
	LINE_HEIGHT = 18,
	TITLE_HEIGHT = 30,
};

#define CHARACTER_WIDTH 6.7 /* of an 11 px monospaced font */
#define NARROWEST_BOX 0.5

struct box {
	struct weight sides[2]; /* callees included */
	double x;
	double next_x; /* of its next callee */
	uint32_t depth;
};

struct drawing {
	const struct flame *flame;
	uint32_t event;
	FILE *stream;
	struct box *boxes; /* by node */
	double scale;
	uint32_t depth;
	struct buffer text; /* what the next print_text() prints */
	bool failed;
};

/* An event without periods is weighed by its samples. */
static double amount_of(const struct drawing *drawing, const struct box *box, size_t side)
{
	return (double)(drawing->boxes[0].sides[side].period ? box->sides[side].period
							     : box->sides[side].samples);
}

static double width_of(const struct drawing *drawing, const struct box *box)
{
	return amount_of(drawing, box, FLAME_SUBJECT) * drawing->scale;
}

static void add_weight(struct weight *sum, struct weight weight)
{
	sum->samples += weight.samples;
	sum->period += weight.period;
}

static void weigh(struct drawing *drawing, size_t side)
{
	const struct flame *flame = drawing->flame;
	struct box *boxes = drawing->boxes;

	array_for_each(cell, &flame->sides[side].cells)
		if (cell->event == drawing->event)
			add_weight(&boxes[cell->node].sides[side], cell->weight);
	for (uint32_t node = flame->nodes.count - 1; node > 0; node--)
		add_weight(&boxes[flame->nodes.items[node].caller].sides[side],
			   boxes[node].sides[side]);
}

static void lay_out(struct drawing *drawing)
{
	struct box *boxes = drawing->boxes;

	drawing->scale = (WIDTH - 2 * MARGIN) / MAX(amount_of(drawing, boxes, FLAME_SUBJECT), 1);
	boxes[0].x = boxes[0].next_x = MARGIN;
	for (uint32_t node = 1; node < drawing->flame->nodes.count; node++) {
		struct box *box = &boxes[node];
		struct box *caller = &boxes[drawing->flame->nodes.items[node].caller];

		box->x = box->next_x = caller->next_x;
		box->depth = caller->depth + 1;
		caller->next_x += width_of(drawing, box);
		if (width_of(drawing, box) >= NARROWEST_BOX)
			drawing->depth = MAX(drawing->depth, box->depth);
	}
}

/* Cutting comes before escaping, so that it never splits an entity. */
static void print_text(struct drawing *drawing, size_t columns)
{
	AUTO_BUFFER struct buffer visible = { 0 };
	AUTO_BUFFER struct buffer cut = { 0 };
	AUTO_BUFFER struct buffer escaped = { 0 };

	text_put_visible(&visible, buffer_text(&drawing->text));
	text_put_cut_end(&cut, buffer_text(&visible), columns);
	text_put_xml(&escaped, buffer_text(&cut));
	fputs(buffer_text(&escaped), drawing->stream);
	drawing->failed |= drawing->text.failed || visible.failed || cut.failed || escaped.failed;
	buffer_clear(&drawing->text);
}

static double rate_of(const struct drawing *drawing, const struct box *box, size_t side)
{
	return amount_of(drawing, box, side) /
	       (double)MAX(drawing->flame->sides[side].coverage.recorded_ns, 1);
}

static void print_fill(const struct drawing *drawing, const struct box *box, const char *name,
		       enum flame_kind kind)
{
	static const struct {
		double from[3];
		double to[3];
	} ranges[] = {
		[FLAME_USER] = { { 238, 96, 60 }, { 250, 200, 70 } },
		[FLAME_KERNEL] = { { 176, 160, 232 }, { 206, 190, 244 } },
		[FLAME_GENERATED] = { { 104, 196, 110 }, { 170, 222, 120 } },
		[FLAME_LABEL] = { { 196, 200, 208 }, { 214, 217, 223 } },
		[FLAME_RUNNABLE] = { { 244, 120, 104 }, { 250, 164, 120 } },
	}, blocked = { { 100, 160, 235 }, { 150, 210, 240 } },
	   grew = { { 226, 226, 228 }, { 244, 84, 70 } },
	   shrank = { { 226, 226, 228 }, { 78, 144, 244 } };
	const __typeof__(*ranges) *range = &ranges[kind];
	double mix = (double)(XXH3_64bits(name, strlen(name)) % 256) / 255;

	if (drawing->flame->side_count > 1) {
		double after = rate_of(drawing, box, FLAME_SUBJECT);
		double before = rate_of(drawing, box, FLAME_BASELINE);

		range = after > before ? &grew : &shrank;
		/* A few samples may be chance, and stay pale. */
		mix = (1 - MIN(after, before) / MAX(after, before)) *
		      (double)MIN(box->sides[0].samples + box->sides[1].samples, 10) / 10;
	} else if (kind == FLAME_USER && flame_is_off_cpu(drawing->flame, drawing->event)) {
		range = &blocked;
	}
	fputc('#', drawing->stream);
	for (size_t i = 0; i < LENGTH(range->from); i++)
		fprintf(drawing->stream, "%02x",
			(int)(range->from[i] + (range->to[i] - range->from[i]) * mix));
}

/* "12 samples, ". A wait is cut into one for each step that it spans, so theirs is left out. */
static struct short_text samples_text(const struct drawing *drawing, struct weight weight)
{
	struct short_text result = { "" };

	if (!weight.samples || !flame_is_off_cpu(drawing->flame, drawing->event))
		snprintf(result.text, sizeof(result.text), "%.30s sample%s, ",
			 answer_count(weight.samples).text, weight.samples == 1 ? "" : "s");
	return result;
}

static void describe(struct drawing *drawing, const struct box *box, const char *name)
{
	struct weight weight = box->sides[FLAME_SUBJECT];

	buffer_printf(&drawing->text, "%s (%s", name, samples_text(drawing, weight).text);
	if (drawing->flame->events.items[drawing->event].flags & CHUNK_EVENT_NANOSECONDS)
		buffer_printf(&drawing->text, "%s, ",
			      duration_format((int64_t)MIN(weight.period, INT64_MAX)).text);
	buffer_printf(&drawing->text, "%s",
		      answer_percent(100 * width_of(drawing, box) / (WIDTH - 2 * MARGIN)).text);
	if (drawing->flame->side_count > 1)
		buffer_printf(&drawing->text, "; %s",
			      answer_change(rate_of(drawing, box, FLAME_BASELINE),
					    rate_of(drawing, box, FLAME_SUBJECT))
				      .text);
	buffer_printf(&drawing->text, ")");
}

static void print_box(struct drawing *drawing, uint32_t node, uint32_t floor)
{
	const struct flame *flame = drawing->flame;
	const struct flame_frame *frame = &flame->frames.items[flame->nodes.items[node].frame];
	const char *name = answer_name(flame_text(flame, frame->name));
	const struct box *box = &drawing->boxes[node];
	uint32_t y = floor - (box->depth + 1) * ROW_HEIGHT;
	double width = width_of(drawing, box);
	FILE *stream = drawing->stream;

	fputs("<g><title>", stream);
	describe(drawing, box, name);
	print_text(drawing, SIZE_MAX);
	fprintf(stream,
		"</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"",
		box->x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
	print_fill(drawing, box, name, frame->kind);
	fputs("\"/>", stream);
	if (width >= 4 * CHARACTER_WIDTH) {
		fprintf(stream, "<text x=\"%.1f\" y=\"%u\">", box->x + 3, y + ROW_HEIGHT - 5);
		buffer_printf(&drawing->text, "%s", name);
		print_text(drawing, (size_t)((width - 5) / CHARACTER_WIDTH));
		fputs("</text>", stream);
	}
	fputs("</g>\n", stream);
}

void flame_print_losses(const struct flame *flame, size_t side, const char *prefix, FILE *stream)
{
	double truncated = flame->events.count
				   ? flame->events.items[flame_main_event(flame)].truncated[side]
				   : 0;
	const struct coverage *coverage = &flame->sides[side].coverage;

	array_for_each(loss, &coverage->losses)
		if (loss_find(loss->kind) != LOSS_TRUNCATED_STACKS)
			answer_print_loss(coverage, loss, prefix, stream);
	if (truncated >= NOTABLE_SHARE)
		fprintf(stream, "%struncated-stacks (%s)\n", prefix,
			answer_percent(100 * truncated).text);
}

static void print_side(struct drawing *drawing, size_t index, FILE *lines)
{
	const struct flame_side *side = &drawing->flame->sides[index];
	uint32_t hosts = string_pool_count(&side->hosts) - 1;

	fputs(index == FLAME_BASELINE ? "Baseline: " : "", lines);
	if (hosts > 1)
		fprintf(lines, "%u hosts", hosts);
	else
		answer_print_visible(hosts ? string_pool_get(&side->hosts, 1) : "unknown host",
				     lines);
	fprintf(lines, ", %s", samples_text(drawing, drawing->boxes[0].sides[index]).text);
	answer_print_range(&side->coverage, lines);
	flame_print_losses(drawing->flame, index, "Lost: ", lines);
}

static void print_filters(const struct flame *flame, FILE *lines)
{
	const char *cgroups = flame_text(flame, flame->cgroup_filter);
	const char *others = flame_text(flame, flame->other_filter);
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, cgroups ?: "");
	text_put_visible(&visible, cgroups && others ? ", " : "");
	text_put_visible(&visible, others ?: "");
	if (visible.size)
		fprintf(lines, "Only %s\n", buffer_text(&visible));
}

/* The lines under the title, each with its newline. NULL when memory runs out. */
static char *make_captions(struct drawing *drawing)
{
	char *text = NULL;
	size_t size;
	FILE *lines = open_memstream(&text, &size);

	if (!lines)
		return NULL;
	print_filters(drawing->flame, lines);
	for (size_t side = 0; side < drawing->flame->side_count; side++)
		print_side(drawing, side, lines);
	if (drawing->flame->side_count > 1)
		fputs("Red grew and blue shrank, per second recorded.\n", lines);
	fclose(lines);
	return text;
}

static void print_heading(struct drawing *drawing, char *captions)
{
	const struct flame *flame = drawing->flame;
	int y = TITLE_HEIGHT - 6;

	fprintf(drawing->stream, "<text x=\"%d\" y=\"%d\" font-size=\"16\" font-weight=\"bold\">",
		MARGIN, y);
	buffer_printf(&drawing->text, "%s",
		      flame->events.count
			      ? flame_text(flame, flame->events.items[drawing->event].name)
			      : "No samples");
	print_text(drawing, SIZE_MAX);
	fputs("</text>\n", drawing->stream);
	while (*captions) {
		y += LINE_HEIGHT;
		fprintf(drawing->stream, "<text x=\"%d\" y=\"%d\" fill=\"#555\">", MARGIN, y);
		buffer_printf(&drawing->text, "%s", strsep(&captions, "\n"));
		print_text(drawing, (size_t)(WIDTH / CHARACTER_WIDTH));
		fputs("</text>\n", drawing->stream);
	}
}

int flame_print_svg(const struct flame *flame, FILE *stream, struct hc_error *error)
{
	AUTO_FREE struct box *boxes = calloc(flame->nodes.count, sizeof(*boxes));
	struct drawing drawing = { flame, flame_main_event(flame), stream, .boxes = boxes };

	if (!boxes)
		return error_memory(error);
	for (size_t side = 0; side < flame->side_count; side++)
		weigh(&drawing, side);
	lay_out(&drawing);

	AUTO_FREE char *captions = make_captions(&drawing);
	uint32_t floor = TITLE_HEIGHT + MARGIN + (drawing.depth + 1) * ROW_HEIGHT;

	if (!captions)
		return error_memory(error);
	for (const char *next = captions; *next; next++)
		floor += *next == '\n' ? LINE_HEIGHT : 0;
	fprintf(stream,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$d\" height=\"%2$u\" "
		"viewBox=\"0 0 %1$d %2$u\" font-family=\"monospace\" font-size=\"11\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf9\"/>\n",
		WIDTH, floor + MARGIN);
	print_heading(&drawing, captions);
	for (uint32_t node = 0; node < flame->nodes.count; node++)
		if (width_of(&drawing, &boxes[node]) >= NARROWEST_BOX)
			print_box(&drawing, node, floor);
	fputs("</svg>\n", stream);
	buffer_free(&drawing.text);
	return drawing.failed ? error_memory(error) : 0;
}
