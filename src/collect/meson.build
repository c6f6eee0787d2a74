program_sources += files(
  'meter_collector.c',
)
