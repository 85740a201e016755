/* What `record` and `count` share. */
#pragma once

#include "cli/cli.h"
#include "record/record.h"

/* For CLI_GROUP: --start-at, --stop-at, --regions and --cpu. */
extern const struct cli_option cli_recording_options[];

void cli_add_hooks(struct sky_record_options *settings, const cli_list *functions,
                   enum hook_action action);
/* Applies the shared options to `settings`. */
void cli_prepare_recording(struct sky_record_options *settings);
/* Takes what sky_record() returned. Exits as a shell would if the command could not be run. */
void cli_check_recording(const struct sky_record_options *settings,
                         const struct sky_record_result *result, int error);
