#pragma once

#include <linux/types.h>

/// What the walker, which is C and runs in the kernel, sends to the recorder.

enum python_limit {
    PYTHON_MOST_FRAMES = 1024,
    PYTHON_NAME_BYTES = 1024,
    PYTHON_FILE_BYTES = 4096,
    PYTHON_TABLE_BYTES = 32768,
};

/// The first word of each message.
enum python_message { PYTHON_WALK = 1, PYTHON_CODE };

enum python_ending {
    PYTHON_WHOLE,
    PYTHON_TOO_DEEP,
    /// The interpreter was changing its frames, or their memory could not be read.
    PYTHON_TORN,
};

/// The minor versions of CPython 3 that lay out their structures in one way.
struct python_versions {
    __u8 first;
    __u8 last;
    __u8 free_threaded;
};

struct python_frame {
    /// Of its code object, in one process and for half a minute.
    __u64 key;
    /// In the outermost of the frames that one call of the evaluator runs: an address in that call's stack frame.
    __u64 anchor;
    /// In bytes; negative before the first.
    __s32 instruction;
    __u32 unused;
};

/// Comes just before its sample. The frames follow, innermost first.
struct python_walk {
    __u32 message;
    __u16 frames;
    __u8 ending;
    /// If not, each frame has a call of the evaluator to itself.
    __u8 has_anchors;
    struct python_versions versions;
    __u8 unused[5];
};

struct python_text {
    __u16 bytes;
    /// Of each character.
    __u16 width;
};

/// Comes before the first walk that has its key. The name, the file's name and the line table follow.
struct python_code {
    __u32 message;
    __s32 first_line;
    __u64 key;
    __u64 time;
    struct python_text name;
    struct python_text file;
    /// Only the start of a longer table, and none of one that could not be read.
    __u32 table_bytes;
    struct python_versions versions;
    __u8 table_is_whole;
};

/// Keys change when the nanoseconds since boot pass a multiple of 2 to this power, so that old ones can be forgotten.
enum { PYTHON_KEY_LIFE_BITS = 35 };
