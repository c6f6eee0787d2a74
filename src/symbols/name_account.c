#include "symbols/name_account.h"

/* Of the budget, for each allowance; and for how long that may be saved up. */
#define ALLOWANCE_PART 0.1
#define ALLOWANCE_PERIOD (30 * SECOND)

void name_account_update(struct name_account *account, uint64_t now)
{
	double cpus = account->budget ? account->budget->cpus * ALLOWANCE_PART : 0;

	for (size_t i = 0; i < LENGTH(account->allowances); i++) {
		account->allowances[i].bound = (uint64_t)(cpus * ALLOWANCE_PERIOD);
		shares_drain(&account->allowances[i],
			     (uint64_t)(cpus * (double)(now - account->time)));
	}
	account->time = now;
}

void name_account_free(struct name_account *account)
{
	for (size_t i = 0; i < LENGTH(account->allowances); i++)
		shares_free(&account->allowances[i]);
	name_account_take_losses(account, NULL, NULL);
}

uint64_t name_account_service(const struct name_account *account, const struct mapping_owner *owner,
			      uint64_t time)
{
	return account->service_of ? account->service_of(account->context, owner, time) : 0;
}

uint64_t name_account_end(const struct name_account *account, const struct mapping_owner *owner)
{
	return account->end_of ? account->end_of(account->context, owner) : UINT64_MAX;
}

/* A file that no sample needs is not worth more than its allowance, however much there is. */
static bool is_within_budget(const struct name_account *account, uint64_t service,
			     enum name_work work)
{
	return !account->budget ||
	       (work != WORK_CAPTURE && cpu_budget_allows(account->budget, service));
}

bool name_account_allows(const struct name_account *account, uint64_t service, enum name_work work)
{
	return is_within_budget(account, service, work) ||
	       (work != WORK_HEAVY && shares_allow(&account->allowances[work], service, 0));
}

void name_account_charge(struct name_account *account, uint64_t service, enum name_work work,
			 uint64_t cpu_ns)
{
	if (work != WORK_HEAVY && !is_within_budget(account, service, work))
		shares_add(&account->allowances[work], service, cpu_ns);
	cpu_budget_charge(account->budget, service, cpu_ns);
}

void name_account_postpone(struct name_account *account, uint64_t service, uint64_t *mark)
{
	if (*mark != account->period + 1)
		shares_add(&account->postponed, service, 1);
	*mark = account->period + 1;
}

static void take(struct shares *counts, enum loss_kind kind, name_loss_visitor *visit,
		 void *context)
{
	if (visit) {
		array_for_each(share, &counts->services)
			visit(kind, share->service, share->used, context);
		if (counts->others)
			visit(kind, 0, counts->others, context);
	}
	shares_free(counts);
}

uint64_t name_account_take_losses(struct name_account *account, name_loss_visitor *visit,
				  void *context)
{
	uint64_t unreadable = account->unreadable.total;

	take(&account->unreadable, LOSS_UNREADABLE_BINARIES, visit, context);
	take(&account->postponed, LOSS_POSTPONED_BINARIES, visit, context);
	account->period++;
	return unreadable;
}
