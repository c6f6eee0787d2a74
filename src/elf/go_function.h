/* What Go's table says of one function: its name, its stack, its lines and what was inlined. */
#pragma once

#include "elf/go_module.h"

enum go_function_flag {
	GO_TOP_OF_STACK = 1,
	GO_SWITCHES_STACK = 2,
};

struct go_function {
	const char *name;
	uint64_t start;
	uint32_t size;
	uint8_t flags;
	uint32_t unit;
	uint32_t inline_tree; /* from the module's `function_data` */
	/* Sequences; 0 for none. */
	uint32_t depths; /* how far the stack pointer has moved */
	uint32_t files;
	uint32_t lines;
	uint32_t inlined; /* which node of the tree, or -1 */
};

/* False if its record is damaged. */
bool go_function_at(const struct go_module *module, uint64_t index, struct go_function *function);

/* A value that changes with the program counter. */
struct go_sequence {
	struct reader rest;
	uint8_t instruction_size;
	int32_t value;
	uint64_t end; /* how far into the function it holds */
};

struct go_sequence go_sequence_begin(const struct go_module *module, uint32_t offset);
bool go_sequence_next(struct go_sequence *sequence);

/* The strings are borrowed from the file, and "" if unknown. */
struct go_frame {
	const char *function;
	const char *file;
	uint32_t line;
};

/* The frames at `address`, innermost first, and how many: 0 unless all fit, and can be told. */
size_t go_frames_at(const struct elf_file *file, const struct go_module *module, uint64_t address,
		    struct go_frame *frames, size_t room);
