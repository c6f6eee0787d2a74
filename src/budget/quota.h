/* A rate that services share, with a limit for each and one for all of them together. */
#pragma once

#include "budget/shares.h"

struct quota {
	struct shares debts; /* what was used, and the passing time has not yet paid for */
	uint64_t burst;      /* the largest debt of one service */
	double rate;         /* what one service may use a second */
	double host_rate;    /* and all of them */
	uint64_t time;       /* up to which debts have been paid */
};

/* The host has room for `services` that each use all that they may. More share that, max-min. */
struct quota quota_make(double rate, uint64_t burst, double services);
void quota_free(struct quota *quota);

/* For how many such services a host of this size should have room in its store. */
double quota_services_of_host(void);

void quota_advance(struct quota *quota, uint64_t now);

static inline void quota_charge(struct quota *quota, uint64_t service, uint64_t amount)
{
	shares_add(&quota->debts, service, amount);
}

/*
 * Whether the service owes less than `part` of what it may. What matters least asks with a small
 * part, and so is the first to be refused.
 */
bool quota_allows(const struct quota *quota, uint64_t service, double part);
