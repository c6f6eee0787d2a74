program_sources += files(
  'export.c',
  'nothing.c',
  'options.c',
  'ps.c',
  'question.c',
  'report.c',
)
