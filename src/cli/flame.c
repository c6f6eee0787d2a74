/* hindcast flame: a selection as a flame graph. */
#include "analysis/flame/flame_scan.h"
#include "cli/commands.h"
#include "cli/flame_output.h"

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", option_picture, 0, "FILE.html or FILE.svg; - for the page" },
	{ 0 },
};

static const struct usage usage = {
	.command = "flame",
	.synopsis = "-o FILE [OPTION...]",
	.description =
		"Draws a flame graph. FILE.html is one page that works offline, with a timeline,\n"
		"zoom, search, and time both on and off the CPU. FILE.svg is the classic\n"
		"picture of one event.\n" QUESTION_HELP,
	.examples = "  hindcast flame --at 03:12 --window 10m -o incident.html\n"
		    "  hindcast flame --container api --only-event off-cpu -o blocked.svg\n"
		    "  hindcast flame -i perf.data -o perf.html\n",
};

static int draw(struct question *question, const struct picture *picture)
{
	AUTO_OUTPUT struct output output = { 0 };
	AUTO_FLAME struct flame flame = { 0 };
	struct hc_error error;

	if (output_open(&output, picture->path, question->input, &error) < 0)
		return cli_fail(&error);
	question->selection.off_cpu_on_request = false;

	struct scan scan = question_scan(question);

	flame_scan(&scan, &flame, &question->selection);
	if (scan_run(&scan, &error) < 0)
		return cli_fail(&error);
	return flame_output_draw(picture, &flame, &output, question);
}

int command_flame(int argc, char **argv)
{
	struct picture picture = { 0 };
	AUTO_QUESTION struct question question = { .with_progress = true };
	const struct option_group groups[] = {
		{ "Options", options, &picture },
		QUESTION_ALL_GROUPS(&question),
		{ 0 },
	};

	options_parse(&usage, groups, argc, argv);
	if (!picture.path)
		return cli_misuse("flame needs a file to write; add -o flame.html or -o flame.svg");
	return question_open(&question) ?: draw(&question, &picture);
}
