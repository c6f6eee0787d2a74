#include "daemon/session_list.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

struct entry {
	pid_t pid;
	const char *name;
	const char *title;   /* what stands before the subject, for people */
	const char *subject; /* the daemon's base, or a session's `run` */
	const char *directory;
	const char *const *files; /* in the directory, where "base" is itself; ends with NULL */
	uint64_t since;
};

static void put_path(const struct entry *entry, const char *file, struct buffer *text)
{
	text_put_visible(text, entry->directory);
	if (strcmp(file, "base") != 0)
		buffer_printf(text, "/%s", file);
}

static uint64_t minutes_up(const struct entry *entry)
{
	return (clock_monotonic() - entry->since) / MINUTE;
}

static void put_fields(const struct entry *entry, char separator, struct buffer *text)
{
	buffer_printf(text, "%d%c%s%c", entry->pid, separator, entry->name, separator);
	text_put_visible(text, entry->subject);
	for (const char *const *file = entry->files; *file; file++) {
		buffer_put(text, &separator, 1);
		put_path(entry, *file, text);
	}
	buffer_printf(text, "%c%" PRIu64 "\n", separator, minutes_up(entry));
}

static void put_entry(const struct entry *entry, bool verbose, char separator, struct buffer *text)
{
	if (separator) {
		put_fields(entry, separator, text);
		return;
	}
	buffer_printf(text, "[%d:%s] %s ", entry->pid, entry->name, entry->title);
	text_put_visible(text, entry->subject);
	buffer_put(text, "\n", 1);
	if (!verbose)
		return;
	for (const char *const *file = entry->files; *file; file++) {
		buffer_printf(text, "  %s:%*s", *file, (int)(sizeof("control") - strlen(*file)),
			      "");
		put_path(entry, *file, text);
		buffer_put(text, "\n", 1);
	}
	buffer_printf(text, "  up:      %" PRIu64 " minutes\n", minutes_up(entry));
}

void session_list_put(const struct supervisor *supervisor, bool verbose, char separator,
		      struct buffer *text)
{
	static const char *const daemon_files[] = { "output", "lock", NULL };
	static const char *const session_files[] = { "base", "output", "control", "ack", NULL };
	const char *base = supervisor->site.base;
	char directory[PATH_MAX + sizeof("/session-") + SESSION_NAME_SIZE];

	put_entry(&(struct entry){ getpid(), "daemon", "base:", base, base, daemon_files,
				   supervisor->since },
		  verbose, separator, text);
	array_for_each(each, &supervisor->site.sessions) {
		const struct session *session = *each;
		const struct plan *plan = &session->plan;

		if (!session_is_up(session) || plan->service)
			continue;
		snprintf(directory, sizeof(directory), "%s/session-%s", base, plan->name);
		put_entry(&(struct entry){ session->child.pid, plan->name,
					   plan->is_history ? "hindcast history" : "perf record",
					   plan->run, directory, session_files,
					   session->supervision.since },
			  verbose, separator, text);
	}
}
