program_sources += files(
  'meter_slot.c',
  'monitoring.c',
  'readings_thread.c',
)
