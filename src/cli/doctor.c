/* hindcast doctor: what this host allows, and how to mend what it lacks. */
#include <stdio.h>

#include "base/text.h"
#include "cli/base_options.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "doctor/doctor.h"
#include "render/json.h"

struct invocation {
	struct place place;
	bool json;
};

static const struct usage usage = {
	.command = "doctor",
	.synopsis = "[OPTION...]",
	.description =
		"Shows what this host allows this user, and the command that mends each lack.\n"
		"It changes nothing. Exits with 1 if history could not start.\n",
	.examples = "  sudo hindcast doctor\n"
		    "  hindcast doctor --config new.conf --json\n",
};

#define FIELD(name) offsetof(struct invocation, name)

static const struct option_spec options[] = {
	{ "resctrl", 0, "DIR", option_text, FIELD(place.resctrl), "where resctrl is mounted" },
	{ "json", 0, NULL, option_flag, FIELD(json), "print one JSON object" },
	{ 0 },
};

static const char *const verdicts[] = {
	[VERDICT_OK] = "ok",
	[VERDICT_LIMITED] = "limited",
	[VERDICT_FAILED] = "failed",
};

/* Not a table, which would cut a command short to fit the terminal. */
static int print_text(const struct finding *findings, bool ready, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (const struct finding *finding = findings; finding < findings + CHECK_COUNT;
	     finding++) {
		buffer_printf(&text, "%-8s %-18s ", verdicts[finding->verdict], finding->check);
		text_put_visible(&text, finding->detail);
		if (finding->remedy[0]) {
			buffer_printf(&text, "\n%28s$ ", "");
			text_put_visible(&text, finding->remedy);
		}
		buffer_put(&text, "\n", 1);
	}
	printf("%s\n%s\n", buffer_text(&text),
	       ready ? "History can be kept here."
		     : "History cannot start until what failed is mended.");
	return text.failed ? error_memory(error) : 0;
}

static int print_json(const struct finding *findings, bool ready, struct hc_error *error)
{
	struct json json = { .stream = stdout };

	json_begin_object(&json, NULL);
	json_put_bool(&json, "ready", ready);
	json_begin_array(&json, "rows");
	for (const struct finding *finding = findings; finding < findings + CHECK_COUNT;
	     finding++) {
		json_begin_object(&json, NULL);
		json_put_text(&json, "check", finding->check);
		json_put_text(&json, "verdict", verdicts[finding->verdict]);
		json_put_text(&json, "detail", finding->detail);
		json_put_text(&json, "remedy", finding->remedy[0] ? finding->remedy : NULL);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}

int command_doctor(int argc, char **argv)
{
	struct invocation invocation = { 0 };
	const struct option_group groups[] = {
		{ "Options", place_options, &invocation.place },
		{ NULL, options, &invocation },
		{ 0 },
	};
	struct finding findings[CHECK_COUNT];
	struct hc_error error;
	bool ready = true;

	options_parse(&usage, groups, argc, argv);
	doctor_run(findings, &invocation.place);
	for (size_t i = 0; i < CHECK_COUNT; i++)
		ready &= findings[i].verdict != VERDICT_FAILED;
	if ((invocation.json ? print_json : print_text)(findings, ready, &error) < 0)
		return cli_fail(&error);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
