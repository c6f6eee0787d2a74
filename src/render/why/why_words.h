/* The words of a breakdown, which its text and its JSON share. */
#pragma once

#include "analysis/waits/findings.h"
#include "base/buffer.h"

/* Like "blocked on a lock". */
const char *why_part_name(enum time_part part);

/* A thread's name, or words in brackets for what is no thread. NULL if there is neither. */
const char *why_actor_comm(const struct breakdown *breakdown, const struct actor *actor);

/* These append text that is fit for a terminal. */

/* A name from outside, cut short if it is very long. */
void why_put_name(struct buffer *text, const char *name);

/* Like "java (pid 7) in /api.service" or "an interrupt". */
void why_put_actor(struct buffer *text, const struct breakdown *breakdown,
		   const struct actor *actor);

/* Where a stack waits, and at most so many of the program's functions that called that. */
void why_put_place(struct buffer *text, const struct breakdown *breakdown, uint32_t stack,
		   size_t callers);

/* One to four sentences, of which the first can stand alone. */
void why_put_finding(struct buffer *text, const struct breakdown *breakdown,
		     const struct findings *findings);
