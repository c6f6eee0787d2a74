/*
 * For which service names are being found, what that may cost, and what each service has lost.
 * Only the main thread may call these. A zeroed account has one service, and allows everything.
 */
#pragma once

#include "budget/cpu_budget.h"
#include "chunk/loss.h"
#include "symbols/location.h"

struct name_account {
	struct cpu_budget *budget; /* borrowed, or NULL */
	uint64_t (*service_of)(void *context, const struct mapping_owner *owner, uint64_t time);
	/* When the owner's program ended, as is known by now; UINT64_MAX if it runs. */
	uint64_t (*end_of)(void *context, const struct mapping_owner *owner);
	void *context;
	bool parses_at_once; /* as in struct symbolizer_options */
	bool is_for_wait;    /* what is asked now, rather than for a sample */

	uint64_t period;          /* how many times the losses have been taken */
	struct shares unreadable; /* binaries and map files */
	struct shares postponed;  /* the same, each once a period, because of a service's share */
};

/* Whether the service would be over its share, were the bound this. */
static inline bool shares_exceed(const struct shares *shares, uint64_t service, uint64_t bound)
{
	struct shares view = *shares;

	view.bound = bound;
	return !shares_allow(&view, service, 0);
}

void name_account_free(struct name_account *account);

uint64_t name_account_service(const struct name_account *account, const struct mapping_owner *owner,
			      uint64_t time);
uint64_t name_account_end(const struct name_account *account, const struct mapping_owner *owner);

static inline bool name_account_allows(const struct name_account *account, uint64_t service,
				       enum cpu_priority priority)
{
	return cpu_budget_room(account->budget, service, priority) > 0;
}

/* Counts a file as postponed, unless `mark`, which is kept with the file, says that it has been. */
void name_account_postpone(struct name_account *account, uint64_t service, uint64_t *mark);

typedef void name_loss_visitor(enum loss_kind kind, uint64_t service, uint64_t count,
			       void *context);

/* Tells `visit`, if given, of the losses since the last call. Returns how many were unreadable. */
uint64_t name_account_take_losses(struct name_account *account, name_loss_visitor *visit,
				  void *context);
