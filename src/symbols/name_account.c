#include "symbols/name_account.h"

void name_account_free(struct name_account *account)
{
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
