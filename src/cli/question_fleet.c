/* The part of a question that asks a fleet. */
#include "cli/question.h"
#include "fleet/source.h"

static int set_url(const char *text, void *field, struct hc_error *error)
{
	if (fleet_address_parse(text, &(struct fleet_address){ 0 }, error) < 0)
		return -1;
	return option_text(text, field, error);
}

const struct option_spec question_fleet_options[] = {
	{ "fleet", 0, "URL", set_url, offsetof(struct question, fleet),
	  "what all hosts have shipped to this ClickHouse" },
	{ "password-file", 0, "FILE", option_text, offsetof(struct question, password_file),
	  "the password of that URL's user" },
	{ 0 },
};

static const char *other_source(const struct question *question)
{
	if (question->live.events.count)
		return "-e";
	if (question->input)
		return "a file";
	if (question->base)
		return "--base";
	return question->config ? "--config" : NULL;
}

int question_check_fleet(const struct question *question)
{
	struct hc_error error;

	if (!question->fleet)
		return question->password_file ? cli_misuse("--password-file goes with --fleet URL")
					       : EXIT_SUCCESS;
	if (other_source(question))
		return cli_misuse("--fleet and %s each name a source; give only one",
				  other_source(question));
	if (question->keys && fleet_check_keys(question->keys, &error) < 0)
		return cli_misuse("--by: %s", error.message);
	if (question->debug.lines || question->debug.places.directory_count)
		return cli_misuse(
			"a fleet has functions but no addresses, so debug info adds nothing; "
			"drop --inline and --debug-dir");
	return EXIT_SUCCESS;
}

struct source *question_open_fleet(const struct question *question, struct selection *selection,
				   struct hc_error *error)
{
	struct clickhouse_options access = { .url = question->fleet,
					     .password_file = question->password_file };

	return fleet_source_open(&access, selection, error);
}
