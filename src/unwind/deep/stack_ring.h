/*
 * A BPF ring whose records are read in place and given back later, which libbpf's reader cannot do.
 * Of a deep stack only a few words are ever looked at, so it should not be copied a second time.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "unwind/deep/deep_stacks_abi.h"

struct stack_ring {
	int descriptor;
	size_t size;
	uint64_t *tail;       /* NULL until it is mapped */
	const uint64_t *head; /* on the page before the data */
	uint64_t scanned;
	ARRAY(uint64_t) unfinished; /* positions before that, where a CPU was still writing */
};

typedef void stack_ring_reader(const struct stack_record *record, uint64_t position, void *context);

/* `size` is a power of two. It is not mapped yet, so it adds nothing to the process's memory. */
int stack_ring_open(struct stack_ring *ring, size_t size, struct hc_error *error);
int stack_ring_map(struct stack_ring *ring, struct hc_error *error);
void stack_ring_close(struct stack_ring *ring);

/* Offers each new record once. It stays where it is until it is released. */
void stack_ring_scan(struct stack_ring *ring, stack_ring_reader *read, void *context);

/* Gives back the room of the records before `position` that have been offered. */
void stack_ring_release(struct stack_ring *ring, uint64_t position);
