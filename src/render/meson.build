program_sources += files(
  'answer.c',
  'diff.c',
  'exposition.c',
  'flame_page.c',
  'flame_svg.c',
  'folded.c',
  'json.c',
  'metrics.c',
  'perfdata.c',
  'perfdata_samples.c',
  'perfetto.c',
  'pprof.c',
  'ps.c',
  'quality.c',
  'report.c',
  'report_json.c',
  'speedscope.c',
  'stat.c',
  'stat_json.c',
  'table.c',
  'trace_counters.c',
  'trace_threads.c',
)
program_dependencies += dependency('json-c')
program_dependencies += dependency('zlib')

program_sources += custom_target(output: 'page.h', capture: true,
  input: ['page/page.html', 'page/page.css', 'page/format.js', 'page/model.js', 'page/boxes.js',
          'page/paint.js', 'page/timeline.js', 'page/graph.js', 'page/functions.js',
          'page/header.js', 'page/main.js'],
  command: [find_program('page/embed'), '@INPUT@'])
