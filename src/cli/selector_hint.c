#include "cli/selector_hint.h"

#include "base/suggest.h"

enum {
	NAMES_SHOWN = 5
};

static const struct {
	const char *option;
	const char *thing;
} words[SELECTOR_COUNT] = {
	[SELECTOR_HOST] = { "host", "host" },
	[SELECTOR_CGROUP] = { "cgroup", "cgroup" },
	[SELECTOR_CONTAINER] = { "container", "container" },
	[SELECTOR_POD] = { "pod", "pod" },
	[SELECTOR_UNIT] = { "unit", "unit" },
	[SELECTOR_COMM] = { "comm", "thread" },
	[SELECTOR_PROCESS] = { "process", "process" },
	[SELECTOR_SYMBOL] = { "symbol", "function" },
	[SELECTOR_EVENT] = { "only-event", "recorded event" },
	[SELECTOR_PID] = { "pid", "process" },
	[SELECTOR_TID] = { "tid", "thread" },
};

void selector_hint_put_names(const struct string_pool *names, struct buffer *line)
{
	uint32_t count = string_pool_count(names) - 1;
	const char *last = "";

	/* The first by the alphabet, so that the list does not depend on which was met first. */
	for (uint32_t shown = 0; shown < MIN(count, NAMES_SHOWN); shown++) {
		const char *next = NULL;

		for (uint32_t i = 1; i <= count; i++) {
			const char *name = string_pool_get(names, i);

			if (strcmp(name, last) > 0 && (!next || strcmp(name, next) < 0))
				next = name;
		}
		last = next ?: last;
		buffer_printf(line, "%s%s", shown ? ", " : "", last);
	}
	if (count > NAMES_SHOWN)
		buffer_printf(line, " and %s%u more", count >= INVENTORY_LIMIT ? "at least " : "",
			      count - NAMES_SHOWN);
}

void selector_hint_put_selector(const struct selectors *selectors, enum selector selector,
				struct buffer *line)
{
	const struct patterns *typed = &selectors->typed[selector];

	buffer_printf(line, "--%s", words[selector].option);
	for (size_t i = 0; i < MIN(typed->count, NAMES_SHOWN); i++)
		buffer_printf(line, "%s '%.200s'", i ? " or" : "", typed->items[i]);
	if (typed->count > NAMES_SHOWN)
		buffer_printf(line, " or %zu more", typed->count - NAMES_SHOWN);
}

/* The values that are nearest, best first. */
struct nearest {
	struct near_value {
		const char *name;
		size_t distance;
	} items[NAMES_SHOWN + 1];
	size_t count;
};

static struct nearest find_nearest(const struct patterns *patterns, const struct string_pool *names)
{
	struct nearest nearest = { .count = 0 };

	for (uint32_t number = 1; number < string_pool_count(names); number++) {
		struct near_value value = { string_pool_get(names, number), NOT_NEAR };
		size_t place = nearest.count;

		for (size_t i = 0; i < patterns->count; i++) {
			size_t distance = name_distance(patterns->items[i], value.name);

			value.distance = MIN(value.distance, distance);
		}
		if (value.distance == NOT_NEAR)
			continue;
		for (; place && nearest.items[place - 1].distance > value.distance; place--)
			nearest.items[place] = nearest.items[place - 1];
		nearest.items[place] = value;
		nearest.count = MIN(nearest.count + 1, NAMES_SHOWN);
	}
	return nearest;
}

/* The same text may be the name of another kind of thing, like a unit's given to --container. */
static bool put_other_selector(const struct patterns *patterns, const struct inventory *inventory,
			       enum selector selector, struct buffer *line)
{
	static const enum selector others[] = { SELECTOR_CONTAINER, SELECTOR_POD,
						SELECTOR_UNIT,      SELECTOR_COMM,
						SELECTOR_PROCESS,   SELECTOR_CGROUP };

	for (size_t i = 0; i < LENGTH(others); i++) {
		enum selector other = others[i];
		struct nearest nearest = find_nearest(patterns, &inventory->values[other]);

		if (other == selector || !nearest.count || nearest.items[0].distance)
			continue;
		buffer_printf(line, "; did you mean --%s %s?", words[other].option,
			      nearest.items[0].name);
		return true;
	}
	return false;
}

static void put_near_values(const struct inventory *inventory, enum selector selector,
			    struct buffer *line)
{
	const struct patterns *patterns = selection_patterns(inventory->selection, selector);
	const struct string_pool *names = &inventory->values[selector];
	struct nearest nearest = find_nearest(patterns, names);

	for (size_t i = 0; i < nearest.count; i++)
		buffer_printf(line, "%s%s", i ? ", " : "; the nearest: ", nearest.items[i].name);
	if (put_other_selector(patterns, inventory, selector, line) || nearest.count)
		return;
	buffer_printf(line, string_pool_count(names) > 1 ? "; there are: " : "; there are none");
	selector_hint_put_names(names, line);
}

bool selector_hint_describe(const struct selectors *selectors, const struct inventory *inventory,
			    enum selector selector, struct buffer *line)
{
	bool is_measure = selector == SELECTOR_EVENT && inventory->of_readings;

	if (!selectors->typed[selector].count || inventory->matched[selector])
		return false;
	selector_hint_put_selector(selectors, selector, line);
	buffer_printf(line, " matches no %s in this range",
		      is_measure ? "measure" : words[selector].thing);
	if (selector < SELECTOR_PID)
		put_near_values(inventory, selector, line);
	else if (selector == SELECTOR_PID && inventory->pid_is_thread)
		buffer_printf(line, "; a thread has that id, so did you mean --tid?");
	return true;
}
