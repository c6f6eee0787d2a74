/* The sentences on top of a breakdown. Each says no more than its finding's figures do. */
#include "base/text.h"
#include "render/answer.h"
#include "render/why/why_words.h"

static double share(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

static void put_limit(struct buffer *text, const struct breakdown *breakdown)
{
	if (breakdown->limit_cgroup == breakdown->short_cgroup) {
		buffer_printf(text, " at its own memory limit");
	} else if (breakdown->limit_cgroup != NAME_UNKNOWN) {
		buffer_printf(text, " at the memory limit of ");
		text_put_visible(text, breakdown_text(breakdown, breakdown->limit_cgroup));
	}
}

static void put_kills(struct buffer *text, const struct breakdown *breakdown)
{
	int64_t kills = breakdown->time.memory.oom_kills;
	int64_t before = breakdown->before.memory.oom_kills;
	bool at_limit = breakdown->limit_cgroup != NAME_UNKNOWN;

	buffer_printf(text, "The OOM killer killed %s process%s",
		      answer_count((uint64_t)kills).text, kills == 1 ? "" : "es");
	if (breakdown->short_kills < kills)
		buffer_printf(text, ", %s of them",
			      answer_count((uint64_t)breakdown->short_kills).text);
	buffer_printf(text, !at_limit ? " in " : breakdown->short_kills < kills ? " as " : ", as ");
	text_put_visible(text, breakdown_text(breakdown, breakdown->short_cgroup));
	buffer_printf(text, at_limit
				    ? " ran out of memory"
				    : "; no recorded cgroup's limit was seen to be reached, so the "
				      "host may have run out of memory");
	put_limit(text, breakdown);
	buffer_printf(text, ".");
	if (before > 0)
		buffer_printf(text, " It killed %s in the period before.",
			      answer_count((uint64_t)before).text);
}

/* Names a holder, or its cgroup, only if it had the CPU for half of the wait. */
static void put_holder(struct buffer *text, const struct breakdown *breakdown)
{
	if (!breakdown->contenders.count)
		return;

	const struct explained_contender *first = &breakdown->contenders.items[0];
	int64_t whole = breakdown->time.ns[PART_CPU_WAIT];
	int64_t own_ns = 0;
	int64_t cgroup_ns = 0;

	array_for_each(contender, &breakdown->contenders) {
		own_ns += contender->selected ? contender->ns : 0;
		if (!contender->selected && contender->holder.cgroup == first->holder.cgroup)
			cgroup_ns += contender->ns;
	}
	if (first->ns >= whole / 2 && first->holder.kind == ACTOR_IDLE) {
		buffer_printf(text, ", %.0f%% of it for one that was waking from idle",
			      100 * share(first->ns, whole));
	} else if (first->ns >= whole / 2) {
		buffer_printf(text, ", %.0f%% of it behind %s", 100 * share(first->ns, whole),
			      first->selected ? "their own " : "");
		why_put_actor(text, breakdown, &first->holder);
	} else if (own_ns >= whole / 2) {
		buffer_printf(text, ", %.0f%% of it behind each other", 100 * share(own_ns, whole));
	} else if (cgroup_ns >= whole / 2 && first->holder.cgroup != NAME_UNKNOWN) {
		buffer_printf(text, ", %.0f%% of it behind threads in ",
			      100 * share(cgroup_ns, whole));
		text_put_visible(text, breakdown_text(breakdown, first->holder.cgroup));
	} else {
		buffer_printf(text, ", behind many others: at most %.0f%% behind ",
			      100 * share(first->ns, whole));
		why_put_actor(text, breakdown, &first->holder);
	}
}

static void put_where(struct buffer *text, const struct breakdown *breakdown,
		      const struct finding *finding)
{
	const char *place =
		finding->place ? breakdown_text(breakdown, finding->place->place) : NULL;

	/* Where the program's frames are missing, this is all that a lock or a condition shows. */
	if (!place || strcmp(place, "futex") == 0)
		return;

	double part = share(finding->place->now.ns, finding->ns);

	if (part < 0.9)
		buffer_printf(text, part < 0.5 ? ", partly" : ", above all");
	else if (finding->group && finding->group->role == WAKER_NOBODY)
		buffer_printf(text, ",");
	buffer_printf(text, " in ");
	why_put_place(text, breakdown, finding->place->stack, 0);
}

static void put_before(struct buffer *text, const struct finding *finding)
{
	bool differs = finding->trend == TREND_SAME && finding->support == SUPPORT_STALL &&
		       finding->before_ns > 0 &&
		       llabs(finding->ns - finding->before_ns) > finding->ns / 4;

	if (finding->trend == TREND_ROSE || finding->trend == TREND_FELL || differs)
		buffer_printf(text, " (%s before)",
			      finding->before_ns ? duration_format(finding->before_ns).text
						 : "none");
}

static void put_thrashing(struct buffer *text, const struct breakdown *breakdown,
			  const struct finding *finding)
{
	const struct memory_events *memory = &breakdown->time.memory;
	int64_t before = breakdown_scaled(breakdown, breakdown->before.memory.refaults);

	buffer_printf(text, "these threads were short of memory: ");
	text_put_visible(text, breakdown_text(breakdown, breakdown->short_cgroup));
	buffer_printf(text, " was in reclaim");
	put_limit(text, breakdown);
	buffer_printf(text, ", with %s refaults", answer_count((uint64_t)memory->refaults).text);
	if (finding->trend == TREND_ROSE && before != TIME_UNKNOWN)
		buffer_printf(text, " (%s before)", answer_count((uint64_t)before).text);
	buffer_printf(text, " of pages that it had evicted");
	if (MAX(finding->ns, memory->pressure_ns) > 0)
		buffer_printf(text, ", which held them up for %s",
			      duration_format(MAX(finding->ns, memory->pressure_ns)).text);
}

/* `group` is one that a thread woke. */
static void put_waker(struct buffer *text, const struct breakdown *breakdown,
		      const struct wait_group *group, const struct actor *waker)
{
	if (group->role == WAKER_OWN_THREAD) {
		buffer_printf(text, "another thread of the same process");
	} else if (group->role == WAKER_SIBLING) {
		buffer_printf(text, "another process of the same service");
		if (waker->pid > 0)
			buffer_printf(text, " (mostly pid %d)", waker->pid);
	} else {
		why_put_actor(text, breakdown, waker);
	}
}

static bool has_thread_waker(const struct wait_group *group)
{
	return group->role >= WAKER_OWN_THREAD;
}

/* More work waits more for a CPU, though nothing else on the host has changed. */
static void put_more_work(struct buffer *text, const struct breakdown *breakdown)
{
	int64_t ns = breakdown->time.ns[PART_RUNNING];
	int64_t before_ns = breakdown_scaled(breakdown, breakdown->before.ns[PART_RUNNING]);

	if (before_ns != TIME_UNKNOWN && ns > 2 * before_ns)
		buffer_printf(text, "; they also ran more, for %s (%s before)",
			      duration_format(ns).text, duration_format(before_ns).text);
}

static void put_part(struct buffer *text, const struct breakdown *breakdown,
		     const struct finding *finding)
{
	const struct wait_group *place = finding->place;
	bool by_pressure = breakdown->basis != BASIS_WAITS && finding->part != PART_RUNNING &&
			   finding->part != PART_THROTTLED;

	buffer_printf(text, "%s spent %s", by_pressure ? "some of these threads" : "these threads",
		      duration_format(finding->ns).text);
	put_before(text, finding);
	buffer_printf(text, " %s", why_part_name(finding->part));
	if (finding->trend == TREND_FELL)
		return;
	put_where(text, breakdown, finding);
	if (finding->part == PART_CPU_WAIT) {
		put_holder(text, breakdown);
	} else if (finding->part == PART_THROTTLED) {
		buffer_printf(text, ", their CPU quota used up");
	} else if (finding->part == PART_BLOCKED + WAIT_BRIEF) {
		buffer_printf(text, " of under %s", duration_format(breakdown->threshold_ns).text);
		if (finding->support == SUPPORT_STALL)
			buffer_printf(text, ", mostly for the disk: their I/O pressure was %s",
				      duration_format(breakdown->time.memory.io_pressure_ns).text);
	} else if (place && has_thread_waker(place)) {
		buffer_printf(text, ", until woken by ");
		put_waker(text, breakdown, place, &place->waker);
	} else if (place && place->role == WAKER_NOBODY) {
		buffer_printf(text, ", and have not been woken");
	}
	if (finding->trend == TREND_ROSE && finding->part != PART_RUNNING &&
	    finding->part < PART_BLOCKED)
		put_more_work(text, breakdown);
}

/* What follows "waits". */
static void put_ending(struct buffer *text, const struct breakdown *breakdown,
		       const struct finding *finding)
{
	const struct wait_group *group = finding->group;
	const struct actor *waker = &(finding->place ?: group)->waker;

	if (group->role == WAKER_NOBODY) {
		buffer_printf(text, " that nothing has ended");
	} else if (has_thread_waker(group)) {
		buffer_printf(text, " that ");
		put_waker(text, breakdown, group, waker);
		buffer_printf(text, " ended");
	} else if (wait_group_is_timeout(group)) {
		buffer_printf(text, " that timed out");
	} else if (group->role == WAKER_INTERRUPT &&
		   (group->kind == WAIT_POLL || group->kind == WAIT_NETWORK)) {
		buffer_printf(text, " that a packet, a device or a timeout ended");
	}
}

static void put_waits(struct buffer *text, const struct breakdown *breakdown,
		      const struct finding *finding)
{
	static const char *const nouns[WAIT_KIND_COUNT] = {
		[WAIT_DISK] = "disk waits", [WAIT_MEMORY] = "memory waits",
		[WAIT_LOCK] = "lock waits", [WAIT_SLEEP] = "sleeps",
		[WAIT_IDLE] = "idle waits",
	};
	const struct wait_group *group = finding->group;
	const char *process = breakdown_text(breakdown, group->service.process);
	const char *noun = nouns[group->kind] ?: "waits";
	bool of_length = finding->trend == TREND_LONGER || finding->trend == TREND_SHORTER;

	buffer_printf(text, process ? "threads of " : "these threads");
	if (process)
		why_put_name(text, process);
	if (breakdown->several_cgroups && group->service.cgroup != NAME_UNKNOWN) {
		buffer_printf(text, " in ");
		text_put_visible(text, breakdown_text(breakdown, group->service.cgroup));
	}
	if (of_length) {
		buffer_printf(text, " had %s %s",
			      finding->trend == TREND_LONGER ? "longer" : "shorter", noun);
	} else {
		buffer_printf(text, " spent %s", duration_format(finding->ns).text);
		put_before(text, finding);
		buffer_printf(text, " in %s", noun);
	}
	put_ending(text, breakdown, finding);
	if (group->role != WAKER_NOBODY)
		buffer_printf(text, "%s %s%s%s", of_length ? ":" : ",",
			      finding->is_one_wait ? "mostly one of " : "",
			      duration_format(finding->each_ns).text,
			      finding->is_one_wait ? "" : " each");
	if (of_length)
		buffer_printf(
			text, " (%s%s before)", finding->before_each_ns ? "" : "under ",
			duration_format(finding->before_each_ns ?: breakdown->threshold_ns).text);
	put_where(text, breakdown, finding);
	if (finding->retries_ns && !of_length)
		buffer_printf(text, ", and %s more in short ones that timed out",
			      duration_format(finding->retries_ns).text);
}

/* Begins with a small letter, and has no full stop. */
static void put_clause(struct buffer *text, const struct breakdown *breakdown,
		       const struct finding *finding)
{
	if (finding->part == PART_BLOCKED + WAIT_MEMORY && breakdown->time.memory.thrashing &&
	    finding->trend != TREND_FELL)
		put_thrashing(text, breakdown, finding);
	else
		(finding->group ? put_waits : put_part)(text, breakdown, finding);
}

static const char *opening_of(const struct finding *finding)
{
	const struct wait_group *group = finding->group;

	if (finding->support == SUPPORT_NONE)
		return finding->trend == TREND_SAME
			       ? "Nothing stands out: as in the period before, "
			       : "No cause stands out, though ";
	if (finding->trend == TREND_SAME)
		return "As in the period before, ";
	if (finding->support != SUPPORT_AMBIGUOUS)
		return "";
	if (!group)
		return "The data cannot tell why, but ";
	if ((group->role == WAKER_NOBODY || waits_may_end_by_signal(group)) &&
	    group->kind != WAIT_OTHER)
		return "The data cannot tell being stuck from having no work: ";
	if (group->role == WAKER_PEER && finding->trend == TREND_UNKNOWN)
		return "The data cannot tell a slow peer from a quiet one: ";
	return "";
}

/* There was more of such waiting, though no wait took much longer. */
static bool are_only_more(const struct finding *finding)
{
	int64_t before_each_ns = wait_lengths_typical(&finding->group->before);

	return finding->trend == TREND_ROSE &&
	       (before_each_ns ? finding->each_ns < before_each_ns / 4 * 5
			       : finding->group->role == WAKER_PEER);
}

/* The other thing that the same figures could mean, with the full stop before it. */
static const char *doubt_of(const struct finding *finding)
{
	const struct wait_group *group = finding->group;

	if (finding->support == SUPPORT_WORK)
		return ". `hindcast diff` shows in which functions.";
	if (finding->support != SUPPORT_NONE && finding->place &&
	    waits_may_end_by_signal(finding->place))
		return ". That may have been by a signal, such as a kill.";
	if (finding->support != SUPPORT_AMBIGUOUS || !group || group->role == WAKER_NOBODY ||
	    group->kind == WAIT_OTHER)
		return ".";
	if (group->role != WAKER_OWN_THREAD && group->role != WAKER_SIBLING &&
	    are_only_more(finding))
		return ". There were more such waits, as when more is asked or more work comes in.";
	if (group->role == WAKER_PEER)
		return finding->trend == TREND_UNKNOWN
			       ? "."
			       : ". It was slower to answer, or it sent less work.";
	if (group->role == WAKER_INTERRUPT || group->role == WAKER_UNKNOWN)
		return ". A peer was slower to answer, or less work came in.";
	if (finding->trend == TREND_UNKNOWN)
		return "; the data cannot tell whether that is contention or idling.";
	return ". Threads that queue for a lock look like this, and so do those that await work.";
}

static void put_sentence(struct buffer *text, const struct breakdown *breakdown,
			 const struct finding *finding, const char *opening, const char *closing)
{
	buffer_printf(text, "%s%s", text->size ? " " : "", opening);

	size_t start = text->size;

	put_clause(text, breakdown, finding);
	/* Every clause begins with a word of ours. */
	if (!*opening && !text->failed)
		text->data[start] += 'A' - 'a';
	buffer_printf(text, "%s", closing);
}

/* A peer that has hung ends no wait, and is known only from the period before. */
static void put_former(struct buffer *text, const struct breakdown *breakdown,
		       const struct finding *finding)
{
	const struct wait_group *former = finding->former;

	if (!former || !has_thread_waker(former) || former->before.count < 2 * former->now.count)
		return;

	struct actor peer = { ACTOR_THREAD, former->peer.cgroup, former->peer.process,
			      former->peer.process, 0 };

	buffer_printf(text, " In the period before, ");
	put_waker(text, breakdown, former, &peer);
	buffer_printf(
		text, " ended %s of their waits; in this range, %s.",
		answer_count((uint64_t)breakdown_scaled(breakdown, (int64_t)former->before.count))
			.text,
		former->now.count ? answer_count(former->now.count).text : "none");
}

static void put_unexplained(struct buffer *text, const struct breakdown *breakdown)
{
	const struct time_split *time = &breakdown->time;
	int64_t ns = time->ns[PART_BLOCKED + WAIT_UNEXPLAINED];
	double part = share(ns, time_split_sum(time, PART_COUNT));

	if (part >= 0.05)
		buffer_printf(text,
			      "%s %.0f%% of the time is unexplained, since the recorder could not "
			      "keep where it went.",
			      text->size ? "" : "The data cannot tell:", 100 * part);
}

static void put_nothing(struct buffer *text, const struct breakdown *breakdown)
{
	int64_t ran = breakdown->time.ns[PART_RUNNING];

	/* A lock or a slow peer leaves no trace in those files. */
	if (breakdown->basis != BASIS_WAITS) {
		buffer_printf(text, "The data cannot tell: the cgroup files show nothing that held "
				    "these threads up.");
		return;
	}
	buffer_printf(text, "%sNothing %sstands out", text->size ? " " : "",
		      text->size ? "else " : "");
	if (breakdown->baseline == BASELINE_GOOD)
		buffer_printf(text, " against the period before");
	buffer_printf(text, ": these threads ran for %s, and were not seen to be held up",
		      duration_format(ran).text);
	buffer_printf(text, ".");
	if (breakdown->time.long_libaio_ns >= findings_floor_ns(breakdown))
		buffer_printf(text, " Their long waits in libaio may be those of idle threads.");
}

void why_put_finding(struct buffer *text, const struct breakdown *breakdown,
		     const struct findings *findings)
{
	static const char *const baselines[] = {
		[BASELINE_NOT_RECORDED] = " The period before was not recorded.",
		[BASELINE_TOO_SHORT] = " Too little of the period before was recorded to compare.",
		[BASELINE_NO_THREADS] =
			" These threads are too new to compare with the period before.",
		[BASELINE_GOOD] = "",
	};
	const struct finding *first = findings->items;

	if (breakdown->is_partial && breakdown->time.memory.oom_kills <= 0) {
		buffer_printf(text,
			      "The data cannot tell: these threads' time was added up with that of "
			      "others in their service. Ask about the whole process or cgroup.");
		if (findings->count && first->support == SUPPORT_STALL)
			put_sentence(text, breakdown, first, "Of the rest, ", ".");
		return;
	}
	if (breakdown_is_empty(breakdown)) {
		buffer_printf(text,
			      "Nothing in this range says how such threads spent their time.");
		return;
	}
	if (breakdown->time.memory.oom_kills > 0) {
		put_kills(text, breakdown);
		if (findings->count && first->support == SUPPORT_STALL &&
		    first->part != PART_BLOCKED + WAIT_MEMORY)
			put_sentence(text, breakdown, first, "Also, ", ".");
		return;
	}
	/* Beside that much, whatever was seen may be the least of it. */
	bool unexplained_leads = !findings->count || first->support == SUPPORT_NONE ||
				 breakdown->time.ns[PART_BLOCKED + WAIT_UNEXPLAINED] / 10 >=
					 first->ns + first->retries_ns;

	if (unexplained_leads)
		put_unexplained(text, breakdown);
	if (findings->count) {
		put_sentence(text, breakdown, first,
			     text->size ? "Of the rest, " : opening_of(first), doubt_of(first));
		put_former(text, breakdown, first);
	}
	if (findings->count > 1)
		put_sentence(text, breakdown, &first[1],
			     first[1].trend == TREND_SAME ? "Also, as before, " : "Also, ", ".");
	if (!unexplained_leads)
		put_unexplained(text, breakdown);
	if (!findings->count)
		put_nothing(text, breakdown);
	buffer_printf(text, "%s", baselines[breakdown->baseline]);
}
