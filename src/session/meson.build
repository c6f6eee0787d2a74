program_sources += files(
  'session.c',
  'session_call.c',
  'temporary_history.c',
)
