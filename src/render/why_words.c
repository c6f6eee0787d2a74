#include "render/why_words.h"

#include "base/text.h"
#include "render/answer.h"

int64_t why_part_ns(const struct time_split *time, enum why_part part)
{
	const int64_t states[] = { time->on_cpu_ns, time->cpu_wait_ns, time->throttled_ns };

	return part < PART_BLOCKED ? states[part] : time->by_kind_ns[part - PART_BLOCKED];
}

const char *why_part_name(enum why_part part)
{
	static const char *const names[PART_COUNT] = {
		[PART_RUNNING] = "running",
		[PART_CPU_WAIT] = "waiting for a CPU",
		[PART_THROTTLED] = "throttled",
		[PART_BLOCKED + WAIT_DISK] = "blocked on disk",
		[PART_BLOCKED + WAIT_LOCK] = "blocked on a lock",
		[PART_BLOCKED + WAIT_NETWORK] = "blocked on the network",
		[PART_BLOCKED + WAIT_PIPE] = "blocked on a pipe",
		[PART_BLOCKED + WAIT_OTHER] = "blocked otherwise",
		[PART_BLOCKED + WAIT_BRIEF] = "blocked briefly",
		[PART_BLOCKED + WAIT_SLEEP] = "sleeping",
		[PART_BLOCKED + WAIT_IDLE] = "idle",
	};

	return names[part];
}

enum why_part why_stall_part(const struct stall *stall)
{
	if (stall->state == STALL_BLOCKED)
		return PART_BLOCKED + stall->kind;
	return stall->state == STALL_THROTTLED ? PART_THROTTLED : PART_CPU_WAIT;
}

int64_t why_active_ns(const struct time_split *time)
{
	int64_t total = 0;

	for (enum why_part part = 0; !why_part_is_rest(part); part++)
		total += MAX(why_part_ns(time, part), 0);
	return total;
}

int64_t why_scale_before(const struct explanation *explanation, int64_t before_ns)
{
	if (!explanation->before.watched_ns || before_ns == TIME_UNKNOWN)
		return TIME_UNKNOWN;
	return (int64_t)((__int128)before_ns * explanation->time.watched_ns /
			 explanation->before.watched_ns);
}

const char *why_party_comm(const struct explanation *explanation, const struct party *party)
{
	if (party->kind == PARTY_IDLE)
		return "[idle]";
	if (party->kind == PARTY_INTERRUPT)
		return "[interrupt]";
	return explanation_text(explanation, party->comm);
}

void why_put_party(struct buffer *text, const struct explanation *explanation,
		   const struct party *party)
{
	const char *comm = explanation_text(explanation, party->comm);
	const char *process = explanation_text(explanation, party->process);
	const char *cgroup = explanation_text(explanation, party->cgroup);

	if (party->kind == PARTY_INTERRUPT) {
		buffer_printf(text, "an interrupt");
		return;
	}
	text_put_visible(text, answer_name(why_party_comm(explanation, party)));
	if (comm && process && strcmp(comm, process) != 0) {
		buffer_printf(text, " of ");
		text_put_visible(text, answer_name(process));
	}
	if (cgroup) {
		buffer_printf(text, " in ");
		text_put_visible(text, cgroup);
	}
}

static bool says_little(const struct explained_frame *frame)
{
	static const char *const starts[] = { "do_syscall_64", "entry_SYSCALL", "x64_sys_call",
					      "__x64_sys_", "ret_from_fork" };

	for (size_t index = 0; frame->in_kernel && index < LENGTH(starts); index++)
		if (strncmp(frame->name, starts[index], strlen(starts[index])) == 0)
			return true;
	return false;
}

void why_put_stack(struct buffer *text, const struct explanation *explanation, uint32_t stack)
{
	struct explained_frame frames[WHY_MOST_FRAMES];
	size_t count = explanation_frames(explanation, stack, frames, LENGTH(frames));
	size_t start = text->size;

	for (size_t index = 0; index < count; index++) {
		if (says_little(&frames[index]))
			continue;
		if (text->size > start)
			buffer_printf(text, " < ");
		text_put_visible(text, frames[index].name);
	}
	if (text->size == start)
		buffer_printf(text, "[no stack]");
}

void why_put_place(struct buffer *text, const struct explanation *explanation, uint32_t stack)
{
	struct explained_frame frames[WHY_MOST_FRAMES];
	size_t count = explanation_frames(explanation, stack, frames, LENGTH(frames));
	const char *in_kernel = NULL;
	const char *in_user = NULL;
	bool is_stopped = false;

	for (const struct explained_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->in_kernel && !in_kernel && !says_little(frame))
			in_kernel = frame->name;
		if (!frame->in_kernel && !in_user && !strstr(frame->name, "+0x"))
			in_user = frame->name;
		is_stopped |= frame->in_kernel && strcmp(frame->name, "get_signal") == 0;
	}
	/* A thread that is stopped, frozen or traced is not waiting for what it last called. */
	text_put_visible(text, (is_stopped ? in_kernel : in_user ?: in_kernel) ?: "an unknown place");
}
