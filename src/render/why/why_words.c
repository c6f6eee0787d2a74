#include "render/why/why_words.h"

#include "base/text.h"
#include "render/answer.h"

enum {
	LONGEST_NAME = 60
};

const char *why_part_name(enum time_part part)
{
	static const char *const names[PART_COUNT] = {
		[PART_RUNNING] = "running",
		[PART_CPU_WAIT] = "waiting for a CPU",
		[PART_THROTTLED] = "throttled",
		[PART_BLOCKED + WAIT_DISK] = "blocked on disk",
		[PART_BLOCKED + WAIT_MEMORY] = "waiting for memory",
		[PART_BLOCKED + WAIT_LOCK] = "blocked on a lock",
		[PART_BLOCKED + WAIT_FUTEX] = "waiting to be woken",
		[PART_BLOCKED + WAIT_POLL] = "waiting for input",
		[PART_BLOCKED + WAIT_NETWORK] = "waiting on a socket",
		[PART_BLOCKED + WAIT_PIPE] = "waiting on a pipe",
		[PART_BLOCKED + WAIT_OTHER] = "blocked otherwise",
		[PART_BLOCKED + WAIT_SLEEP] = "sleeping",
		[PART_BLOCKED + WAIT_IDLE] = "idle",
		[PART_BLOCKED + WAIT_BRIEF] = "in brief waits",
		[PART_BLOCKED + WAIT_UNEXPLAINED] = "unexplained",
	};

	return names[part];
}

const char *why_actor_comm(const struct breakdown *breakdown, const struct actor *actor)
{
	if (actor->kind == ACTOR_IDLE)
		return "[idle]";
	if (actor->kind == ACTOR_INTERRUPT)
		return "[interrupt]";
	return breakdown_text(breakdown, actor->comm);
}

void why_put_name(struct buffer *text, const char *name)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, answer_name(name));
	text_put_cut_middle(text, buffer_text(&visible), LONGEST_NAME);
	text->failed |= visible.failed;
}

void why_put_actor(struct buffer *text, const struct breakdown *breakdown,
		   const struct actor *actor)
{
	const char *comm = breakdown_text(breakdown, actor->comm);
	const char *process = breakdown_text(breakdown, actor->process);
	const char *cgroup = breakdown_text(breakdown, actor->cgroup);

	if (actor->kind == ACTOR_INTERRUPT) {
		buffer_printf(text, "an interrupt");
		return;
	}
	why_put_name(text, why_actor_comm(breakdown, actor));
	if (comm && process && strcmp(comm, process) != 0) {
		buffer_printf(text, " of ");
		why_put_name(text, process);
	}
	if (cgroup) {
		buffer_printf(text, " in ");
		text_put_visible(text, cgroup);
	}
	if (actor->pid > 0)
		buffer_printf(text, " (pid %d)", actor->pid);
}

void why_put_place(struct buffer *text, const struct breakdown *breakdown, uint32_t stack,
		   size_t callers)
{
	struct wait_frames frames;

	breakdown_frames(breakdown, stack, &frames);

	struct wait_place place = wait_place_of(&frames);

	why_put_name(text, place.name ?: "an unknown place");
	for (size_t depth = place.callers; callers && depth < frames.count; depth++)
		if (frames.items[depth].owner == FRAME_OF_PROGRAM) {
			buffer_printf(text, " < ");
			why_put_name(text, frames.items[depth].name);
			callers--;
		}
}
