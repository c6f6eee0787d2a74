program_sources += files(
  'answer.c',
  'folded.c',
  'json.c',
  'ps.c',
  'report.c',
  'report_json.c',
  'table.c',
)
program_dependencies += dependency('json-c')
