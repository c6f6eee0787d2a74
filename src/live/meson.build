program_sources += files(
  'live.c',
  'live_events.c',
)
