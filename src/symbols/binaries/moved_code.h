/*
 * Code that a program has copied from its file into other memory at the same address, as is done to
 * get huge pages. A library that was unloaded, or a packed program, leaves the same records, so the
 * memory is compared with the file, on a thread of its own.
 */
#pragma once

#include "symbols/name_account.h"

#define MOVED_MAX_PLACES 8

struct moved_code;

enum moved_verdict {
	MOVED_NOT,     /* or it can no longer be shown */
	MOVED_PENDING, /* ask again after an update */
	MOVED_PROVEN,
};

/* Borrows the account. */
struct moved_code *moved_code_new(struct name_account *account, struct hc_error *error);
void moved_code_free(struct moved_code *moved);
void moved_code_update(struct moved_code *moved, uint64_t now);

/* Compares a new mapping that has an origin, in case its process ends before a sample is seen. */
void moved_code_notice(struct moved_code *moved, const struct mapping *mapping,
		       const struct mapping_owner *owner);

/*
 * If `address` holds a file's code, `as_file` is a mapping by which to reach that file. Its offset
 * is the one that gives the right place for `address`, which may lie outside it.
 */
enum moved_verdict moved_code_find(struct moved_code *moved, const struct mapping *mapping,
				   const struct mapping_owner *owner, uint64_t address,
				   struct mapping *as_file);

/*
 * The parts of `memory` that the file's code would fill, if `origin` is a mapping of it. Returns
 * how many there are. Nothing in the file is trusted: these only suggest which bytes to compare.
 */
size_t moved_code_places(int file, const struct mapping *origin, const struct mapping *memory,
			 struct mapping places[MOVED_MAX_PLACES]);
