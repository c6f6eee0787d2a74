program_sources += files(
  'backlog.c',
  'budget_review.c',
  'chunk_builder.c',
  'identity_quota.c',
  'rename_filter.c',
  'sample_quota.c',
  'sample_resolver.c',
  'sampler.c',
  'task_rows.c',
  'trigger_notice.c',
)
