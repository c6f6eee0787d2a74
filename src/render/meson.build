program_sources += files(
  'answer.c',
  'folded.c',
  'json.c',
  'perfdata.c',
  'perfdata_samples.c',
  'perfetto.c',
  'pprof.c',
  'ps.c',
  'quality.c',
  'report.c',
  'report_json.c',
  'speedscope.c',
  'table.c',
  'trace_counters.c',
  'trace_threads.c',
)
program_dependencies += dependency('json-c')
program_dependencies += dependency('zlib')
