/* The entry points of the modules that link libipt and OpenCSD. */
#pragma once

#include "sources/hardware/session.h"
#include "sources/hardware/snapshot.h"

typedef int session_decode_fn(struct session *session);
typedef int snapshot_decode_fn(const struct snapshot *snapshot, struct machine *machine);

SKY_EXPORT session_decode_fn sky_decode_pt, sky_decode_coresight;
SKY_EXPORT snapshot_decode_fn sky_decode_snapshot;
