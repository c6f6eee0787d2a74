#include "analysis/latency/pairing.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/suggest.h"

enum {
	SLEEPING_STATES = 0xff
};

/*
 * A task that leaves its CPU and could go on begins to wait. One that sleeps has no wait. Only one
 * that was preempted (R+) may have been on its way to sleep, and so be woken while it waits. The
 * wake-up of any other shows that it has run, in switches that the kernel left out.
 */
static enum pair_action after_switch(UNUSED const struct chunk *chunk,
				     const struct chunk_value *state)
{
	if (state->number & SLEEPING_STATES)
		return PAIR_CANCEL;
	return state->number ? PAIR_BEGIN_FIRMLY : PAIR_BEGIN;
}

static enum pair_action after_entry(const struct chunk *chunk, const struct chunk_value *syscall)
{
	const char *name = chunk_text(chunk, syscall->text);
	bool never_returns = strcmp(name, "exit") == 0 || strcmp(name, "exit_group") == 0 ||
			     strcmp(name, "rt_sigreturn") == 0;

	return never_returns ? PAIR_IGNORE : PAIR_BEGIN;
}

static const struct pairing presets[] = {
	{ "runqueue", "sched:sched_switch,sched:sched_wakeup,sched:sched_wakeup_new", "cgroup,comm",
	  .skips_idle = true,
	  .rules = {
		  { "sched:sched_switch", PAIR_END, .key = { "next_pid" } },
		  { "sched:sched_switch", PAIR_BEGIN, .key = { "prev_pid" }, after_switch, "prev_state" },
		  { "sched:sched_wakeup,sched:sched_wakeup_new", PAIR_BEGIN_GENTLY, .key = { "pid" } },
		  /* What `perf sched record` has in its place. */
		  { "sched:sched_waking", PAIR_BEGIN_GENTLY, .key = { "pid" } },
	  } },
	{ "syscall", "raw_syscalls:sys_enter,raw_syscalls:sys_exit", "field:syscall",
	  .rules = {
		  { "raw_syscalls:sys_exit", PAIR_END, .key = { PART_THREAD, "id" } },
		  { "raw_syscalls:sys_enter", PAIR_BEGIN, .key = { PART_THREAD, "id" }, after_entry, "syscall" },
	  } },
	{ "block", "block:block_rq_issue,block:block_rq_complete", "field:dev,field:rwbs",
	  .rules = {
		  { "block:block_rq_complete", PAIR_END, .key = { "dev", "sector" } },
		  { "block:block_rq_issue", PAIR_BEGIN, .key = { "dev", "sector" } },
	  } },
};

int pairing_find(struct pairing *pairing, const char *name, struct hc_error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < LENGTH(presets); i++) {
		if (strcmp(presets[i].name, name) == 0) {
			*pairing = presets[i];
			return 0;
		}
		suggestion_offer(&suggestion, presets[i].name);
	}
	return error_set(error, EINVAL,
			 "unknown preset '%s'%s; choose runqueue, syscall or block, or give --from "
			 "and --to",
			 name, suggestion_hint(&suggestion, ""));
}

static const char *part_named(const char *word)
{
	static const char prefix[] = "field:";

	if (strcmp(word, "tid") == 0 || strcmp(word, "common_pid") == 0)
		return PART_THREAD;
	if (strcmp(word, "cpu") == 0)
		return PART_CPU;
	if (has_prefix(word, prefix))
		word += strlen(prefix);
	return *word && key_part_is_field(word) ? word : NULL;
}

int pairing_make(struct pairing *pairing, const char *from, const char *to, const char *key,
		 struct hc_error *error)
{
	struct pair_rule *end = &pairing->rules[0];
	struct pair_rule *beginning = &pairing->rules[1];
	char *rest = pairing->key_text;

	/* An event that does both ends one latency before it begins the next. */
	*pairing = (struct pairing){ .default_by = "comm",
				     .rules = { { to, .action = PAIR_END },
						{ from, .action = PAIR_BEGIN } } };
	if (snprintf(rest, sizeof(pairing->key_text), "%s", key) >= (int)sizeof(pairing->key_text))
		return error_set(error, E2BIG, "it is longer than %zu bytes",
				 sizeof(pairing->key_text) - 1);
	for (size_t part = 0; rest; part++) {
		char *second = strsep(&rest, ",");
		const char *first = strsep(&second, "=");

		if (part == MOST_KEY_PARTS)
			return error_set(error, E2BIG, "it has more than %d fields",
					 MOST_KEY_PARTS);
		beginning->key[part] = part_named(first);
		end->key[part] = part_named(second ?: first);
		if (!beginning->key[part] || !end->key[part])
			return error_set(error, EINVAL,
					 "'%s' lacks a field; write it like tid, dev,sector or "
					 "pid=next_pid",
					 key);
	}
	return 0;
}

bool pairing_is_within_thread(const struct pairing *pairing)
{
	for (size_t part = 0; part < MOST_KEY_PARTS; part++) {
		bool is_thread = true;

		for (const struct pair_rule *rule = pairing->rules; rule->events; rule++)
			is_thread &= rule->key[part] && strcmp(rule->key[part], PART_THREAD) == 0;
		if (is_thread)
			return true;
	}
	return false;
}

/* A tracepoint's name leaves out its terms, and any event's may be given by one. */
static bool names_event(char *item, const char *name)
{
	char *given = strstr(item, "name=");

	if (fnmatch(item, name, FNM_NOESCAPE) == 0 || strcmp(item, name) == 0)
		return true;
	if (given)
		item = given + strlen("name=");
	item[strcspn(item, "/")] = '\0';
	return fnmatch(item, name, FNM_NOESCAPE) == 0;
}

bool pair_rule_has_event(const struct pair_rule *rule, const char *name)
{
	for (const char *next = rule->events; *next; next += *next == ',') {
		int length = (int)strcspn(next, ",");
		char item[PATH_MAX];

		snprintf(item, sizeof(item), "%.*s", length, next);
		if (names_event(item, name))
			return true;
		next += length;
	}
	return false;
}
