program_sources += files(
  'base_path.c',
  'condition.c',
  'config.c',
  'config_load.c',
  'config_parser.c',
  'fleet_settings.c',
  'history_settings.c',
  'http_settings.c',
  'monitor_settings.c',
  'sharing.c',
  'trigger_rule.c',
)
