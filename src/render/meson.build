program_sources += files(
  'answer.c',
  'folded.c',
  'json.c',
  'perfdata.c',
  'perfdata_samples.c',
  'ps.c',
  'quality.c',
  'report.c',
  'report_json.c',
  'table.c',
)
program_dependencies += dependency('json-c')
