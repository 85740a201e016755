#include "export/calls/perfetto.h"

#include "analysis/calls/timeline.h"
#include "export/calls/protobuf.h"

/* Field numbers and values of Perfetto's protos/perfetto/trace. */
enum {
    TRACE_PACKET = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    SEQUENCE_STATE_CLEARED = 1,
    SEQUENCE_NEEDS_STATE = 2,
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    INTERNED_EVENT_NAMES = 2,
    INTERNED_ID = 1,
    INTERNED_NAME = 2,
    EVENT_ANNOTATIONS = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK_UUID = 11,
    EVENT_CATEGORIES = 22,
    EVENT_NAME = 23,
    TYPE_SLICE_BEGIN = 1,
    TYPE_SLICE_END = 2,
    TYPE_INSTANT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_NAME = 10
};

enum track_kind {
    NOTES_TRACK = 1,
    PROCESS_TRACK,
    THREAD_TRACK
};

struct writer {
    struct sky_out *out;
    const struct sky_trace *trace;
    struct sky_timeline timeline;
    struct sky_stack_walk walk;
    struct sky_out packet, message, inner;
    struct sky_map name_ids, described_processes;
    SKY_VEC(const struct sky_slice *) open;
    uint64_t packets;
};

static void send_packet(struct writer *writer)
{
    sky_proto_number(&writer->packet, PACKET_SEQUENCE_ID, 1);
    sky_proto_number(&writer->packet, PACKET_SEQUENCE_FLAGS,
                     writer->packets++ ? SEQUENCE_NEEDS_STATE : SEQUENCE_STATE_CLEARED);
    sky_proto_message(writer->out, TRACE_PACKET, &writer->packet);
}

static void send_track(struct writer *writer, enum track_kind kind, uint32_t index)
{
    sky_proto_number(&writer->message, TRACK_UUID, sky_pair(index, kind));
    sky_proto_message(&writer->packet, PACKET_TRACK_DESCRIPTOR, &writer->message);
    send_packet(writer);
}

static void send_event(struct writer *writer, unsigned type, uint64_t track, uint64_t time)
{
    sky_proto_number(&writer->message, EVENT_TYPE, type);
    sky_proto_number(&writer->message, EVENT_TRACK_UUID, track);
    sky_proto_number(&writer->packet, PACKET_TIMESTAMP, time);
    sky_proto_message(&writer->packet, PACKET_TRACK_EVENT, &writer->message);
    send_packet(writer);
}

static int describe_thread(struct writer *writer, uint32_t index)
{
    const struct sky_thread *thread = sky_trace_thread(writer->trace, index);
    const struct sky_process *process = sky_trace_process(writer->trace, thread->process);
    if (process && !sky_map_find(&writer->described_processes, thread->process)) {
        SKY_TRY(sky_map_put(&writer->described_processes, thread->process, true));
        sky_proto_number(&writer->inner, PROCESS_PID, process->pid);
        sky_proto_string(&writer->inner, PROCESS_NAME,
                         process->command_size ? process->command : "");
        sky_proto_message(&writer->message, TRACK_PROCESS, &writer->inner);
        send_track(writer, PROCESS_TRACK, thread->process);
    }
    sky_proto_number(&writer->inner, THREAD_PID, process ? process->pid : 0);
    sky_proto_number(&writer->inner, THREAD_TID, thread->tid);
    if (thread->name[0])
        sky_proto_string(&writer->inner, THREAD_NAME, thread->name);
    sky_proto_message(&writer->message, TRACK_THREAD, &writer->inner);
    send_track(writer, THREAD_TRACK, index);
    return 0;
}

static void annotate(struct writer *writer, const char *name, uint64_t value)
{
    sky_proto_string(&writer->inner, ANNOTATION_NAME, name);
    sky_proto_number(&writer->inner, ANNOTATION_INT, value);
    sky_proto_message(&writer->message, EVENT_ANNOTATIONS, &writer->inner);
}

/* A name travels once, in the packet that first uses it. */
static int set_name(struct writer *writer, const struct sky_slice *slice)
{
    bool is_call = slice->kind == SKY_SLICE_CALL;
    uint64_t *id = sky_map_at(&writer->name_ids, sky_pair(is_call, slice->name));
    if (!id)
        return sky_fail_nomem();
    if (!*id) {
        *id = writer->name_ids.count;
        sky_proto_number(&writer->inner, INTERNED_ID, *id);
        sky_proto_string(&writer->inner, INTERNED_NAME,
                         is_call ? sky_routine_function(&writer->walk.routines, slice->name)->name
                                 : sky_intern_text(&writer->timeline.names, slice->name));
        sky_proto_message(&writer->message, INTERNED_EVENT_NAMES, &writer->inner);
        sky_proto_message(&writer->packet, PACKET_INTERNED_DATA, &writer->message);
    }
    sky_proto_number(&writer->message, EVENT_NAME_ID, *id);
    return 0;
}

static int begin_slice(struct writer *writer, const struct sky_slice *slice, uint64_t track)
{
    SKY_TRY(set_name(writer, slice));
    if (slice->kind != SKY_SLICE_CALL)
        sky_proto_string(&writer->message, EVENT_CATEGORIES, sky_slice_kind_name(slice->kind));
    annotate(writer, "position", slice->begin);
    if (slice->kind == SKY_SLICE_CALL)
        annotate(writer, writer->walk.unit, slice->end - slice->begin);
    if (slice->has_result)
        annotate(writer, "result", slice->result);
    bool instant = slice->kind == SKY_SLICE_SIGNAL || slice->kind == SKY_SLICE_MARK;
    send_event(writer, instant ? TYPE_INSTANT : TYPE_SLICE_BEGIN, track, slice->begin_time);
    return instant ? 0 : SKY_VEC_PUSH(&writer->open, slice);
}

static void end_slices(struct writer *writer, uint64_t before, uint64_t track)
{
    for (; writer->open.count && SKY_VEC_LAST(&writer->open)->closed < before; writer->open.count--)
        send_event(writer, TYPE_SLICE_END, track, SKY_VEC_LAST(&writer->open)->end_time);
}

static int write_lane(struct writer *writer, uint32_t thread)
{
    uint64_t track = sky_pair(thread, THREAD_TRACK);
    SKY_TRY(describe_thread(writer, thread));
    SKY_VEC_EACH(slice, &writer->timeline.lanes.items[thread].slices) {
        end_slices(writer, slice->opened, track);
        SKY_TRY(begin_slice(writer, slice, track));
    }
    end_slices(writer, UINT64_MAX, track);
    return sky_out_status(writer->out);
}

static void write_note(struct writer *writer, const char *text)
{
    sky_proto_string(&writer->message, EVENT_NAME, text);
    send_event(writer, TYPE_INSTANT, sky_pair(0, NOTES_TRACK), 0);
}

static int write_trace(struct writer *writer, const struct sky_query *query, uint64_t max_calls,
                       struct sky_out *note)
{
    SKY_TRY(sky_timeline_init(&writer->timeline, query, max_calls));
    struct sky_stack_observer observer = sky_timeline_observer(&writer->timeline);
    SKY_TRY(sky_stack_walk(&writer->walk, query, &observer));
    sky_timeline_finish(&writer->timeline);

    sky_proto_string(&writer->message, TRACK_NAME, "skytrace notes");
    send_track(writer, NOTES_TRACK, 0);
    write_note(writer, !writer->timeline.has_time ? "no times in the trace: 1 ns is 1 instruction"
                       : writer->timeline.exact_time ? "each call and return has a time stamp"
                                                     : "times are estimated between time stamps");
    if (sky_timeline_describe_loss(&writer->timeline, note))
        write_note(writer, sky_out_string(note));
    for (uint32_t thread = 0; thread < writer->timeline.lanes.count; thread++)
        if (writer->timeline.lanes.items[thread].slices.count)
            SKY_TRY(write_lane(writer, thread));
    return 0;
}

int sky_export_perfetto(struct sky_out *out, const struct sky_query *query, uint64_t max_calls,
                        struct sky_out *note)
{
    struct writer writer = {out, query->trace, .packets = 0};
    int result = write_trace(&writer, query, max_calls, note);
    sky_timeline_free(&writer.timeline);
    sky_routines_free(&writer.walk.routines);
    sky_out_discard(&writer.packet);
    sky_out_discard(&writer.message);
    sky_out_discard(&writer.inner);
    sky_map_free(&writer.name_ids);
    sky_map_free(&writer.described_processes);
    SKY_VEC_FREE(&writer.open);
    return result;
}
