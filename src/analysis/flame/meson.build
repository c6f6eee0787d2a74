program_sources += files(
  'flame.c',
  'flame_fold.c',
  'flame_samples.c',
  'flame_shape.c',
)
