program_sources += files(
  'attribution.c',
  'attribution_bpf.c',
  'attribution_log.c',
  'counters.c',
  'event_measure.c',
  'machine_counters.c',
)
