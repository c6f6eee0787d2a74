program_sources += files(
  'daemon.c',
  'doctor.c',
  'export.c',
  'history.c',
  'nothing.c',
  'options.c',
  'ps.c',
  'question.c',
  'record.c',
  'report.c',
  'snapshot.c',
  'status.c',
)
