#include "sources/hardware/import.h"

#include "base/companion.h"
#include "sources/hardware/decoders.h"
#include "sources/hardware/session_files.h"
#include "sources/perf/auxtrace_info.h"

static const char opencsd[] = "OpenCSD (libopencsd-dev)";

static int import_decode(struct session *session, session_decode_fn *decode)
{
    if (*session->file->damage)
        SKY_TRY(sky_writer_incomplete(session->machine.writer, session->file->damage));
    if (session->options->kernel)
        SKY_TRY(session_map_kernel(session, 0));
    return decode(session);
}

static int import_session(struct session *session, int type, const char *output)
{
    bool is_pt = type == SKY_AUXTRACE_INTEL_PT;
    if (!is_pt && type != SKY_AUXTRACE_CORESIGHT)
        return sky_fail(SKY_ERR_UNSUPPORTED,
                        "the hardware trace is of type %d, neither Intel PT nor CoreSight", type);
    session_decode_fn *decode =
        is_pt ? sky_module_symbol("pt_import", "sky_decode_pt", "libipt (libipt-dev)")
              : sky_module_symbol("coresight", "sky_decode_coresight", opencsd);
    if (!decode)
        return SKY_ERR_UNSUPPORTED;
    int result = machine_open(&session->machine, output, is_pt ? SKY_ARCH_X86_64 : SKY_ARCH_AARCH64,
                              is_pt ? "Intel PT" : "CoreSight");
    if (result >= 0)
        result = import_decode(session, decode);
    return machine_finish(&session->machine, result);
}

int sky_import_auxtrace(struct sky_perf_file *file, const struct sky_hardware_options *options,
                        const char *output)
{
    struct session session;
    int result = session_open(&session, file, options);
    if (result >= 0)
        result = import_session(&session, result, output);
    session_free(&session);
    return result;
}

static int import_snapshot(const struct snapshot *snapshot, const char *output)
{
    snapshot_decode_fn *decode = sky_module_symbol("coresight", "sky_decode_snapshot", opencsd);
    if (!decode)
        return SKY_ERR_UNSUPPORTED;
    struct machine machine;
    int result = machine_open(&machine, output, SKY_ARCH_AARCH64, "CoreSight");
    if (result >= 0)
        result = decode(snapshot, &machine);
    return machine_finish(&machine, result);
}

int sky_import_snapshot(const char *path, const char *output)
{
    struct snapshot snapshot;
    int result = snapshot_read(&snapshot, path);
    if (result >= 0)
        result = import_snapshot(&snapshot, output);
    snapshot_free(&snapshot);
    return result;
}
