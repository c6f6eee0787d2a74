program_sources += files(
  'access.c',
  'clients.c',
  'command.c',
  'message.c',
  'query_budget.c',
  'question.c',
  'refusals.c',
  'routes.c',
  'secrets.c',
  'server.c',
  'tcp_peer.c',
)
program_dependencies += dependency('libmicrohttpd').partial_dependency(compile_args: true) # loaded on demand
