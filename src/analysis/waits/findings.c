#include "analysis/waits/findings.h"

#include "base/clock.h"

/* A timed wait that is shorter than this is taken to be tried again, as Python's GIL does. */
#define RETRY_NS (17 * MILLISECOND)

/* A queue turns over, and a peer answers, sooner than this. */
#define LASTING_NS (2 * SECOND)

/* What is only large weighs this much of what has changed. */
#define STEADY 0.1

/*
 * A finding weighs its time, in threads, multiplied by `factor`. What may be mere idling has a
 * ceiling, or a pool of idle threads would outweigh any stall.
 */
struct rule {
	enum support support;
	double factor;
	double most;
};

static const struct rule for_shortage = { SUPPORT_STALL, 4, 1e9 };
static const struct rule for_queuing = { SUPPORT_STALL, 1, 1e9 };
static const struct rule for_running = { SUPPORT_WORK, 0.25, 1e9 };
static const struct rule for_thread_wakers = { SUPPORT_AMBIGUOUS, 0.5, 2 };
static const struct rule for_interrupts = { SUPPORT_AMBIGUOUS, 0.4, 1 };
static const struct rule for_unended = { SUPPORT_AMBIGUOUS, 0.35, 0.35 };
/* Waits inside a service grow longer when those for its peers do, so they come after. */
static const struct rule for_longer_inside = { SUPPORT_AMBIGUOUS, 0.3, 0.3 };
static const struct rule for_peer_size = { SUPPORT_AMBIGUOUS, 0.2, 0.2 };
static const struct rule for_lasting_size = { SUPPORT_AMBIGUOUS, 0.05, 0.05 };
static const struct rule for_brief = { SUPPORT_AMBIGUOUS, 0.25, 1 };
static const struct rule for_longer_rest = { SUPPORT_NONE, 0.02, 0.02 };
static const struct rule for_the_rest = { SUPPORT_NONE, 0.01, 0.01 };

struct service_time {
	struct service service;
	/* Not part of the key. */
	bool was_there; /* in the period before */
	int64_t retries_ns;
	int64_t retries_before_ns;
};

struct judge {
	const struct breakdown *breakdown;
	bool compares;
	int64_t floor_ns;
	int64_t busy_ns;   /* running, or surely held up */
	int64_t new_ns;    /* the time of threads that were not there before */
	int64_t hidden_ns; /* of the period before, which any kind of wait may be in */
	ROW_SET(struct service_time) services;
	ARRAY(struct finding) found;
	bool failed;
};

int64_t findings_floor_ns(const struct breakdown *breakdown)
{
	return MAX(MIN(breakdown->time.lived_ns / 20, SECOND), MILLISECOND);
}

bool waits_may_end_by_signal(const struct wait_group *group)
{
	return group->role == WAKER_PEER && wait_lengths_typical(&group->now) >= LASTING_NS &&
	       wait_lengths_below(&group->before, LASTING_NS) <= group->now.ns / 1000;
}

static int64_t scaled(const struct judge *judge, int64_t before_ns)
{
	return breakdown_scaled(judge->breakdown, before_ns);
}

static const struct service_time *service_of(struct judge *judge, const struct wait_group *group)
{
	return &judge->services.items[row_set_find(&judge->services.set, &group->service)];
}

static struct finding weigh(const struct judge *judge, struct finding finding, enum trend trend,
			    const struct rule *rule, int64_t ns)
{
	double threads = (double)ns / (double)MAX(judge->breakdown->time.lived_ns, 1);

	finding.trend = trend;
	finding.support = rule->support;
	finding.weight = MIN(threads * rule->factor, rule->most);
	if (trend == TREND_SAME)
		finding.weight *= STEADY;
	if (trend == TREND_SAME && rule->support != SUPPORT_STALL) {
		finding.support = SUPPORT_NONE;
		/* It says that nothing changed, so it comes after the least change. */
		finding.weight *= 1e-9;
	}
	return finding;
}

static void keep(struct judge *judge, struct finding finding)
{
	judge->failed |= finding.weight > 0 && !array_append(&judge->found, finding);
}

static const struct rule *rule_for_stall(enum time_part part)
{
	return part == PART_CPU_WAIT || part == PART_BLOCKED + WAIT_LOCK ? &for_queuing
									 : &for_shortage;
}

/* The time by which a part is judged, which is not always all of it. */
static int64_t judged_ns(const struct time_split *time, enum time_part part)
{
	if (part == PART_CPU_WAIT)
		return time->busy_cpu_wait_ns;
	if (part == PART_BLOCKED + WAIT_DISK)
		return time_split_part(time, part) - time->long_libaio_ns;
	/* Reclaim takes CPU time, and a quick disk's waits are brief. */
	if (part == PART_BLOCKED + WAIT_MEMORY && time->memory.thrashing)
		return MAX(MAX(time_split_part(time, part), time->memory.pressure_ns),
			   time->lived_ns / 5);
	return time_split_part(time, part);
}

static void judge_part(struct judge *judge, enum time_part part, const struct rule *rule)
{
	const struct breakdown *breakdown = judge->breakdown;
	struct finding finding = { part, .ns = time_split_part(&breakdown->time, part),
				   .before_ns = scaled(judge,
						       time_split_part(&breakdown->before, part)) };
	int64_t ns = judged_ns(&breakdown->time, part);
	int64_t before_ns = scaled(judge, judged_ns(&breakdown->before, part));
	int64_t gain = ns - before_ns - (part >= PART_BLOCKED ? judge->hidden_ns : 0);
	int64_t least = MAX(judge->floor_ns, judge->busy_ns / 10);

	if (ns == TIME_UNKNOWN)
		return;
	if (before_ns != TIME_UNKNOWN && gain >= least && gain >= before_ns / 2 &&
	    (finding.ns - finding.before_ns >= least || part != PART_CPU_WAIT))
		keep(judge, weigh(judge, finding, TREND_ROSE, rule, gain));
	else if (rule->support == SUPPORT_STALL && ns >= 2 * least)
		keep(judge,
		     weigh(judge, finding, before_ns == TIME_UNKNOWN ? TREND_UNKNOWN : TREND_SAME,
			   rule, ns));
	else if (before_ns - ns >= 2 * least && before_ns >= 2 * ns && rule != &for_brief)
		keep(judge, weigh(judge, finding, TREND_FELL, &for_the_rest, (before_ns - ns) / 2));
}

/* A quick disk's waits are too brief for a stack, but the cgroup's I/O pressure has them. */
static const struct rule *rule_for_brief(const struct time_split *time)
{
	int64_t for_io_ns = time->memory.io_pressure_ns - time->ns[PART_BLOCKED + WAIT_DISK] -
			    time->ns[PART_BLOCKED + WAIT_MEMORY];

	return for_io_ns > MIN(time->ns[PART_BLOCKED + WAIT_BRIEF], time->lived_ns) / 2 &&
			       !time->memory.thrashing
		       ? &for_shortage
		       : &for_brief;
}

static bool is_inside(const struct wait_group *group)
{
	return group->role == WAKER_OWN_THREAD || group->role == WAKER_SIBLING;
}

static const struct rule *rule_for_group(const struct wait_group *group)
{
	if (wait_kind_is_stall(group->kind))
		return rule_for_stall(PART_BLOCKED + group->kind);
	if (wait_kind_is_rest(group->kind) || wait_group_is_timeout(group))
		return &for_the_rest;
	if (group->role == WAKER_NOBODY)
		return &for_unended;
	return is_inside(group) || group->role == WAKER_PEER ? &for_thread_wakers : &for_interrupts;
}

static void set_length(const struct judge *judge, struct finding *finding, int64_t each_ns,
		       int64_t of_ns)
{
	finding->each_ns = each_ns;
	finding->is_one_wait = MIN(each_ns, judge->breakdown->time.lived_ns) > of_ns / 3 * 2;
}

/* By how much `other` fell, if it is a whole of the same service and kind as `group`; else 0. */
static int64_t fall_of(const struct judge *judge, const struct wait_group *other,
		       const struct wait_group *group)
{
	if (other->whole != ROW_NONE || other->kind != group->kind ||
	    other->service.cgroup != group->service.cgroup ||
	    other->service.process != group->service.process)
		return 0;
	return MAX(scaled(judge, other->before.ns) - other->now.ns, 0);
}

/* When a recording ends, each thread is part of the way through a wait of its usual length. */
static int64_t usual_unended_ns(const struct judge *judge, const struct wait_group *group)
{
	double lived_ns = (double)judge->breakdown->before.lived_ns;
	double ns = 0;

	array_for_each(other, &judge->breakdown->groups) {
		double fall = (double)fall_of(judge, other, group);
		double threads = (double)other->before.ns / lived_ns;

		if (fall > 0)
			ns += MIN(fall, threads * (double)wait_lengths_typical(&other->before));
	}
	return (int64_t)ns;
}

/* The waits that fell most, if by enough to have become these. */
static const struct wait_group *former_of(const struct judge *judge, const struct wait_group *group)
{
	const struct wait_group *former = NULL;
	int64_t most = MAX((group->now.ns - scaled(judge, group->before.ns)) / 4, judge->floor_ns);

	array_for_each(other, &judge->breakdown->groups) {
		int64_t fall = fall_of(judge, other, group);

		if (fall >= most) {
			most = fall;
			former = other;
		}
	}
	return former;
}

static struct finding judge_length(const struct judge *judge, struct finding finding, bool longer)
{
	const struct wait_group *group = finding.group;
	const struct rule *rule = rule_for_group(group);
	double scale = breakdown_scale(judge->breakdown);
	struct length_shift shift =
		longer ? wait_lengths_shift(&group->before, scale, &group->now, 1)
		       : wait_lengths_shift(&group->now, 1, &group->before, scale);

	if (longer && group->role == WAKER_PEER && shift.ns < 2 * judge->floor_ns) {
		shift = wait_lengths_outliers(&group->before, scale, &group->now);
		shift.ns -= judge->new_ns + judge->hidden_ns;
	}
	if (group->role == WAKER_NOBODY || shift.ns < 2 * judge->floor_ns ||
	    shift.ns < finding.before_ns / 50)
		return (struct finding){ 0 };
	set_length(judge, &finding, longer ? shift.long_ns : shift.short_ns, shift.ns);
	finding.before_each_ns = longer ? shift.short_ns : shift.long_ns;
	if (!longer)
		return weigh(judge, finding, TREND_SHORTER, &for_the_rest, shift.ns);
	if (rule == &for_the_rest)
		rule = &for_longer_rest;
	else if (rule == &for_thread_wakers && is_inside(group))
		rule = &for_longer_inside;
	return weigh(
		judge, finding, TREND_LONGER, rule,
		MAX(shift.ns, rule == &for_longer_inside ? 0 : finding.ns - finding.before_ns));
}

static struct finding judge_growth(const struct judge *judge, struct finding finding,
				   int64_t retries_before_ns)
{
	const struct breakdown *breakdown = judge->breakdown;
	const struct wait_group *group = finding.group;
	const struct rule *rule = rule_for_group(group);
	enum time_part brief = PART_BLOCKED + WAIT_BRIEF;
	int64_t gain = finding.ns - finding.before_ns - judge->hidden_ns;

	/* Some kernels skip a wake-up now and then, and that is no change of waker. */
	if (group->role == WAKER_UNKNOWN && former_of(judge, group))
		return (struct finding){ 0 };
	if (group->role == WAKER_UNKNOWN)
		rule = &for_the_rest;
	/* A thread that is new, and only rests, has not been held up. */
	if (rule != &for_thread_wakers)
		gain -= judge->new_ns;
	if (wait_kind_is_stall(group->kind) || gain < judge->floor_ns || gain < finding.before_ns)
		return (struct finding){ 0 };
	if (group->role == WAKER_NOBODY)
		gain -= usual_unended_ns(judge, group);
	if (finding.retries_ns)
		gain += MAX(finding.retries_ns - scaled(judge, retries_before_ns), 0);
	if (gain < 2 * judge->floor_ns)
		return (struct finding){ 0 };

	/* Replies that took less than the threshold had no stack or waker to be grouped by. */
	bool were_brief = !is_inside(group) && group->role != WAKER_NOBODY &&
			  rule != &for_the_rest &&
			  scaled(judge, breakdown->before.ns[brief]) - breakdown->time.ns[brief] >=
				  MAX(MIN(gain, breakdown->time.lived_ns) / 5, finding.before_ns);

	set_length(judge, &finding, wait_lengths_typical(&group->now), finding.ns);
	finding.former = group->whole == ROW_NONE ? former_of(judge, group) : NULL;
	/* Work that arrives cuts short the waits which used to time out. */
	if (group->role == WAKER_PEER && finding.former &&
	    finding.former->role == WAKER_INTERRUPT &&
	    wait_lengths_typical(&finding.former->before) >= 2 * finding.each_ns)
		return weigh(judge, finding, TREND_ROSE, &for_longer_rest, gain);
	return weigh(judge, finding, were_brief ? TREND_LONGER : TREND_ROSE, rule, gain);
}

static struct finding judge_size(const struct judge *judge, struct finding finding,
				 enum trend trend)
{
	const struct wait_group *group = finding.group;
	const struct time_split *time = &judge->breakdown->time;
	int64_t ns = finding.ns + finding.retries_ns;
	/* One wait that lasts all along is what an idle thread has. */
	bool recurs = group->now.count >= 3 &&
		      wait_lengths_below(&group->now, time->lived_ns) >= judge->floor_ns;

	if (group->whole != ROW_NONE || rule_for_group(group) != &for_thread_wakers || !recurs ||
	    ns < time->ns[PART_RUNNING] || ns < 4 * judge->floor_ns)
		return (struct finding){ 0 };
	set_length(judge, &finding, wait_lengths_typical(&group->now), finding.ns);
	if (finding.each_ns >= LASTING_NS)
		return weigh(judge, finding, trend, &for_lasting_size, ns);
	/* Most servers spend most of their time waiting for a peer. */
	return weigh(judge, finding, trend, is_inside(group) ? &for_thread_wakers : &for_peer_size,
		     ns);
}

static struct finding heavier(struct finding a, struct finding b)
{
	return b.weight > a.weight ? b : a;
}

static struct finding judge_group(struct judge *judge, const struct wait_group *group)
{
	struct finding finding = { PART_BLOCKED + group->kind, .group = group, .ns = group->now.ns,
				   .before_ns = scaled(judge, group->before.ns) };

	if (MAX(finding.ns, finding.before_ns) < judge->floor_ns)
		return (struct finding){ 0 };

	const struct service_time *service = service_of(judge, group);

	if (group->kind == WAIT_FUTEX && is_inside(group) && service->retries_ns >= finding.ns / 4)
		finding.retries_ns = service->retries_ns;
	if (!judge->compares || !service->was_there)
		return judge_size(judge, finding, TREND_UNKNOWN);
	return heavier(heavier(judge_length(judge, finding, true),
			       judge_growth(judge, finding, service->retries_before_ns)),
		       heavier(judge_length(judge, finding, false),
			       judge_size(judge, finding, TREND_SAME)));
}

/* A part is news of its own only if its whole is not: then the place has changed. */
static struct finding judge_group_or_part(struct judge *judge, const struct wait_group *group)
{
	struct finding finding = judge_group(judge, group);

	if (group->whole == ROW_NONE || !finding.weight)
		return finding;

	struct finding whole = judge_group(judge, &judge->breakdown->groups.items[group->whole]);

	if (!group->has_whole_stack || (whole.weight && whole.support != SUPPORT_NONE))
		return (struct finding){ 0 };
	if (!is_inside(group) && finding.trend == TREND_ROSE)
		return weigh(judge, finding, TREND_ROSE, &for_longer_rest, finding.ns);
	return finding;
}

/* The part of a finding's waits that has changed most, or else is the largest. */
static const struct wait_group *place_of(const struct judge *judge, const struct finding *finding)
{
	const struct wait_group *groups = judge->breakdown->groups.items;
	const struct wait_group *best = NULL;
	double most = 0;

	if (finding->group && finding->group->whole != ROW_NONE)
		return finding->group;
	array_for_each(part, &judge->breakdown->groups) {
		if (part->whole == ROW_NONE || PART_BLOCKED + part->kind != finding->part ||
		    (finding->group && &groups[part->whole] != finding->group))
			continue;

		double ns = (double)part->now.ns;
		double scale = breakdown_scale(judge->breakdown);
		double change = ns - (double)part->before.ns * scale;

		change = MAX(change,
			     (double)wait_lengths_shift(&part->before, scale, &part->now, 1).ns);
		change = finding->trend == TREND_SAME ? ns : MAX(change, ns / 100);
		if (change > most) {
			most = change;
			best = part;
		}
	}
	return best;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(b->ns, a->ns);
}

/* A later one must say something else, and must not be small beside the first. */
static bool adds_to(const struct finding *first, const struct finding *later)
{
	bool both_inside =
		first->group && later->group && is_inside(first->group) && is_inside(later->group);

	if (later->support == SUPPORT_NONE || both_inside ||
	    (later->part == first->part && later->support == SUPPORT_STALL) ||
	    (later->support == SUPPORT_AMBIGUOUS && later->trend == TREND_UNKNOWN))
		return false;
	return later->weight >= first->weight / (later->support == SUPPORT_STALL ? 20 : 5);
}

static void judge_free(struct judge *judge)
{
	row_set_free(&judge->services.set);
	array_free(&judge->found);
}

static bool prepare(struct judge *judge, const struct breakdown *breakdown)
{
	const struct time_split *before = &breakdown->before;
	bool is_alone = !breakdown->several_cgroups && !breakdown->several_processes;

	*judge = (struct judge){
		.breakdown = breakdown,
		.compares = breakdown->baseline == BASELINE_GOOD,
		.floor_ns = findings_floor_ns(breakdown),
		.busy_ns = time_split_sum(&breakdown->time, PART_BLOCKED + WAIT_FUTEX) -
			   breakdown->time.long_libaio_ns,
		.services.set = row_set_make(sizeof(struct service_time), sizeof(struct service)),
	};
	judge->hidden_ns = MAX(scaled(judge, before->ns[PART_BLOCKED + WAIT_UNEXPLAINED]), 0);
	judge->new_ns = MAX(time_split_sum(&breakdown->time, PART_COUNT) -
				    scaled(judge, time_split_sum(before, PART_COUNT)),
			    0);
	array_for_each(group, &breakdown->groups) {
		struct service_time *service = row_set_get(
			&judge->services.set, &(struct service_time){ .service = group->service });

		if (!service)
			return false;

		/* One that had only brief waits has no group to show for it. */
		service->was_there |= group->before.ns > 0 || is_alone;
		if (group->whole == ROW_NONE && wait_group_is_timeout(group)) {
			service->retries_ns = wait_lengths_below(&group->now, RETRY_NS);
			service->retries_before_ns = wait_lengths_below(&group->before, RETRY_NS);
		}
	}
	return true;
}

bool findings_choose(struct findings *findings, const struct breakdown *breakdown)
{
	CLEANUP(judge_free) struct judge judge;

	findings->count = 0;
	if (!prepare(&judge, breakdown))
		return false;
	judge_part(&judge, PART_RUNNING, &for_running);
	for (enum time_part part = PART_CPU_WAIT; part < PART_BLOCKED + WAIT_FUTEX; part++)
		judge_part(&judge, part, rule_for_stall(part));
	judge_part(&judge, PART_BLOCKED + WAIT_BRIEF, rule_for_brief(&breakdown->time));
	array_for_each(group, &breakdown->groups)
		keep(&judge, judge_group_or_part(&judge, group));
	array_sort(&judge.found, compare_findings);
	array_for_each(finding, &judge.found) {
		if (findings->count == MOST_FINDINGS)
			break;
		if (findings->count && !adds_to(&findings->items[0], finding))
			continue;
		finding->place = place_of(&judge, finding);
		findings->items[findings->count++] = *finding;
	}
	return !judge.failed;
}
