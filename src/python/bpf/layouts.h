#pragma once

#include "../protocol.h"

/// Where CPython keeps what the walker reads: offsets in bytes, as `offsetof` gives them with each version's headers.
/// Apart from `frame_code` and `cframe_frame`, 0 is for a field that the version lacks.
struct layout {
    struct python_versions versions;
    /// By how much the header of every object is longer than in the usual build.
    __u8 longer_header;

    __u8 thread_id;
    __u8 thread_frame;
    __u8 thread_cframe;
    __u8 cframe_frame;
    __u8 cframe_previous;

    __u8 frame_bytes;
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_instruction;
    /// Not 0 in the outermost frame of a call of the evaluator.
    __u8 frame_is_entry;
    __u8 frame_owner;
    /// The thread's own copy of the bytecode.
    __u8 frame_copy;

    /// The `tp_basicsize` of each type, which tells the versions apart.
    __u16 frame_size;
    __u8 code_size;

    __u8 code_first_line;
    __u8 code_file;
    __u8 code_name;
    __u8 code_table;
    __u8 code_version;
    __u8 code_first_traceable;
    __u8 code_copies;

    __u8 ascii_text;
    __u8 wide_text;
    __u8 state_kind_shift;
};

// These come after the header, and so move by `longer_header`.
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, STRING_STATE = 32, BYTES_DATA = 32, TYPE_BASICSIZE = 32 };

#define FRAME_OBJECTS                                                                                                 \
    .thread_id = 176, .thread_frame = 24, .frame_bytes = 112, .frame_previous = 24, .frame_code = 32,                 \
    .code_size = 176, .code_first_line = 40, .code_file = 104, .code_name = 112, .code_table = 120, .ascii_text = 48, \
    .wide_text = 72, .state_kind_shift = 2
#define OWNED_FRAMES .frame_previous = 8, .frame_instruction = 56
#define WITH_GIL                                                                                      \
    .code_first_line = 68, .code_version = 92, .code_file = 112, .code_name = 128, .code_table = 136, \
    .ascii_text = 40, .wide_text = 56, .state_kind_shift = 2
#define WITHOUT_GIL                                                                                      \
    .longer_header = 16, .code_first_line = 84, .code_version = 108, .code_file = 128, .code_name = 144, \
    .code_table = 152, .ascii_text = 56, .wide_text = 72

static const struct layout layouts[] = {
    {{8, 9}, FRAME_OBJECTS, .frame_instruction = 104, .frame_size = 368},
    {{10, 10}, FRAME_OBJECTS, .frame_instruction = 96, .frame_size = 360, .thread_cframe = 48, .cframe_previous = 8},
    {{11, 11},
     .thread_id = 152,
     .thread_cframe = 56,
     .cframe_frame = 8,
     .cframe_previous = 16,
     .frame_bytes = 72,
     .frame_previous = 48,
     .frame_code = 32,
     .frame_instruction = 56,
     .frame_is_entry = 68,
     .code_size = 184,
     .code_first_line = 72,
     .code_file = 112,
     .code_name = 128,
     .code_table = 136,
     .ascii_text = 48,
     .wide_text = 72,
     .state_kind_shift = 2},
    {{12, 12},
     OWNED_FRAMES,
     WITH_GIL,
     .thread_id = 136,
     .thread_cframe = 56,
     .frame_bytes = 72,
     .frame_owner = 70,
     .code_size = 192},
    {{13, 13},
     OWNED_FRAMES,
     WITH_GIL,
     .thread_id = 152,
     .thread_frame = 72,
     .frame_bytes = 72,
     .frame_owner = 70,
     .code_size = 200,
     .code_first_traceable = 184},
    {{14, 14},
     OWNED_FRAMES,
     WITH_GIL,
     .thread_id = 152,
     .thread_frame = 72,
     .frame_bytes = 80,
     .frame_owner = 74,
     .code_size = 208,
     .code_first_traceable = 192},
    {{13, 13, 1},
     OWNED_FRAMES,
     WITHOUT_GIL,
     .thread_id = 152,
     .thread_frame = 72,
     .frame_bytes = 72,
     .frame_owner = 70,
     .code_size = 216,
     .code_first_traceable = 200,
     .state_kind_shift = 2},
    {{14, 14, 1},
     OWNED_FRAMES,
     WITHOUT_GIL,
     .thread_id = 152,
     .thread_frame = 72,
     .frame_bytes = 80,
     .frame_owner = 78,
     .frame_copy = 72,
     .code_size = 232,
     .code_first_traceable = 208,
     .code_copies = 224,
     .state_kind_shift = 8},
};

enum { LAYOUTS = sizeof layouts / sizeof layouts[0] };
