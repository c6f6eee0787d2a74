program_sources += files(
  'wait_account.c',
  'wait_collector.c',
  'wait_entries.c',
  'wait_fold.c',
  'wait_probes.c',
  'wait_resolver.c',
  'wait_spans.c',
  'wait_stacks.c',
)
