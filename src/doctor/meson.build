program_sources += files(
  'checks.c',
  'checks_extras.c',
  'checks_needs.c',
  'doctor.c',
)
