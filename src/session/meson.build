program_sources += files(
  'session.c',
  'session_call.c',
  'supervision.c',
  'temporary_history.c',
)
