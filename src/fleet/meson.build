program_sources += files(
  'address.c',
  'batch.c',
  'batch_build.c',
  'batch_builder.c',
  'batch_readings.c',
  'batch_samples.c',
  'clickhouse.c',
  'cursor.c',
  'filter.c',
  'replicas.c',
  'schema.c',
  'shipper.c',
  'source.c',
  'source_readings.c',
  'source_samples.c',
)
program_dependencies += dependency('libcurl').partial_dependency(compile_args: true) # loaded on demand
