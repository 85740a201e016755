/* For the commands that run a program. */
#pragma once

/*
 * If a thread in the finished trace at `path` died of a fault or of abort(), prints its signal,
 * call chain, and last calls and branches on standard error. A failure is only a warning.
 */
void cli_report_crash(const char *path);
