program_sources += files(
  'flame_page.c',
  'flame_svg.c',
)
program_sources += custom_target(output: 'page.h', capture: true,
  input: ['page/page.html', 'page/page.css', 'page/format.js', 'page/model.js', 'page/boxes.js',
          'page/pattern.js', 'page/search.js',
          'page/paint.js', 'page/timeline.js', 'page/graph.js', 'page/functions.js',
          'page/header.js', 'page/main.js'],
  command: [find_program('page/embed'), '@INPUT@'])
