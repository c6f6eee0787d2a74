program_sources += files(
  'folded.c',
  'perfdata.c',
  'perfdata_samples.c',
  'perfetto.c',
  'pprof.c',
  'readings_copy.c',
  'snapshot.c',
  'speedscope.c',
  'trace_counters.c',
  'trace_threads.c',
  'waits_copy.c',
)
program_dependencies += dependency('zlib')
