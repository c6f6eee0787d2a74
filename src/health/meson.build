program_sources += files(
  'health.c',
  'health_json.c',
  'health_metrics.c',
  'health_text.c',
)
