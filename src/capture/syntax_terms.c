/* What stands between an event's slashes: NAME or NAME=VALUE, with commas between. */
#include <ctype.h>
#include <string.h>

#include "capture/call_graph.h"
#include "capture/syntax.h"

struct term {
	const char *name;
	const char *text; /* "1" if none was given */
	uint64_t number;  /* what `text` says, for a term that takes a number */
};

typedef ARRAY(struct term) term_list;

/* `config3` is newer than our kernel headers. */
static __u64 *config_word(struct hc_event *event, unsigned word)
{
	__u64 *words[] = { &event->attr.config, &event->attr.config1, &event->attr.config2,
			   (__u64 *)(event->room + PERF_ATTR_SIZE_VER7) };

	return words[word];
}

static int set_config(struct hc_event *event, const struct term *term,
		      UNUSED struct hc_error *error)
{
	char digit = term->name[strlen("config")];

	*config_word(event, digit ? digit - '0' : 0) = term->number;
	return 0;
}

static int set_name(struct hc_event *event, const struct term *term, struct hc_error *error)
{
	return event_rename(event, error, "%s", term->text);
}

static int set_rate(struct hc_event *event, const struct term *term, UNUSED struct hc_error *error)
{
	event->attr.freq = strcmp(term->name, "freq") == 0;
	event->attr.sample_period = term->number;
	return 0;
}

static int set_time(struct hc_event *event, const struct term *term, UNUSED struct hc_error *error)
{
	event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;
	event->attr.sample_type |= term->number ? PERF_SAMPLE_TIME : 0;
	return 0;
}

static int set_call_graph(struct hc_event *event, const struct term *term, struct hc_error *error)
{
	return call_graph_apply(&event->attr, term->text, error);
}

static int set_stack_size(struct hc_event *event, const struct term *term,
			  UNUSED struct hc_error *error)
{
	event->attr.sample_stack_user = roundup(term->number, 8);
	return 0;
}

static int set_max_stack(struct hc_event *event, const struct term *term,
			 UNUSED struct hc_error *error)
{
	event->attr.sample_max_stack = term->number;
	return 0;
}

static bool is_switched_on(const struct term *term)
{
	return (!has_prefix(term->name, "no-")) == (term->number != 0);
}

static int set_inherit(struct hc_event *event, const struct term *term,
		       UNUSED struct hc_error *error)
{
	event->attr.inherit = is_switched_on(term);
	return 0;
}

static int set_overwrite(struct hc_event *event, const struct term *term,
			 UNUSED struct hc_error *error)
{
	event->attr.write_backward = is_switched_on(term);
	return 0;
}

static int add_branch_kind(uint64_t *kinds, const char *name, struct hc_error *error)
{
#define BRANCH(kind) [PERF_SAMPLE_BRANCH_##kind##_SHIFT]
	static const char *const names[] = {
		BRANCH(USER) = "u",
		BRANCH(KERNEL) = "k",
		BRANCH(HV) = "hv",
		BRANCH(ANY) = "any",
		BRANCH(ANY_CALL) = "any_call",
		BRANCH(ANY_RETURN) = "any_ret",
		BRANCH(IND_CALL) = "ind_call",
		BRANCH(ABORT_TX) = "abort_tx",
		BRANCH(IN_TX) = "in_tx",
		BRANCH(NO_TX) = "no_tx",
		BRANCH(COND) = "cond",
		BRANCH(CALL_STACK) = "stack",
		BRANCH(IND_JUMP) = "ind_jmp",
		BRANCH(CALL) = "call",
		BRANCH(NO_FLAGS) = "no_flags",
		BRANCH(NO_CYCLES) = "no_cycles",
		BRANCH(TYPE_SAVE) = "save_type",
	};
	struct suggestion suggestion = { .typed = name };

	for (size_t bit = 0; bit < LENGTH(names); bit++) {
		if (strcmp(name, names[bit]) == 0) {
			*kinds |= UINT64_C(1) << bit;
			return 0;
		}
		suggestion_offer(&suggestion, names[bit]);
	}
	return error_set(error, EINVAL, "unknown branch type '%s'%s", name,
			 suggestion_hint(&suggestion, ""));
}

static int set_branches(struct hc_event *event, const struct term *term, struct hc_error *error)
{
	AUTO_FREE char *names = strdup(term->text);
	uint64_t kinds = 0;

	if (!names)
		return error_memory(error);
	if (strcmp(names, "no") == 0)
		return 0;
	for (char *rest = names, *name; (name = strsep(&rest, ","));)
		if (add_branch_kind(&kinds, name, error) < 0)
			return -1;
	if (!(kinds & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		kinds |= PERF_SAMPLE_BRANCH_ANY;
	event->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	event->attr.branch_sample_type = kinds;
	return 0;
}

static const struct known_term {
	const char *name;
	int (*set)(struct hc_event *event, const struct term *term, struct hc_error *error);
	unsigned fixes;
	uint64_t least;
	uint64_t most; /* 0 if it takes text */
} known_terms[] = {
	{ "config", set_config, 0, 0, UINT64_MAX },
	{ "config1", set_config, 0, 0, UINT64_MAX },
	{ "config2", set_config, 0, 0, UINT64_MAX },
	{ "config3", set_config, 0, 0, UINT64_MAX },
	{ "name", set_name, FIXED_NAME, 0, 0 },
	{ "period", set_rate, FIXED_RATE, 0, INT64_MAX },
	{ "freq", set_rate, FIXED_RATE, 1, INT32_MAX },
	{ "time", set_time, FIXED_TIME, 0, 1 },
	{ "call-graph", set_call_graph, FIXED_CALL_GRAPH, 0, 0 },
	{ "stack-size", set_stack_size, FIXED_STACK_SIZE, 1, LARGEST_STACK_COPY },
	{ "max-stack", set_max_stack, FIXED_MAX_STACK, 1, UINT16_MAX },
	{ "branch_type", set_branches, FIXED_BRANCHES, 0, 0 },
	{ "inherit", set_inherit, FIXED_INHERIT, 0, 1 },
	{ "no-inherit", set_inherit, FIXED_INHERIT, 0, 1 },
	{ "overwrite", set_overwrite, FIXED_OVERWRITE, 0, 1 },
	{ "no-overwrite", set_overwrite, FIXED_OVERWRITE, 0, 1 },
};

static int read_number(struct term *term, uint64_t least, uint64_t most, struct hc_error *error)
{
	char *end;

	errno = 0;
	term->number = strtoull(term->text, &end, has_prefix(term->text, "0x") ? 16 : 10);
	if (!isdigit((unsigned char)*term->text) || *end || errno || term->number < least ||
	    term->number > most)
		return error_set(error, EINVAL, "%s takes a number from %ju to %ju, not '%s'",
				 term->name, (uintmax_t)least, (uintmax_t)most, term->text);
	return 0;
}

static int set_field(struct hc_event *event, struct term *term, const struct pmu_field *field,
		     struct hc_error *error)
{
	__u64 *word = config_word(event, field->word);

	if (read_number(term, 0, UINT64_MAX >> (64 - __builtin_popcountll(field->mask)), error) < 0)
		return -1;
	*word &= ~field->mask;
	for (uint64_t left = field->mask, value = term->number; left; left &= left - 1, value >>= 1)
		*word |= (value & 1) << __builtin_ctzll(left);
	return 0;
}

static int explain_unknown(const struct pmu *pmu, const char *name, struct hc_error *error)
{
	AUTO_BUFFER struct buffer names = { 0 };
	struct suggestion suggestion = { .typed = name };

	if (pmu) {
		pmu_list_folder(pmu, "format", &names);
		pmu_list_folder(pmu, "events", &names);
	}
	syntax_offer(&suggestion, &names);
	for (size_t index = 0; index < LENGTH(known_terms); index++)
		suggestion_offer(&suggestion, known_terms[index].name);
	return error_set(error, EINVAL, "unknown term '%s'%s", name,
			 suggestion_hint(&suggestion, ""));
}

static int apply_term(struct hc_event *event, const struct pmu *pmu, struct term *term,
		      struct hc_error *error)
{
	struct pmu_field field;
	struct perf_event_attr raw;

	for (const struct known_term *known = known_terms;
	     known < known_terms + LENGTH(known_terms); known++) {
		if (strcmp(term->name, known->name) != 0)
			continue;
		if (known->most && read_number(term, known->least, known->most, error) < 0)
			return -1;
		event->fixed |= known->fixes;
		return known->set(event, term, error);
	}

	int found = pmu ? pmu_field(pmu, term->name, &field, error) : 0;

	if (found)
		return found < 0 ? -1 : set_field(event, term, &field, error);
	if (!pmu || !syntax_find_name(term->name, &raw) || raw.type != PERF_TYPE_RAW)
		return explain_unknown(pmu, term->name, error);
	event->attr.config = raw.config;
	return 0;
}

/* The terms point into `text`. A value in single quotes may hold commas. */
static int split_terms(char *text, term_list *terms, struct hc_error *error)
{
	while (*text) {
		struct term term = { .name = text, .text = "1" };

		text += strcspn(text, "=,");
		if (*text == '=') {
			*text++ = '\0';

			bool quoted = *text == '\'';

			term.text = text += quoted;
			text += strcspn(text, quoted ? "'" : ",");
			if (quoted && *text)
				*text++ = '\0';
		}
		if (!*term.text || (*text && *text != ','))
			return error_set(error, EINVAL,
					 "%s needs one value after its =", term.name);
		if (*text)
			*text++ = '\0';
		if (!array_append(terms, term))
			return error_memory(error);
	}
	return 0;
}

static bool is_given(const term_list *terms, const char *name)
{
	array_for_each(term, terms)
		if (strcmp(term->name, name) == 0)
			return true;
	return false;
}

/* Returns whether `alias` is one, or -1. Its own rate is only a default, so it fixes nothing. */
static int apply_alias(struct hc_event *event, const struct pmu *pmu, const char *alias,
		       const term_list *given, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_ARRAY term_list terms = { 0 };
	unsigned fixed = event->fixed;
	int found = pmu_alias(pmu, alias, &text, error);

	if (found <= 0)
		return found;
	if (split_terms(text.data, &terms, error) < 0 ||
	    pmu_scale(pmu, alias, &event->scale, error) < 0)
		return -1;
	array_for_each(term, &terms) {
		if (is_given(given, term->name))
			continue;
		if (strcmp(term->text, "?") == 0)
			return error_set(error, EINVAL,
					 "%s needs a value for %s; write %s/%s,%s=N/", alias,
					 term->name, pmu->name, alias, term->name);
		if (apply_term(event, pmu, term, error) < 0)
			return -1;
	}
	event->fixed = fixed;
	return 1;
}

int syntax_apply_terms(struct hc_event *event, const struct pmu *pmu, const char *terms,
		       struct hc_error *error)
{
	AUTO_FREE char *text = strdup(terms);
	AUTO_ARRAY term_list given = { 0 };

	if (!text)
		return error_memory(error);
	if (split_terms(text, &given, error) < 0)
		return -1;
	array_for_each(term, &given) {
		int is_alias = pmu ? apply_alias(event, pmu, term->name, &given, error) : 0;

		if (is_alias < 0 || (!is_alias && apply_term(event, pmu, term, error) < 0))
			return -1;
	}
	return 0;
}
