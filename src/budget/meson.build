program_sources += files(
  'cpu_budget.c',
  'cpu_meter.c',
  'quota.c',
  'shares.c',
)
