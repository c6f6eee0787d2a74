program_sources += files(
  'flame.c',
  'flame_fold.c',
  'flame_merge.c',
  'flame_samples.c',
  'flame_scan.c',
  'flame_shape.c',
)
