#include "unwind/x86_64/libunwind_step.hpp"

#include <libunwind-x86_64.h>

// libunwind exports this but leaves it out of its headers.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                                                  void*);

namespace kprof::unwind::x86_64 {
namespace {

/// libunwind wants a search table in the target's memory. One with just the right entry appears at this address, which
/// no process can use.
constexpr u64 table_address = u64{1} << 62;

struct Target {
    const CodeRange& range;
    const StackCopy& stack;
    const Registers& registers;
    const binary::UnwindEntry& entry;
    const binary::Section& eh_frame;
    Bytes eh_frame_content;
    bool unreadable = false;
};

Target& target_of(void* argument) { return *static_cast<Target*>(argument); }

int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* procedure, int need_unwind_info,
                   void* argument) {
    const Target& target = target_of(argument);
    unw_dyn_info_t table{};
    table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    table.start_ip = target.entry.start.value + target.range.bias;
    table.end_ip = table.start_ip + target.entry.size;
    if (ip < table.start_ip || ip >= table.end_ip) return -UNW_ENOINFO;
    table.u.rti.segbase = table.start_ip;
    table.u.rti.table_data = table_address;
    table.u.rti.table_len = 1;
    return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, procedure, need_unwind_info, argument);
}

int access_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write, void* argument) {
    Target& target = target_of(argument);
    if (write != 0) return -UNW_EINVAL;
    *value = 0;
    if (address == table_address) {
        *value = (target.entry.description - target.entry.start) << 32;
        return 0;
    }
    if (target.stack.read(address, *value)) return 0;
    const LinkAddress place{address - target.range.bias};
    if (place - target.eh_frame.address < target.eh_frame_content.size()) {
        target.eh_frame_content.copy(reinterpret_cast<char*>(value), sizeof *value, place - target.eh_frame.address);
        return 0;
    }
    // What remains is the address of a personality routine, which unwinding doesn't need, or stack beyond the copy.
    target.unreadable = true;
    return 0;
}

int access_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int write, void* argument) {
    if (write != 0 || number < 0 || number > rip) return -UNW_EBADREG;
    *value = target_of(argument).registers[static_cast<size_t>(number)];
    return 0;
}

unw_addr_space_t create_space() {
    unw_accessors_t accessors{};
    accessors.find_proc_info = find_procedure;
    accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
    accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; };
    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    accessors.access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int {
        return -UNW_EBADREG;
    };
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (space == nullptr) throw std::bad_alloc();
    return space;
}

/// libunwind's pools are global, and guarded only in programs where it detects threads.
std::mutex& library_mutex() {
    static std::mutex mutex;
    return mutex;
}

}  // namespace

// The space keeps libunwind's default of no caching, which is right: one address means other code in another process.
LibunwindStepper::LibunwindStepper() : space_(nullptr, unw_destroy_addr_space) {}

Step LibunwindStepper::step(const Location& place, const StackCopy& stack, Registers& registers) {
    Module& module = *place.range->module;
    const std::scoped_lock lock(module.mutex, library_mutex());
    if (!space_) space_.reset(create_space());
    const binary::UnwindEntry* entry = module.binary.unwind_entries().find({place.address.value - place.range->bias});
    if (entry == nullptr) return Step::failed;
    const binary::Section& eh_frame = *module.binary.file().section(".eh_frame");
    Registers before = registers;
    before[rip] = place.address.value;
    Target target{*place.range, stack, before, *entry, eh_frame, module.binary.file().content(eh_frame)};

    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, space_.get(), &target) != 0) return Step::failed;
    const int status = unw_step(&cursor);
    if (status < 0) return Step::failed;
    // A return address beyond the copy reads as 0, which libunwind takes for the end.
    if (status == 0) return target.unreadable ? Step::failed : Step::root;
    for (int number = 0; number <= rip; ++number) {
        unw_word_t value = 0;
        target.unreadable = false;
        if (unw_get_reg(&cursor, number, &value) == 0 && !target.unreadable)
            registers[static_cast<size_t>(number)] = value;
    }
    return unw_is_signal_frame(&cursor) > 0 ? Step::interrupted : Step::caller;
}

}  // namespace kprof::unwind::x86_64
