program_sources += files(
  'base_lock.c',
  'base_repair.c',
  'client.c',
  'client_request.c',
  'daemon.c',
  'daemon_marker.c',
  'daemon_status.c',
  'file_watch.c',
  'readiness.c',
  'server.c',
  'session_list.c',
  'supervisor.c',
)
