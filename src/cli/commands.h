/* The commands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

enum {
	EXIT_USAGE = 2
};

int command_daemon(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_events(int argc, char **argv);
int command_export(int argc, char **argv);
int command_flame(int argc, char **argv);
int command_fleet(int argc, char **argv);
int command_history(int argc, char **argv);
int command_http(int argc, char **argv);
int command_latency(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_ship(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_stat(int argc, char **argv);
int command_status(int argc, char **argv);
int command_top(int argc, char **argv);
int command_why(int argc, char **argv);
