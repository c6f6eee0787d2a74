/* The words of an explanation, which its text and its JSON share. */
#pragma once

#include "base/buffer.h"
#include "query/explanation.h"

enum {
	WHY_MOST_FRAMES = 512
};

/* The parts into which thread time is split. Those of blocked time follow, one for each kind. */
enum why_part {
	PART_RUNNING,
	PART_CPU_WAIT,
	PART_THROTTLED,
	PART_BLOCKED,
	PART_COUNT = PART_BLOCKED + WAIT_KIND_COUNT
};

int64_t why_part_ns(const struct time_split *time, enum why_part part);

/* Like "blocked on a lock". */
const char *why_part_name(enum why_part part);

enum why_part why_stall_part(const struct stall *stall);

static inline bool why_part_is_rest(enum why_part part)
{
	return part >= PART_BLOCKED && wait_kind_is_rest(part - PART_BLOCKED);
}

/* All thread time but sleeping and idling. */
int64_t why_active_ns(const struct time_split *time);

/* What a part of the time before would have come to, had that been watched for as long. */
int64_t why_scale_before(const struct explanation *explanation, int64_t before_ns);

/* A thread's name, or words in brackets for what is no thread. NULL if there is neither. */
const char *why_party_comm(const struct explanation *explanation, const struct party *party);

/* These append text that is fit for a terminal. */

/* Like "java in /api.service" or "an interrupt". */
void why_put_party(struct buffer *text, const struct explanation *explanation,
		   const struct party *party);

/* A stack, leaf first, without the frames that every wait has. */
void why_put_stack(struct buffer *text, const struct explanation *explanation, uint32_t stack);

/* The function that best says where a stack waits. */
void why_put_place(struct buffer *text, const struct explanation *explanation, uint32_t stack);

/* Two or three sentences. */
void why_put_finding(struct buffer *text, const struct explanation *explanation);
