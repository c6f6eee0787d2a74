#include "analysis/waits/wait_place.h"

#include "analysis/waits/wait_kind.h"
#include "scan/keys.h"

static const char *const library_files[] = {
	"libc.so",    "libc-",    "libc.musl", "ld-musl",     "ld-linux",
	"libpthread", "librt",    "libaio",    "liburing.so", "libstdc++",
	"libc++",     "libgcc_s", "libstd-",   "[vdso]",      NULL,
};

/* What is linked or inlined into a program, and only passes a wait on. */
static const char *const library_functions[] = {
	/* C and C++ */
	"__",
	"pthread_",
	"futex",
	"sem_",
	"syscall",
	"std::",
	"void std::",
	"bool std::",
	/* Rust */
	"<std::",
	"core::",
	"<core::",
	"parking_lot",
	"mio::",
	/* Go */
	"runtime.",
	"runtime/internal/",
	"internal/",
	"sync.",
	/* HotSpot */
	"os::Platform",
	"PlatformEvent::",
	"PlatformMonitor::",
	"Parker::",
	/* PostgreSQL */
	"WaitLatch",
	"WaitEventSetWait",
	NULL,
};

static const char *const kernel_entries[] = {
	"do_syscall_64", "entry_SYSCALL", "x64_sys_call", "ret_from_fork", NULL,
};

static bool begins_with_any(const char *text, const char *const *starts)
{
	for (; *starts; starts++)
		if (has_prefix(text, *starts))
			return true;
	return false;
}

static enum frame_owner owner_of(const struct chunk *chunk, uint32_t row)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const struct chunk_binary *binary = &chunk->binaries.items[frame->binary];

	if (binary->kind == CHUNK_BINARY_KERNEL)
		return FRAME_OF_KERNEL;
	if (!frame_has_name(chunk, row))
		return FRAME_UNNAMED;
	if (begins_with_any(basename(chunk_text(chunk, binary->path)), library_files) ||
	    begins_with_any(chunk_text(chunk, frame->symbol), library_functions))
		return FRAME_OF_LIBRARY;
	return FRAME_OF_PROGRAM;
}

void wait_stack_put(struct buffer *text, const struct chunk *chunk, uint32_t stack)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	for (; stack; stack = chunk->stacks.items[stack].caller) {
		uint32_t frame = chunk->stacks.items[stack].frame;

		buffer_clear(&scratch);
		buffer_printf(text, "%c%s", owner_of(chunk, frame),
			      frame_name(chunk, frame, &scratch) ?: "[unknown]");
		buffer_put_zeros(text, 1);
	}
}

void wait_stack_split(const char *text, size_t size, struct wait_frames *frames)
{
	frames->count = 0;
	for (const char *next = text; next < text + size && frames->count < MOST_WAIT_FRAMES;
	     next += strlen(next) + 1)
		frames->items[frames->count++] = (struct wait_frame){ (uint8_t)*next, next + 1 };
}

struct wait_place wait_place_of(const struct wait_frames *frames)
{
	const char *in_kernel = NULL;
	const char *call = NULL;

	for (size_t depth = 0; depth < frames->count; depth++) {
		const char *name = frames->items[depth].name;

		/* The Java code has no names, and what started it is the same for every wait. */
		if (has_prefix(name, "JavaCalls::"))
			break;
		if (frames->items[depth].owner == FRAME_OF_PROGRAM)
			return (struct wait_place){ name, depth + 1 };
		if (frames->items[depth].owner != FRAME_OF_KERNEL)
			continue;
		/* One that is stopped, frozen or traced is not waiting for what it last called. */
		if (strcmp(name, "get_signal") == 0)
			return (struct wait_place){ in_kernel, frames->count };
		if (begins_with_any(name, kernel_entries))
			continue;
		call = wait_system_call(name) ?: call;
		in_kernel = in_kernel ?: name;
	}
	return (struct wait_place){ call ?: in_kernel, frames->count };
}
