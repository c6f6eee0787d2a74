/* What to tell someone whose question found nothing. */
#include <argz.h>

#include "base/times.h"
#include "cli/disk_outage.h"
#include "cli/question.h"
#include "cli/selector_hint.h"

static void list_names(const char *what, const struct string_pool *names)
{
	AUTO_BUFFER struct buffer line = { 0 };

	selector_hint_put_names(names, &line);
	if (line.size)
		cli_warn("%s: %s", what, buffer_text(&line));
}

/* A line for each selector that matches nothing, or else one for those that leave nothing. */
static void put_blame(const struct question *question, const char *things, struct buffer *lines)
{
	const struct selectors *selectors = &question->selectors;
	AUTO_BUFFER struct buffer given = { 0 };

	for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++) {
		AUTO_BUFFER struct buffer line = { 0 };

		if (selector_hint_describe(selectors, &question->inventory, selector, &line)) {
			buffer_printf(lines, "%s%c", buffer_text(&line), '\0');
		} else if (selectors->typed[selector].count) {
			buffer_printf(&given, "%s", given.size ? " and " : "");
			selector_hint_put_selector(selectors, selector, &given);
		}
	}
	if (!lines->size && given.size)
		buffer_printf(lines,
			      selectors_count(selectors) == 1
				      ? "%s matches, but has no %s in this range%c"
				      : "%s each match, but have no %s in common in this range%c",
			      buffer_text(&given), things, '\0');
}

static void blame_selectors(const struct question *question, const char *things)
{
	AUTO_BUFFER struct buffer lines = { 0 };

	put_blame(question, things, &lines);
	for (const char *line = NULL; (line = argz_next(lines.data, lines.size, line));)
		cli_warn("%s", line);
}

static bool selects_by_cgroup(const struct selection *selection)
{
	return selection->cgroups.count || selection->containers.count || selection->pods.count ||
	       selection->units.count;
}

/* A fleet's source knows only of the hosts that were selected. */
static int explain_no_host(struct question *question, const char *things)
{
	struct inventory *inventory = &question->inventory;
	struct selection selection = question->selection;
	AUTO_BUFFER struct buffer line = { 0 };
	struct hc_error error;

	selection.hosts.count = 0;

	AUTO_SOURCE struct source *all = question_open_fleet(question, &selection, &error);

	if (!all)
		return cli_fail(&error);
	for (uint32_t host = 1; host < string_pool_count(&all->hosts); host++)
		inventory_note(inventory, SELECTOR_HOST, string_pool_get(&all->hosts, host));
	selector_hint_describe(&question->selectors, inventory, SELECTOR_HOST, &line);
	cli_warn("no %s: %s", things, buffer_text(&line));
	return EXIT_SUCCESS;
}

static int explain_recorded(struct question *question, const char *things)
{
	const struct source *source = question->source;
	const char *name = question->input ? question->input : "the history";
	struct inventory *inventory = &question->inventory;
	const struct string_pool *cgroups = &inventory->values[SELECTOR_CGROUP];
	struct hc_error error;

	if (source->span_count == 0) {
		error_set(&error, 0, "%s", question->input ? "" : " so far; see `hindcast status`");
		cli_warn("no %s: %s is empty%s", things, name,
			 question_complete_advice(question, &error)->message);
		return EXIT_SUCCESS;
	}
	if (inventory_complete(inventory, question->source, &error) < 0)
		return cli_fail(&error);
	cli_warn("no %s %s; %s covers %s%s", things,
		 inventory->in_range ? "match" : "were recorded in this range", name,
		 time_format_range(source->spans[0].since,
				   source->spans[source->span_count - 1].until)
			 .text,
		 source->span_count > 1 ? ", with gaps" : "");
	if (inventory->in_range)
		blame_selectors(question, things);
	else
		list_names("cgroups in its last minute", cgroups);
	list_names("scope of the recording", &inventory->scopes);
	if (question->input && selects_by_cgroup(&question->selection) &&
	    string_pool_count(cgroups) <= 1)
		cli_warn("it names no cgroups; perf.data does only if recorded with --all-cgroups");
	return EXIT_SUCCESS;
}

int question_explain_nothing(struct question *question, const char *things)
{
	struct source *source = question->source;
	struct hc_error error;

	if (question->live.events.count || source->streams) {
		if (inventory_complete(&question->inventory, source, &error) < 0)
			return cli_fail(&error);
		cli_warn("no %s: %s meanwhile", things,
			 question->inventory.of_readings
				 ? "nothing that was selected was counted"
				 : "none of the events happened in the selected tasks");
		blame_selectors(question, things);
		return EXIT_SUCCESS;
	}
	if (question->fleet && question->selection.hosts.count &&
	    string_pool_count(&source->hosts) == 1 && source->span_count == 0)
		return explain_no_host(question, things);
	if (question->fleet && source->span_count == 0) {
		cli_warn("no %s: no host has shipped to this fleet; see `hindcast status` on one",
			 things);
		return EXIT_SUCCESS;
	}

	int status = explain_recorded(question, things);

	if (source->is_store)
		question_blame_disk(question);
	return status;
}

void question_find_mismatch(struct question *question, struct hc_error *notice)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (!selectors_count(&question->selectors) ||
	    inventory_complete(&question->inventory, question->source, notice) < 0 ||
	    !question->inventory.in_range)
		return;
	/* Functions are known only from stacks and debug info, and neither has been read. */
	for (enum selector selector = 0; selector < SELECTOR_COUNT && !line.size; selector++)
		if (selector != SELECTOR_SYMBOL &&
		    selector_hint_describe(&question->selectors, &question->inventory, selector,
					   &line))
			error_set(notice, ENOENT, "%s", buffer_text(&line));
}

const char *question_why_no_samples(struct question *question, struct hc_error *notice)
{
	AUTO_BUFFER struct buffer lines = { 0 };

	if (inventory_complete(&question->inventory, question->source, notice) < 0)
		return notice->message;
	if (!question->inventory.in_range)
		return "nothing was recorded in this range";
	put_blame(question, "samples", &lines);
	error_set(notice, ENOENT, "%s",
		  lines.size ? buffer_text(&lines) : "no samples were taken in this range");
	return notice->message;
}
