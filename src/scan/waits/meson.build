program_sources += files(
  'folded_threads.c',
  'off_cpu.c',
  'selected_waits.c',
  'wait_edges.c',
  'wait_parts.c',
  'wait_periods.c',
)
