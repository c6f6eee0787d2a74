program_sources += files(
  'checks_extras.c',
  'checks_needs.c',
  'doctor.c',
)
