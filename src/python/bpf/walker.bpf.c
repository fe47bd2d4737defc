/// Runs in the kernel at each sample. If the thread is in Python, it sends that thread's frames just ahead of the
/// sample.
///
/// The functions that aren't static are verified once each, however often they are called. They can take no pointers
/// but the context, so they share their state through this CPU's scratch.

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>
// These need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "layouts.h"

// The kernel lets only a program under a GPL-compatible licence read a process's memory.
const char licence[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
    unsigned long fsbase;
};
struct task_struct {
    struct task_struct* group_leader;
    __u64 start_time;
    __u64 self_exec_id;
    struct thread_struct thread;
    void* robust_list;
};
#pragma clang attribute pop

/// glibc keeps the values of the first pthread keys in the thread's control block, each after a sequence number.
#ifdef KPROF_aarch64
enum { KEYS_OFFSET = 0x110, ROBUST_LIST_OFFSET = 0xe0, REGISTERS = 29 };
#define STACK_POINTER sp
#else
enum { KEYS_OFFSET = 0x310, REGISTERS = 15 };
#define STACK_POINTER rsp
#endif
enum { KEYS = 32, THREAD_STATE_BYTES = 184, RECENT_KEYS = 2048, TAIL_WORDS = 8 };
enum { EVALUATOR_STACK_BYTES = 2048 };
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_EVALUATOR = 3 };
enum outcome { GO_ON, ENDED, TORN };

/// The start of one of the interpreter's structures.
union copy {
    __u64 words[32];
    __s32 ints[64];
    __u8 bytes[256];
};

struct scratch {
    struct layout layout;
    /// The one that fitted last, and most likely will again.
    __u32 layout_index;
    __u64 keys[2 * KEYS];
    union copy thread, frame, other_frame, code;

    __u64 process;
    __u64 code_type;
    __u64 next_frame;
    __u64 next_cframe;
    bool at_anchor;
    /// A frame often has the code object of the one before, or at least its file.
    __u64 last_code, last_key, last_file, last_file_print;
    __u64 tail[TAIL_WORDS];
    __u64 registers[REGISTERS];
    /// Saves most look-ups in `sent`.
    __u64 recently_sent[RECENT_KEYS];

    struct python_walk walk;
    struct python_frame frames[PYTHON_MOST_FRAMES];
    struct python_code names;
    __u8 texts[2 * (PYTHON_NAME_BYTES + PYTHON_FILE_BYTES) + PYTHON_TABLE_BYTES];
};

/// One for each CPU; a per-CPU map's values couldn't be this large. The loader sets the number.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 65536);
    __type(key, __u64);
    __type(value, __u8);
} sent SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} outputs SEC(".maps");

/// Of messages that found the ring full, which the kernel counts among its lost samples.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} overflows SEC(".maps");

static __always_inline struct scratch* own_scratch(void) {
    const __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&scratches, &cpu);
}

static __always_inline bool fetch(void* into, __u32 bytes, __u64 address) {
    return bpf_probe_read_user(into, bytes, (const void*)address) == 0;
}

/// 0 if it can't be read.
static __always_inline __u64 fetch_word(__u64 address) {
    __u64 value = 0;
    fetch(&value, sizeof value, address);
    return value;
}

static __always_inline __u64 word(const union copy* copy, __u8 offset) { return copy->words[offset / 8]; }
static __always_inline __s32 integer(const union copy* copy, __u8 offset) { return copy->ints[offset / 4]; }

static __always_inline __u64 mix(__u64 hash, __u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/// The compiler would otherwise test one register and use another, whose bound the verifier doesn't know.
static __always_inline __u64 at_most(__u64 value, __u64 bound) {
    asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "i"(bound));
    return value;
}

static __always_inline bool send(struct bpf_perf_event_data* context, void* message, __u64 bytes) {
    const long no_space = -28;
    const long error = bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, message, bytes);
    const __u32 only = 0;
    __u64* count = error == no_space ? bpf_map_lookup_elem(&overflows, &only) : 0;
    if (count) __sync_fetch_and_add(count, 1);
    return error == 0;
}

struct string {
    __u64 address;
    __u64 bytes;
    __u64 width;
    /// -1 until Python has needed it.
    __s64 hash;
};

static __always_inline bool find_string(const struct layout* layout, __u64 object, struct string* found) {
    struct {
        __u64 length;
        __s64 hash;
        __u32 state;
    } head;
    if (!fetch(&head, STRING_STATE + sizeof head.state - OBJECT_LENGTH, object + layout->longer_header + OBJECT_LENGTH))
        return false;
    const __u32 state = head.state >> layout->state_kind_shift;
    const bool is_compact = state & 8;
    const bool is_ascii = state & 16;
    found->width = state & 7;
    found->bytes = head.length * found->width;
    found->hash = head.hash;
    found->address = !is_compact ? fetch_word(object + layout->wide_text)
                                 : object + (is_ascii ? layout->ascii_text : layout->wide_text);
    return found->width == 1 || found->width == 2 || found->width == 4;
}

/// A digest of a string's content; 0 if it can't be read.
__noinline __u64 print_of_string(__u64 object) {
    struct scratch* scratch = own_scratch();
    struct string string;
    if (!scratch || !find_string(&scratch->layout, object, &string)) return 0;
    if (string.hash != -1) return mix(string.hash, 1);
    const __u64 bytes = at_most(string.bytes, sizeof scratch->tail);
    __builtin_memset(scratch->tail, 0, sizeof scratch->tail);
    if (!fetch(scratch->tail, bytes, string.address + string.bytes - bytes)) return 0;
    __u64 print = string.bytes + 1;
    for (int i = 0; i < TAIL_WORDS; ++i) print = mix(print, scratch->tail[i]);
    return print;
}

/// Of the code object that has been copied. Its address won't do, since that is soon used again, as are its strings'.
static __always_inline __u64 key_of_code(struct scratch* scratch, __u64 address) {
    const struct layout* layout = &scratch->layout;
    const __u64 file = word(&scratch->code, layout->code_file);
    const __u64 name = word(&scratch->code, layout->code_name);
    const __u64 table = word(&scratch->code, layout->code_table);
    __u64 key = mix(mix(mix(mix(scratch->process, address), file), name), table);
    key = mix(key, integer(&scratch->code, layout->code_first_line));
    if (layout->code_version && integer(&scratch->code, layout->code_version) != 0)
        return mix(key, integer(&scratch->code, layout->code_version));

    if (file != scratch->last_file) scratch->last_file_print = print_of_string(file);
    scratch->last_file = file;
    // Its length, its hash and its first bytes, all of which lie within the smallest allocation.
    __u64 start[4] = {};
    fetch(start, sizeof start, table + layout->longer_header + OBJECT_LENGTH);
    return mix(mix(mix(mix(mix(key, scratch->last_file_print), print_of_string(name)), start[0]), start[2]), start[3]);
}

static __always_inline bool copy_string(struct scratch* scratch, __u8 field, __u64 place, __u64 most,
                                        struct python_text* text) {
    struct string string;
    if (!find_string(&scratch->layout, word(&scratch->code, field), &string) || string.bytes > most) return false;
    *text = (struct python_text){string.bytes, string.width};
    return fetch(scratch->texts + place, at_most(string.bytes, most), string.address);
}

/// Sends the names of the code object that has been copied. Returns whether nothing is left to send.
__noinline int send_names(struct bpf_perf_event_data* context, __u64 key) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return false;
    const struct layout* layout = &scratch->layout;
    struct python_code* names = &scratch->names;
    if (!copy_string(scratch, layout->code_name, 0, PYTHON_NAME_BYTES, &names->name)) return false;
    __u64 used = at_most(names->name.bytes, PYTHON_NAME_BYTES);
    if (!copy_string(scratch, layout->code_file, used, PYTHON_FILE_BYTES, &names->file)) return false;
    used += at_most(names->file.bytes, PYTHON_FILE_BYTES);

    const __u64 table = word(&scratch->code, layout->code_table) + layout->longer_header;
    __u64 length = 0;
    bool has_table = fetch(&length, sizeof length, table + OBJECT_LENGTH);
    length = at_most(length, PYTHON_TABLE_BYTES);
    has_table = has_table && fetch(scratch->texts + used, length, table + BYTES_DATA);

    names->message = PYTHON_CODE;
    names->first_line = integer(&scratch->code, layout->code_first_line);
    names->key = key;
    names->time = bpf_ktime_get_ns();
    names->table_bytes = has_table ? length : 0;
    names->table_is_whole = has_table && length < PYTHON_TABLE_BYTES;
    names->versions = layout->versions;
    return send(context, names, sizeof *names + used + at_most(names->table_bytes, PYTHON_TABLE_BYTES)) && has_table;
}

/// Copies the code object, and sees that the recorder has its names. Returns its key, or 0 if it is none.
__noinline __u64 visit_code(struct bpf_perf_event_data* context, __u64 address) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return 0;
    if (address == scratch->last_code) return scratch->last_key;
    const struct layout* layout = &scratch->layout;
    if (!fetch(&scratch->code, layout->code_size, address) ||
        word(&scratch->code, layout->longer_header + OBJECT_TYPE) != scratch->code_type)
        return 0;
    const __u64 key = key_of_code(scratch, address);
    scratch->last_code = address;
    scratch->last_key = key;

    __u64* recent = &scratch->recently_sent[key % RECENT_KEYS];
    if (*recent == key) return key;
    if (!bpf_map_lookup_elem(&sent, &key)) {
        if (!send_names(context, key)) return key;
        const __u8 yes = 1;
        bpf_map_update_elem(&sent, &key, &yes, BPF_ANY);
    }
    *recent = key;
    return key;
}

/// The low bits of a reference may say who owns it.
static __always_inline __u64 untagged(__u64 reference) { return reference & ~(__u64)3; }

/// In bytes, for the frame and the code object that have been copied.
static __always_inline __s64 instruction_of_frame(const struct scratch* scratch, __u64 code) {
    const struct layout* layout = &scratch->layout;
    if (layout->frame_size)
        return (__s64)integer(&scratch->frame, layout->frame_instruction) * (layout->versions.first < 10 ? 1 : 2);
    const __u64 copy = layout->frame_copy ? (__u32)integer(&scratch->frame, layout->frame_copy) : 0;
    const __u64 start =
        copy ? fetch_word(word(&scratch->code, layout->code_copies) + 8 * (1 + copy)) : code + layout->code_size;
    return word(&scratch->frame, layout->frame_instruction) - start;
}

/// 3.10 and 3.11 keep a structure on the stack for each call of the evaluator. Returns its address.
static __always_inline __u64 leave_cframe(struct scratch* scratch) {
    const __u64 left = scratch->next_cframe;
    scratch->next_cframe = fetch_word(left + scratch->layout.cframe_previous);
    return left;
}

/// Whether it is a running frame, or the one that a call of the evaluator starts with.
__noinline int is_linked_frame(__u64 address, __u64 stack_pointer) {
    struct scratch* scratch = own_scratch();
    if (!scratch || !fetch(&scratch->other_frame, scratch->layout.frame_bytes, address)) return false;
    const struct layout* layout = &scratch->layout;
    const __u8 owner = scratch->other_frame.bytes[layout->frame_owner];
    if (!word(&scratch->other_frame, layout->frame_previous) || owner > OWNED_BY_EVALUATOR + 1) return false;
    if (owner >= OWNED_BY_EVALUATOR) return address - stack_pointer < EVALUATOR_STACK_BYTES;
    const __u64 code = untagged(word(&scratch->other_frame, layout->frame_code));
    return fetch_word(code + layout->longer_header + OBJECT_TYPE) == scratch->code_type;
}

/// A compiler may have a generator that yields forget its caller before that becomes the current frame. The caller is
/// then in a register. Returns 0 unless it is the only frame there.
__noinline __u64 caller_in_registers(struct bpf_perf_event_data* context) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return 0;
#pragma unroll
    for (int i = 0; i < REGISTERS; ++i) scratch->registers[i] = ((const volatile __u64*)&context->regs)[i];
    const __u64 stack_pointer = context->regs.STACK_POINTER;
    __u64 found = 0;
    for (int i = 0; i < REGISTERS; ++i) {
        const __u64 value = scratch->registers[i];
        if (value == found || !is_linked_frame(value, stack_pointer)) continue;
        if (found) return 0;
        found = value;
    }
    return found;
}

__noinline int visit_frame(struct bpf_perf_event_data* context) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return TORN;
    const struct layout* layout = &scratch->layout;
    const __u64 address = scratch->next_frame;
    if (!address) return scratch->at_anchor || layout->frame_size ? ENDED : TORN;
    if (!fetch(&scratch->frame, layout->frame_bytes, address)) return TORN;
    scratch->next_frame = word(&scratch->frame, layout->frame_previous);

    const __u64 depth = at_most(scratch->walk.frames, PYTHON_MOST_FRAMES - 1);
    const __u8 owner = layout->frame_owner ? scratch->frame.bytes[layout->frame_owner] : 0;
    scratch->at_anchor = owner >= OWNED_BY_EVALUATOR;
    if (scratch->at_anchor) {
        // Such a frame has no code of its own, and lies on the evaluator's stack.
        struct python_frame* last = &scratch->frames[at_most(depth - 1, PYTHON_MOST_FRAMES - 1)];
        if (depth > 0 && !last->anchor) last->anchor = address;
        return GO_ON;
    }

    const __u64 code = untagged(word(&scratch->frame, layout->frame_code));
    const __u64 key = code ? visit_code(context, code) : 0;
    if (!key) return TORN;
    const __s64 instruction = instruction_of_frame(scratch, code);
    const __s64 length = 2 * word(&scratch->code, layout->longer_header + OBJECT_LENGTH);
    if (instruction < -2 || (!layout->frame_size && instruction >= length)) return TORN;
    // Python's own tracebacks skip these too. One is a stand-in that would show each __init__ twice.
    if (layout->code_first_traceable && owner != OWNED_BY_GENERATOR &&
        instruction < 2 * integer(&scratch->code, layout->code_first_traceable))
        return GO_ON;

    struct python_frame* frame = &scratch->frames[depth];
    *frame = (struct python_frame){.key = key, .instruction = instruction};
    scratch->walk.frames = depth + 1;
    if (depth == 0 && owner == OWNED_BY_GENERATOR && !scratch->next_frame)
        scratch->next_frame = caller_in_registers(context);
    if (layout->frame_size && layout->thread_cframe) frame->anchor = leave_cframe(scratch);
    if (!layout->frame_is_entry || !scratch->frame.bytes[layout->frame_is_entry]) return GO_ON;
    frame->anchor = leave_cframe(scratch);
    scratch->at_anchor = true;
    // A new call of the evaluator starts with whatever frame an earlier one left on the stack.
    return fetch_word(scratch->next_cframe + layout->cframe_frame) == scratch->next_frame ? GO_ON : TORN;
}

static __always_inline __u64 basic_size(const struct layout* layout, __u64 type) {
    return fetch_word(type + layout->longer_header + TYPE_BASICSIZE);
}

/// Whether the structure that has been copied is this thread's state in that layout, and has a frame. If so, the walk
/// is ready to start.
__noinline int try_layout(__u32 index, __u64 thread) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return false;
    const struct layout* layout = &layouts[at_most(index, LAYOUTS - 1)];
    if (word(&scratch->thread, layout->thread_id) != thread) return false;
    scratch->next_cframe = layout->thread_cframe ? word(&scratch->thread, layout->thread_cframe) : 0;
    scratch->next_frame = layout->thread_frame ? word(&scratch->thread, layout->thread_frame)
                                               : fetch_word(scratch->next_cframe + layout->cframe_frame);
    if (!scratch->next_frame || !fetch(&scratch->frame, layout->frame_bytes, scratch->next_frame)) return false;
    if (layout->frame_size && basic_size(layout, word(&scratch->frame, OBJECT_TYPE)) != layout->frame_size)
        return false;
    if (layout->frame_owner && scratch->frame.bytes[layout->frame_owner] >= OWNED_BY_EVALUATOR &&
        !fetch(&scratch->frame, layout->frame_bytes, word(&scratch->frame, layout->frame_previous)))
        return false;
    const __u64 code = untagged(word(&scratch->frame, layout->frame_code));
    scratch->code_type = fetch_word(code + layout->longer_header + OBJECT_TYPE);
    if (basic_size(layout, scratch->code_type) != layout->code_size) return false;
    scratch->layout = *layout;
    scratch->layout_index = index;
    return true;
}

/// Python keeps each thread's state under a pthread key, with or without the GIL.
__noinline int try_key(__u32 key, __u64 thread) {
    struct scratch* scratch = own_scratch();
    if (!scratch) return false;
    const __u64 value = scratch->keys[2 * at_most(key, KEYS - 1) + 1];
    if (!value || !fetch(&scratch->thread, THREAD_STATE_BYTES, value)) return false;
    const __u32 first = scratch->layout_index;
    for (__u32 i = 0; i < LAYOUTS; ++i) {
        if (try_layout((first + i) % LAYOUTS, thread)) return true;
    }
    return false;
}

__noinline int walk_frames(struct bpf_perf_event_data* context) {
#pragma nounroll
    for (int i = 0; i < PYTHON_MOST_FRAMES; ++i) {
        const int outcome = visit_frame(context);
        if (outcome != GO_ON) return outcome == ENDED ? PYTHON_WHOLE : PYTHON_TORN;
    }
    return PYTHON_TOO_DEEP;
}

/// 3.10 has a cframe for each frame and one for the root, but not in the midst of a call, nor under greenlets.
static __always_inline bool has_anchors(const struct scratch* scratch) {
    const struct layout* layout = &scratch->layout;
    if (!layout->frame_size) return true;
    return layout->thread_cframe && scratch->next_cframe &&
           (scratch->walk.ending != PYTHON_WHOLE || !fetch_word(scratch->next_cframe + layout->cframe_previous));
}

/// What `pthread_self` returns; 0 for a thread that has none.
static __always_inline __u64 control_block(const struct task_struct* task) {
#ifdef KPROF_aarch64
    // The kernel's copy of the thread pointer is stale until the next switch, and glibc's versions differ on how far
    // before it the block starts.
    const __u64 list = (__u64)BPF_CORE_READ(task, robust_list);
    return list ? list - ROBUST_LIST_OFFSET : 0;
#else
    return BPF_CORE_READ(task, thread.fsbase);
#endif
}

SEC("perf_event")
int kprof_python(struct bpf_perf_event_data* context) {
    const int keep_sample = 1;
    struct scratch* scratch = own_scratch();
    const struct task_struct* task = (const struct task_struct*)bpf_get_current_task();
    const __u64 thread = control_block(task);
    if (!scratch || !thread || !fetch(scratch->keys, sizeof scratch->keys, thread + KEYS_OFFSET)) return keep_sample;
    __u32 key = 0;
    while (key < KEYS && !try_key(key, thread)) ++key;
    if (key == KEYS) return keep_sample;

    const __u64 process = mix(bpf_get_current_pid_tgid() >> 32, BPF_CORE_READ(task, group_leader, start_time));
    scratch->process = mix(mix(process, BPF_CORE_READ(task, self_exec_id)), bpf_ktime_get_ns() >> PYTHON_KEY_LIFE_BITS);
    scratch->last_code = scratch->last_file = 0;
    scratch->at_anchor = false;
    scratch->walk = (struct python_walk){.message = PYTHON_WALK, .versions = scratch->layout.versions};
    scratch->walk.ending = walk_frames(context);
    scratch->walk.has_anchors = has_anchors(scratch);
    if (scratch->walk.ending == PYTHON_TORN) scratch->walk.frames = 0;
    const __u64 frames = at_most(scratch->walk.frames, PYTHON_MOST_FRAMES);
    send(context, &scratch->walk, sizeof scratch->walk + frames * sizeof scratch->frames[0]);
    return keep_sample;
}
