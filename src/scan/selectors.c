/*
 * A name may hold any byte, so a text always stands for itself as well as for what it more likely
 * means. Only a cgroup has one reading, since a live question records that one.
 */
#include "scan/selectors.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "host/cgroup_pattern.h"
#include "host/containers.h"

#define BLANKS " \t\r\n"

enum {
	COMM_LENGTH = 15, /* what the kernel keeps of a thread's name */
	ID_LENGTH = 64,
};

struct adder {
	struct selectors *selectors;
	struct patterns *patterns;
	bool *implied; /* of each of them, or NULL */
	bool is_full;
	bool has_name; /* what follows are its other spellings */
};

static void add(struct adder *adder, const char *pattern)
{
	struct patterns *patterns = adder->patterns;
	bool implied = adder->has_name;

	adder->has_name = true;
	for (size_t i = 0; i < patterns->count; i++)
		if (strcmp(patterns->items[i], pattern) == 0)
			return;
	adder->is_full |= patterns->count == MOST_CHOICES;
	if (adder->is_full)
		return;
	if (adder->implied)
		adder->implied[patterns->count] = implied;
	patterns->items[patterns->count++] = pattern;
}

/* The start of `text`, then `suffix`, in memory that lasts. */
static char *keep(struct adder *adder, const char *text, size_t length, const char *suffix)
{
	struct selectors *selectors = adder->selectors;
	char *kept = selectors->text + selectors->text_used;
	size_t room = sizeof(selectors->text) - selectors->text_used;
	size_t size = (size_t)snprintf(kept, room, "%.*s%s", (int)length, text, suffix) + 1;

	adder->is_full |= size >= room;
	selectors->text_used += size < room ? size : 0;
	return kept;
}

static void add_cgroup(struct adder *adder, const char *name)
{
	add(adder, cgroup_pattern_from_pasted(name));
}

/* As kubectl prints an id, as docker prints a name, or as a cgroup's name holds an id. */
static void add_container(struct adder *adder, const char *name)
{
	const char *scheme_end = strstr(name, "://");

	add(adder, name);
	if (scheme_end && scheme_end[3])
		add(adder, scheme_end + 3);
	if (name[0] == '/' && name[1])
		add(adder, name + 1);
	for (size_t length; *name; name += length ?: 1)
		if ((length = strspn(name, "0123456789abcdef")) == ID_LENGTH)
			add(adder, keep(adder, name, length, ""));
}

static void add_pod(struct adder *adder, const char *name)
{
	add(adder, name);
	if (has_prefix(name, "pod/") && name[strlen("pod/")])
		add(adder, name + strlen("pod/"));
}

/* As systemctl takes and prints them. */
static void add_unit(struct adder *adder, const char *name)
{
	size_t length = strlen(name);
	char *plain = keep(adder, name, length, "");

	systemd_unescape(plain, strlen(plain) + 1, name, length);
	add(adder, name);
	add(adder, plain);
	if (!strstr(name, ".service") && name[length - 1] != '*')
		add(adder, keep(adder, plain, length, ".service"));
}

static void add_comm(struct adder *adder, const char *name)
{
	add(adder, name);
	if (strcspn(name, "*?[") >= COMM_LENGTH)
		add(adder, keep(adder, name, COMM_LENGTH, ""));
}

static void (*const add_name[])(struct adder *adder, const char *name) = {
	[SELECTOR_HOST] = add,
	[SELECTOR_CGROUP] = add_cgroup,
	[SELECTOR_CONTAINER] = add_container,
	[SELECTOR_POD] = add_pod,
	[SELECTOR_UNIT] = add_unit,
	[SELECTOR_PROCESS] = add_comm,
	[SELECTOR_COMM] = add_comm,
	[SELECTOR_SYMBOL] = add,
	[SELECTOR_EVENT] = add,
};

/*
 * A comma in a glob's brackets parts nothing, nor one among a function's parameters, nor one in a
 * path unless another path follows.
 */
static size_t item_length(const char *text, enum selector selector)
{
	const char *next = text;
	int depth = 0;

	for (; *next && *next != '\n'; next++) {
		if (selector == SELECTOR_SYMBOL)
			depth += (*next == '(' || *next == '<') - (*next == ')' || *next == '>');
		if (*next == '[')
			next = strchr(next, ']') ?: next;
		if (*next == ',' && depth <= 0 &&
		    (selector != SELECTOR_CGROUP || next[1 + strspn(next + 1, BLANKS)] == '/'))
			break;
	}
	return (size_t)(next - text);
}

/* Returns whether there was any. */
static bool add_items(struct adder *adder, enum selector selector, const char *text)
{
	bool found = false;

	for (; *(text += strspn(text, BLANKS ",")); found = true) {
		size_t length = item_length(text, selector);
		size_t trimmed = length;

		while (strchr(BLANKS, text[trimmed - 1]))
			trimmed--;

		const char *item = text[trimmed] ? keep(adder, text, trimmed, "") : text;

		if (adder->is_full)
			break;
		adder->has_name = false;
		add_name[selector](adder, item);
		text += length;
	}
	return found;
}

static int too_many(struct hc_error *error)
{
	return error_set(error, E2BIG, "too many are given; give fewer, or a glob");
}

/* With commas, or as pidof and pgrep print them. */
static int add_ids(struct ids *ids, const char *text, struct hc_error *error)
{
	const char *next = text + strspn(text, BLANKS);

	for (;;) {
		char *end;
		long id = strtol(next, &end, 10);

		if (!isdigit((unsigned char)*next) || id > INT32_MAX)
			return error_set(error, EINVAL,
					 "'%s' is not an id; write it like 812 or 812,907", text);
		if (ids->count == MOST_CHOICES)
			return too_many(error);
		ids->items[ids->count++] = (int32_t)id;
		next = end + strspn(end, BLANKS);
		if (!*next)
			return 0;
		next += *next == ',';
		next += strspn(next, BLANKS);
	}
}

int selectors_add(struct selectors *selectors, struct selection *selection, enum selector selector,
		  const char *text, struct hc_error *error)
{
	struct adder typed = { selectors, .patterns = &selectors->typed[selector] };

	add(&typed, text);
	if (typed.is_full)
		return too_many(error);
	if (selector == SELECTOR_PID || selector == SELECTOR_TID)
		return add_ids(selector == SELECTOR_PID ? &selection->pids : &selection->tids, text,
			       error);

	struct adder adder = { selectors, .patterns = selection_patterns(selection, selector),
			       .implied = selection->implied[selector] };

	/* An unset shell variable must not select everything. Only a thread's name can be empty. */
	if (!add_items(&adder, selector, text) && !adder.is_full && selector != SELECTOR_COMM)
		return error_set(error, EINVAL, "the value is empty; give a name or a glob");
	if (add_name[selector] == add_comm)
		add_comm(&adder, text);
	else if (selector != SELECTOR_CGROUP)
		add(&adder, text);
	return adder.is_full ? too_many(error) : 0;
}

size_t selectors_count(const struct selectors *selectors)
{
	size_t count = 0;

	for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++)
		count += selectors->typed[selector].count > 0;
	return count;
}
