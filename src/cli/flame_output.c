#include "cli/flame_output.h"

#include <strings.h>

#include "render/answer.h"

int option_picture(const char *text, void *field, struct hc_error *error)
{
	const char *dot = strrchr(basename(text), '.');
	const char *ending = dot ? dot : "";
	bool is_svg = strcasecmp(ending, ".svg") == 0;

	/* A name with no ending, like "-" or /dev/stdout, gets the page. */
	if (!*text || (*ending && !is_svg && strcasecmp(ending, ".html") != 0 &&
		       strcasecmp(ending, ".htm") != 0))
		return error_set(error, EINVAL,
				 "'%s' names no format that is drawn; end it in .html or .svg",
				 text);
	*(struct picture *)field =
		(struct picture){ text, is_svg ? flame_print_svg : flame_print_page };
	return 0;
}

static void mention_other_events(const struct flame *flame)
{
	uint32_t chosen = flame_main_event(flame);

	for (uint32_t i = 0; i < flame->events.count; i++)
		if (i != chosen && !flame_is_off_cpu(flame, i)) {
			cli_warn("an SVG holds one event, so it has only %s of the %u recorded; "
				 "choose with --only-event",
				 flame_text(flame, flame->events.items[chosen].name),
				 flame->events.count);
			return;
		}
}

int flame_output_draw(const struct picture *picture, const struct flame *flame,
		      struct output *output, struct question *question)
{
	struct flame drawn = *flame;
	struct hc_error mismatch = { 0 };
	struct hc_error error;

	if (isatty(fileno(output->stream)))
		return cli_misuse("a picture is not for a terminal; give -o a file, or a pipe");
	for (size_t i = 0; i < flame->side_count; i++) {
		fputs(i == FLAME_SUBJECT ? "hindcast: drawing " : "hindcast: against ", stderr);
		answer_print_range(&flame->sides[i].coverage, stderr);
		flame_print_losses(flame, i, "hindcast: lost: ", stderr);
	}
	if (picture->print == flame_print_svg)
		mention_other_events(flame);
	/* Someone who gets the page over HTTP sees no standard error. */
	if (!flame->events.count)
		drawn.why_empty = question_why_no_samples(question, &mismatch);
	if (picture->print(&drawn, output->stream, &error) < 0 || output_finish(output, &error) < 0)
		return cli_fail(&error);
	return flame->events.count ? EXIT_SUCCESS : question_explain_nothing(question, "samples");
}
