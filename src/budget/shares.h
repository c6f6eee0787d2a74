/*
 * What each service has used of a bound that they share, and who is over its share. Shares are
 * max-min fair: a service alone may use the whole bound, and what one leaves goes to the others.
 *
 * For things that are held, like a cache's entries: add and remove them, and when the bound is
 * reached, evict from shares_heaviest(). For a rate, like bytes a second: add what is spent, drain
 * what the passing time allows, and ask shares_allow() first. The bound is then the largest burst.
 */
#pragma once

#include <stdint.h>

#include "base/array.h"

enum {
	/* Those that come while this many have a use are counted together, as service 0. */
	SHARES_LIMIT = 4096
};

struct share {
	uint64_t service;
	uint64_t used;
};

/* Set `bound` in a zeroed one. One thread at a time may use it. */
struct shares {
	uint64_t bound;
	uint64_t total;
	uint64_t others;              /* the use of service 0 */
	ARRAY(struct share) services; /* in order of id; none has a use of 0 */
};

void shares_add(struct shares *shares, uint64_t service, uint64_t amount);
void shares_remove(struct shares *shares, uint64_t service, uint64_t amount);

/* Takes `amount` off the total, in equal parts from each service as far as its use goes. */
void shares_drain(struct shares *shares, uint64_t amount);

uint64_t shares_used(const struct shares *shares, uint64_t service);

/*
 * Whether the service would be within its share with `amount` more. That can be so while the bound
 * is full, because another is over its own: then evict from that one, or go over the bound.
 */
bool shares_allow(const struct shares *shares, uint64_t service, uint64_t amount);

/* The service that uses most, and so is the first to lose. Its `used` is 0 if there is none. */
struct share shares_heaviest(const struct shares *shares);

/* Declares `name`, a copy of each in turn: the services, then service 0 if it has a use. */
#define shares_for_each(name, shares)                                          \
	for (struct share name = { 0 }, *more_ = &(name); more_; more_ = NULL) \
		for (size_t at_ = 0; ((name) = shares_at(shares, at_)).used; at_++)

static inline struct share shares_at(const struct shares *shares, size_t index)
{
	if (index < shares->services.count)
		return shares->services.items[index];
	return (struct share){ 0, index == shares->services.count ? shares->others : 0 };
}

/* Both forget all use, and keep the bound. */
void shares_clear(struct shares *shares);
void shares_free(struct shares *shares);
