/* What a fuzz target provides, and what it may use. Each runs in an empty directory of its own. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/reader.h"

/* The time at which every target's input is read, so that a run can be repeated. */
#define FUZZ_NOW (1798168327 * SECOND)

/* What parts an input that holds several things. A size before each would not survive mutation. */
#define FUZZ_SEPARATOR "\n=8<=\n"

/* A target gives these two. The first returns whether the input was accepted, as a seed must be. */
bool fuzz_one(struct reader input);
void fuzz_seeds(void);

void fuzz_seed(const void *bytes, size_t size);
void fuzz_seed_texts(const char *const *texts, size_t count);

/* A seed that must be refused: the way to keep a finding that no other test can reach. */
void fuzz_seed_refused(const void *bytes, size_t size);

/* A byte that chooses what is done with them, and then the bytes. */
void fuzz_seed_with(uint8_t choice, const struct buffer *bytes);

/* Fills `contents` with one of the files that tests/fuzz/make-specimens made. */
void fuzz_read_specimen(const char *name, struct buffer *contents);

/*
 * Takes bytes up to the next separator. They are copied, and so are aligned, writable and fenced by
 * ASan. Like all that the next two return, the copy lasts until fuzz_one() returns.
 */
struct reader fuzz_part(struct reader *input);

/* The same with a NUL after it. */
char *fuzz_text(struct reader *input);

/* The path of a file in memory that holds these bytes. */
const char *fuzz_file(struct reader bytes);

/* Replaces the file at a relative path, making the directories that lead to it. */
void fuzz_write(const char *path, struct reader bytes);

/* The same for several paths, which are links to one file. A target has one such list. */
void fuzz_write_everywhere(const char *const *paths, size_t count, struct reader bytes);

/* Reads all of a string, so that ASan sees one that is not terminated or has been freed. */
void fuzz_touch(const char *text);

/* Runs one of the commands that read a recording, and returns whether it succeeded. */
bool fuzz_ask(uint8_t choice, const char *path);
extern const uint8_t fuzz_question_count;

/* Ends the run as a crash would. */
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

static inline struct reader reader_of(const struct buffer *buffer)
{
	return reader_make(buffer->data, buffer->size);
}
