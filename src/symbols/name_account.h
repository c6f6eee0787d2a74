/*
 * For which service names are being found, what that may cost, and what each service has lost.
 * Only the main thread may call these. A zeroed account has one service, and allows everything.
 */
#pragma once

#include "budget/cpu_budget.h"
#include "symbolizer/symbolizer.h"

/*
 * One large binary puts a service over its share of the budget for many seconds, and its other
 * costs can keep it there. So all but the last kind of work have small allowances of their own. All
 * kinds are charged to the budget.
 */
enum name_work {
	WORK_CAPTURE, /* holding a file that no sample needs yet, and reading a build id */
	WORK_LIGHT,   /* an outline, a small binary, or the lines of a map file */
	WORK_OVERDUE, /* a large binary that was put off, and that samples go on needing */
	WORK_HEAVY,
};

struct name_account {
	struct cpu_budget *budget; /* borrowed, or NULL */
	uint64_t (*service_of)(void *context, const struct mapping_owner *owner, uint64_t time);
	/* When the owner's program ended, as is known by now; UINT64_MAX if it runs. */
	uint64_t (*end_of)(void *context, const struct mapping_owner *owner);
	void *context;
	bool is_for_wait; /* what is asked now, rather than for a sample */

	struct shares allowances[WORK_HEAVY]; /* ns */
	uint64_t time;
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

void name_account_update(struct name_account *account, uint64_t now);
void name_account_free(struct name_account *account);

uint64_t name_account_service(const struct name_account *account, const struct mapping_owner *owner,
			      uint64_t time);
uint64_t name_account_end(const struct name_account *account, const struct mapping_owner *owner);

bool name_account_allows(const struct name_account *account, uint64_t service, enum name_work work);
void name_account_charge(struct name_account *account, uint64_t service, enum name_work work,
			 uint64_t cpu_ns);

/* Counts a file as postponed, unless `mark`, which is kept with the file, says that it has been. */
void name_account_postpone(struct name_account *account, uint64_t service, uint64_t *mark);

/* Tells of the losses since the last call, if `visit` is given. Returns how many were unreadable.
 */
uint64_t name_account_take_losses(struct name_account *account, name_loss_visitor *visit,
				  void *context);
