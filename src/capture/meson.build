library_sources += files(
  'backward.c',
  'cursor.c',
  'decode.c',
  'event.c',
  'events.c',
  'map.c',
  'open.c',
  'options.c',
  'ring.c',
  'stream.c',
  'syntax.c',
)
