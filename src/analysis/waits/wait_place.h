/* The stack of a wait as text, and the function that best says where it is. */
#pragma once

#include "base/buffer.h"
#include "chunk/chunk.h"

enum frame_owner {
	FRAME_OF_KERNEL = 'k',
	FRAME_OF_LIBRARY = 'l', /* libc or a language's own, which every wait goes through */
	FRAME_OF_PROGRAM = 'p',
	FRAME_UNNAMED = 'u', /* outside the kernel */
};

/* A stack is text in which each frame, leaf first, is its owner, its name and a NUL. */
struct wait_frame {
	enum frame_owner owner;
	const char *name;
};

enum {
	MOST_WAIT_FRAMES = 512
};

struct wait_frames {
	struct wait_frame items[MOST_WAIT_FRAMES];
	size_t count;
};

void wait_stack_put(struct buffer *text, const struct chunk *chunk, uint32_t stack);

/* The names are borrowed from `text`. */
void wait_stack_split(const char *text, size_t size, struct wait_frames *frames);

struct wait_place {
	const char *name; /* NULL if the stack is empty */
	size_t callers;   /* the depth from which on the frames are its callers */
};

/* The program's innermost named function, or else the system call or the kernel's function. */
struct wait_place wait_place_of(const struct wait_frames *frames);
