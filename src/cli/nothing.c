/* What to tell someone whose question found nothing. */
#include "base/buffer.h"
#include "base/times.h"
#include "cli/question.h"
#include "query/inventory.h"

enum {
	NAMES_SHOWN = 5
};

static void list_names(const char *what, const char *when, const struct string_pool *names)
{
	AUTO_BUFFER struct buffer line = { 0 };
	uint32_t count = string_pool_count(names) - 1;

	for (uint32_t i = 1; i <= MIN(count, NAMES_SHOWN); i++)
		buffer_printf(&line, "%s%s", i > 1 ? ", " : "", string_pool_get(names, i));
	if (count > NAMES_SHOWN)
		buffer_printf(&line, " and %s%u more", count >= INVENTORY_LIMIT ? "at least " : "",
			      count - NAMES_SHOWN);
	if (count)
		cli_warn("%s%s: %s", what, when, buffer_text(&line));
}

static void mention_mount_point(const struct patterns *cgroups)
{
	static const char mounts[] = "/sys/fs/cgroup";

	for (size_t i = 0; i < cgroups->count; i++)
		if (strncmp(cgroups->items[i], mounts, strlen(mounts)) == 0) {
			cli_warn("--cgroup takes a path as in /proc/PID/cgroup; drop the mount "
				 "point from %s",
				 cgroups->items[i]);
			return;
		}
}

static bool selects_by_cgroup(const struct selection *selection)
{
	return selection->cgroups.count || selection->containers.count || selection->pods.count ||
	       selection->units.count;
}

int question_explain_nothing(struct question *question, const char *things)
{
	const struct selection *selection = &question->selection;
	const struct source *source = question->source;
	const char *name = question->input ? question->input : "the history";
	AUTO_INVENTORY struct inventory inventory = { 0 };
	struct hc_error error;

	if (question->live.events.count) {
		cli_warn("no %s: none of the events happened in the selected tasks meanwhile",
			 things);
		mention_mount_point(&selection->cgroups);
		return EXIT_SUCCESS;
	}
	if (source->span_count == 0 && question->fleet) {
		cli_warn("no %s: no %shost has shipped to this fleet; see `hindcast status` on one",
			 things, selection->hosts.count ? "such " : "");
		return EXIT_SUCCESS;
	}
	if (source->span_count == 0) {
		cli_warn("no %s: %s is empty so far; see `hindcast status`", things, name);
		return EXIT_SUCCESS;
	}
	if (inventory_take(&inventory, question->source, selection->since, selection->until,
			   &error) < 0)
		return cli_fail(&error);

	const char *when = inventory.in_range ? " in this range" : " in its last minute";

	cli_warn("no %s %s; %s covers %s%s", things,
		 inventory.in_range ? "match" : "were recorded in this range", name,
		 time_format_range(source->spans[0].since,
				   source->spans[source->span_count - 1].until)
			 .text,
		 source->span_count > 1 ? ", with gaps" : "");
	list_names("scope of the recording", "", &inventory.scopes);
	list_names("cgroups", when, &inventory.cgroups);
	if (question->input && selects_by_cgroup(selection) &&
	    string_pool_count(&inventory.cgroups) <= 1)
		cli_warn(
			"it names no cgroups%s; perf.data does only if recorded with --all-cgroups",
			when);
	if (selection->containers.count)
		list_names("containers", when, &inventory.containers);
	if (selection->events.count)
		list_names("events", when, &inventory.events);
	mention_mount_point(&selection->cgroups);
	return EXIT_SUCCESS;
}
