program_sources += files(
  'base_path.c',
  'condition.c',
  'config.c',
  'config_finish.c',
  'fleet_settings.c',
  'history_settings.c',
  'http_settings.c',
  'monitor_settings.c',
  'service.c',
  'sharing.c',
  'trigger_rule.c',
)
