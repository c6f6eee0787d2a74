/*
 * list  = item {"," item}
 * item  = event | "{" event {"," event} "}" [":" modifiers]
 * event = (NAME | PMU | SYSTEM ":" NAME | breakpoint) ["/" terms "/"] [[":"] modifiers]
 */
#include "capture/syntax.h"

#include <ctype.h>
#include <limits.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <string.h>

#include "host/tracefs.h"

#define WORD_ENDS ",:/{}' "

enum {
	DEFAULT_FREQUENCY = 4000
};

struct parser {
	const char *next;
	struct hc_events *events;
	struct hc_event *leader; /* of the group being read, once it has one */
	bool in_group;
	const char *pmu_root;
	struct hc_error *error;
};

/* No name is longer than a file's. */
struct word {
	char text[NAME_MAX + 1];
};

static bool accept_mark(struct parser *parser, char mark)
{
	bool there = *parser->next == mark;

	parser->next += there;
	return there;
}

static void skip_spaces(struct parser *parser)
{
	parser->next += strspn(parser->next, " ");
}

/* What is cut off a word that is too long is then refused as unexpected. */
static struct word take_word(struct parser *parser)
{
	struct word word = { 0 };
	size_t length = MIN(strcspn(parser->next, WORD_ENDS), NAME_MAX);

	memcpy(word.text, parser->next, length);
	parser->next += length;
	return word;
}

static int expected(struct parser *parser, const char *what)
{
	if (!*parser->next)
		return error_set(parser->error, EINVAL, "expected %s at the end", what);
	return error_set(parser->error, EINVAL, "expected %s at '%s'", what, parser->next);
}

/* Events that are rare or carry a payload are sampled at every hit. */
static int add(struct parser *parser, struct perf_event_attr attr, const char *name)
{
	bool has_payload =
		attr.type == PERF_TYPE_TRACEPOINT ||
		(attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_BPF_OUTPUT);

	attr.size = sizeof(attr);
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			   (has_payload ? PERF_SAMPLE_CPU | PERF_SAMPLE_RAW : 0);
	attr.freq = !has_payload && attr.type != PERF_TYPE_BREAKPOINT;
	attr.sample_period = attr.freq ? DEFAULT_FREQUENCY : 1;

	struct hc_event *event = hc_events_add(parser->events, &attr, name, parser->error);

	if (!event)
		return -1;
	if (parser->in_group)
		event->leader = parser->leader = parser->leader ? parser->leader : event;
	return 0;
}

static bool take_number(struct parser *parser, __u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(parser->next, &end, 0);
	if (!isdigit((unsigned char)*parser->next) || errno)
		return false;
	parser->next = end;
	return true;
}

/* ADDRESS[/LENGTH][:rwx] */
static int add_breakpoint(struct parser *parser)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_RW };

	if (!take_number(parser, &attr.bp_addr))
		return expected(parser, "an address");
	if (parser->next[0] == '/' && isdigit((unsigned char)parser->next[1])) {
		parser->next++;
		if (!take_number(parser, &attr.bp_len) || attr.bp_len == 0)
			return error_set(parser->error, EINVAL, "a length is 1, 2, 4 or 8");
	}
	if (parser->next[0] == ':' && strspn(parser->next + 1, "rwx")) {
		attr.bp_type = 0;
		for (parser->next++; strspn(parser->next, "rwx"); parser->next++)
			attr.bp_type |= *parser->next == 'r'   ? HW_BREAKPOINT_R
					: *parser->next == 'w' ? HW_BREAKPOINT_W
							       : HW_BREAKPOINT_X;
	}
	if (!attr.bp_len)
		attr.bp_len = attr.bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	return add(parser, attr, "mem");
}

static int explain_unknown_event(struct parser *parser, const char *name)
{
	AUTO_BUFFER struct buffer names = { 0 };
	struct suggestion suggestion = { .typed = name };

	pmu_list(parser->pmu_root, &names);
	syntax_offer_names(&suggestion, &names);
	return error_set(parser->error, EINVAL, "unknown event or PMU '%s'%s", name,
			 suggestion.best
				 ? suggestion_hint(&suggestion, "")
				 : "; name one like cpu-clock, cycles or sched:sched_switch");
}

static int list_tracepoint(const char *name, UNUSED uint64_t id, void *names,
			   UNUSED struct hc_error *error)
{
	buffer_put(names, name, strlen(name) + 1);
	return 0;
}

static int explain_unknown_tracepoint(struct parser *parser, const char *system, const char *name)
{
	AUTO_BUFFER struct buffer names = { 0 };
	char typed[2 * sizeof(struct word)];
	struct suggestion suggestion = { .typed = typed };

	snprintf(typed, sizeof(typed), "%s:%s", system, name);
	if (tracefs_find(system, "*", list_tracepoint, &names, NULL) <= 0)
		tracefs_find("*", name, list_tracepoint, &names, NULL);
	syntax_offer(&suggestion, &names);
	return error_set(parser->error, ENOENT, "this kernel has no tracepoint %s%s", typed,
			 suggestion.best ? suggestion_hint(&suggestion, "") : "; see `perf list`");
}

static int add_tracepoint(const char *name, uint64_t id, void *parser,
			  UNUSED struct hc_error *error)
{
	return add(parser, (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = id },
		   name);
}

static int add_tracepoints(struct parser *parser, const char *system)
{
	struct word name = take_word(parser);

	if (!*name.text)
		return expected(parser, "a tracepoint's name");

	int found = tracefs_find(system, name.text, add_tracepoint, parser, parser->error);

	if (found > 0)
		return 0;
	if (!name.text[strspn(name.text, MODIFIER_LETTERS)])
		return explain_unknown_event(parser, system);
	return found < 0 ? -1 : explain_unknown_tracepoint(parser, system, name.text);
}

static struct pmu_cpus *cpus_of_last(const struct parser *parser)
{
	return &(*array_last(&parser->events->list))->cpus;
}

/* Of two kinds of core, the kernel finds a generic event on both, and a raw one on one alone. */
static int add_standard(struct parser *parser, struct perf_event_attr attr, const char *name)
{
	AUTO_BUFFER struct buffer pmus = { 0 };
	uint32_t type;

	if (add(parser, attr, name) < 0)
		return -1;
	if (attr.type == PERF_TYPE_RAW)
		pmu_list(parser->pmu_root, &pmus);
	names_for_each(owner, &pmus) {
		struct pmu pmu = { parser->pmu_root, owner };

		if (pmu_type(&pmu, &type, NULL) > 0 && type == attr.type)
			return pmu_cpus(&pmu, cpus_of_last(parser), parser->error);
	}
	return 0;
}

/* `typed` is the name that led to it. */
static int add_of_pmu(struct parser *parser, const struct pmu *pmu, const char *typed)
{
	struct perf_event_attr attr = { 0 };
	int found = pmu_type(pmu, &attr.type, parser->error);

	if (found == 0)
		return explain_unknown_event(parser, typed);
	if (found < 0 || add(parser, attr, pmu->name) < 0)
		return -1;
	return pmu_cpus(pmu, cpus_of_last(parser), parser->error);
}

/* Appends each PMU that has an event of this name. */
static void find_alias(const struct parser *parser, const char *alias, struct buffer *owners)
{
	AUTO_BUFFER struct buffer pmus = { 0 };
	AUTO_BUFFER struct buffer terms = { 0 };

	pmu_list(parser->pmu_root, &pmus);
	names_for_each(name, &pmus)
		if (pmu_alias(&(struct pmu){ parser->pmu_root, name }, alias, &terms, NULL) > 0)
			buffer_put(owners, name, strlen(name) + 1);
}

/* An event, up to its modifiers. */
struct head {
	struct buffer pmus;  /* the name of each event's, with its NUL; or empty */
	struct buffer terms; /* text */
	bool is_tracepoint;
};

static void head_free(struct head *head)
{
	buffer_free(&head->pmus);
	buffer_free(&head->terms);
}

/* Adds the events that the first words name: one, or one for each matching tracepoint or PMU. */
static int parse_name(struct parser *parser, struct head *head)
{
	struct word name = take_word(parser);
	struct perf_event_attr attr = { 0 };

	if (!*name.text)
		return expected(parser, "an event");
	if (syntax_find_name(name.text, &attr))
		return add_standard(parser, attr, name.text);
	if (strcmp(name.text, "mem") == 0 && accept_mark(parser, ':'))
		return add_breakpoint(parser);
	find_alias(parser, name.text, &head->pmus);
	if (head->pmus.size)
		buffer_printf(&head->terms, "%s%s", name.text, *parser->next == '/' ? "," : "");
	else if (*parser->next == '/')
		buffer_put(&head->pmus, name.text, strlen(name.text) + 1);
	else if ((head->is_tracepoint = accept_mark(parser, ':')))
		return add_tracepoints(parser, name.text);
	else
		return explain_unknown_event(parser, name.text);
	if (head->pmus.failed)
		return error_memory(parser->error);
	names_for_each(pmu, &head->pmus)
		if (add_of_pmu(parser, &(struct pmu){ parser->pmu_root, pmu }, name.text) < 0)
			return -1;
	return 0;
}

/* Up to and with the closing slash. */
static int take_terms(struct parser *parser, struct buffer *terms)
{
	const char *start = parser->next;

	for (bool quoted = false; quoted || *parser->next != '/'; parser->next++) {
		if (!*parser->next)
			return expected(parser, quoted ? "a closing '" : "a closing /");
		quoted ^= *parser->next == '\'';
	}
	buffer_put(terms, start, (size_t)(parser->next++ - start));
	return terms->failed ? error_memory(parser->error) : 0;
}

static int parse_modifiers(struct parser *parser, size_t first)
{
	bool announced = accept_mark(parser, ':');
	struct word letters = take_word(parser);

	if (announced && !*letters.text)
		return expected(parser, "modifiers");
	for (size_t index = first; index < parser->events->list.count; index++)
		if (syntax_apply_modifiers(parser->events->list.items[index], letters.text,
					   parser->error) < 0)
			return -1;
	return 0;
}

/* Each kind of core and each memory controller counts its own part, so each has its own name. */
static int name_by_pmu(struct parser *parser, struct head *head, size_t first,
		       const char *modifiers)
{
	struct hc_event **event = parser->events->list.items + first;
	const char *terms = buffer_text(&head->terms);

	if (parser->in_group || ((*event)->fixed & FIXED_NAME))
		return error_set(parser->error, EINVAL,
				 "several PMUs have it, so %s; choose one, as in %s/%s/",
				 parser->in_group ? "it cannot be in a group"
						  : "one name will not do",
				 head->pmus.data, terms);
	modifiers += *modifiers == ':';
	names_for_each(pmu, &head->pmus)
		if (event_rename(*event++, parser->error, "%s/%s/%.*s", pmu, terms,
				 (int)(parser->next - modifiers), modifiers) < 0)
			return -1;
	return 0;
}

static int apply_terms(struct parser *parser, struct head *head, size_t first)
{
	struct pmu pmu = { parser->pmu_root, head->pmus.data };

	for (size_t index = first; index < parser->events->list.count; index++) {
		if (syntax_apply_terms(parser->events->list.items[index], pmu.name ? &pmu : NULL,
				       buffer_text(&head->terms), parser->error) < 0)
			return -1;
		if (pmu.name)
			pmu.name += strlen(pmu.name) + 1;
	}
	return 0;
}

static int parse_event(struct parser *parser)
{
	CLEANUP(head_free) struct head head = { 0 };
	size_t first = parser->events->list.count;
	const char *start = parser->next;

	if (parse_name(parser, &head) < 0 ||
	    (accept_mark(parser, '/') && take_terms(parser, &head.terms) < 0) ||
	    apply_terms(parser, &head, first) < 0)
		return -1;

	const char *modifiers = parser->next;
	struct hc_event *event = parser->events->list.items[first];

	if (parse_modifiers(parser, first) < 0)
		return -1;
	if (head.is_tracepoint)
		return 0;
	if (parser->events->list.count > first + 1)
		return name_by_pmu(parser, &head, first, modifiers);
	if (event->fixed & FIXED_NAME)
		return 0;
	return event_rename(event, parser->error, "%.*s", (int)(parser->next - start), start);
}

/* With :S the leader's samples carry the whole group's counts, and the others only count. */
static void sample_on_leader(struct hc_event *const *group, size_t count)
{
	if (count < 2 || !(group[0]->attr.sample_type & PERF_SAMPLE_READ))
		return;
	for (size_t index = 0; index < count; index++) {
		struct hc_event *event = group[index];

		event->attr.sample_type |= PERF_SAMPLE_READ;
		event->attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
		event->attr.inherit = group[0]->attr.inherit;
		event->fixed |= FIXED_INHERIT;
		if (index > 0) {
			event->attr.freq = event->attr.sample_period = 0;
			event->fixed |= FIXED_RATE;
		}
	}
}

static int parse_list(struct parser *parser, int (*parse)(struct parser *parser))
{
	do {
		skip_spaces(parser);
		if (parse(parser) < 0)
			return -1;
		skip_spaces(parser);
	} while (accept_mark(parser, ','));
	return 0;
}

/* Quotes meant for a shell reach us from a config file, so a group may stand in them. */
static int parse_item(struct parser *parser)
{
	size_t first = parser->events->list.count;
	bool quoted = has_prefix(parser->next, "'{") && accept_mark(parser, '\'');

	parser->leader = NULL;
	parser->in_group = accept_mark(parser, '{');
	if (!parser->in_group)
		return parse_event(parser);
	if (parse_list(parser, parse_event) < 0)
		return -1;
	if (!accept_mark(parser, '}'))
		return expected(parser, "a comma or a closing }");
	quoted = quoted && !accept_mark(parser, '\'');
	if (*parser->next == ':' && parse_modifiers(parser, first) < 0)
		return -1;
	if (quoted && !accept_mark(parser, '\''))
		return expected(parser, "a closing '");
	sample_on_leader(parser->events->list.items + first, parser->events->list.count - first);
	return 0;
}

int events_parse(struct hc_events *events, const char *text, const char *pmu_root,
		 struct hc_error *error)
{
	struct parser parser = { text, events, .pmu_root = pmu_root, .error = error };
	size_t count = events->list.count;

	if (parse_list(&parser, parse_item) == 0 &&
	    (!*parser.next || expected(&parser, "a comma") == 0))
		return 0;
	events_truncate(events, count);
	return error_prefix(error, "event '%.100s'", text);
}

int hc_events_parse(struct hc_events *events, const char *text, struct hc_error *error)
{
	return events_parse(events, text, PMU_ROOT, error);
}
