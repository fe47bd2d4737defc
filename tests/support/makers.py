"""Small files in other tools' formats, for the layouts that no tool here can write."""
import struct

GMON_LAYOUTS = ["gnu", "bsd44", "freebsd", "old"]
# Two functions of 16 bytes. Of the bins, 30 samples are in the first and 10 in the second, which it calls 7 times.
GMON_LISTING = "00001000 T first\n00001010 t second\n         U mcount\n"


def gmon(layout, order, word):
    bins = [0, 30, 0, 0, 10, 0, 0, 0]
    counters = struct.pack(f"{order}8{'q' if layout == 'freebsd' else 'H'}", *bins)
    if layout == "gnu":
        return (b"gmon" + struct.pack(f"{order}I12xB2{word}II15sc", 1, 0, 0x1000, 0x1020, 8, 100, b"seconds", b"s")
                + counters + struct.pack(f"{order}B2{word}I", 1, 0x1008, 0x1014, 7))
    version = b"" if layout == "old" else struct.pack(f"{order}2Ii8x", 0x51879, 100, -64 if layout == "freebsd" else 0)
    size = struct.calcsize(f"<2{word}I") + len(version) + len(counters)
    return (struct.pack(f"{order}2{word}I", 0x1000, 0x1020, size) + version + counters
            + struct.pack(f"{order}3{word}", 0x1008, 0x1014, 7))


def perf_data(order, pipe):
    """With the oldest attributes: 3 samples of cycles in `app`, and 1 in a kernel that isn't this one."""
    def record(kind, misc, layout, *values):
        return struct.pack(f"{order}IHH{layout}", kind, misc, 8 + struct.calcsize(f"<{layout}"), *values)

    ip_tid_period = 0x103
    attributes = struct.pack(f"{order}IIQQQQQ16x", 0, 64, 0, 1000, ip_tid_period, 0, 0)
    kernel = 0xffffffff81000000
    records = b"".join([
        record(1, 1, "iiQQQ24s", -1, 0, kernel, 1 << 24, kernel, b"[kernel.kallsyms]_text"),
        record(3, 2, "ii8s", 7, 7, b"app"),
        record(1, 2, "iiQQQ24s", 7, 7, 0x1000, 0x1000, 0, b"/nonexistent/app"),
        3 * record(9, 2, "QiiQ", 0x1234, 7, 7, 1000),
        record(9, 1, "QiiQ", kernel + 0x1000, 7, 7, 1000)])
    magic = struct.pack(f"{order}Q", int.from_bytes(b"PERFILE2", "little"))
    if pipe:
        return magic + struct.pack(f"{order}Q", 16) + record(64, 0, "64s", attributes) + records
    return magic + struct.pack(f"{order}6Q48x", 104, 80, 104, 80, 184, len(records)) + attributes + bytes(16) + records


def gperftools():
    """5 samples, 10 ms apart, in `app`."""
    return struct.pack("<12Q", 0, 3, 0, 10000, 0, 5, 2, 0x1010, 0x1020, 0, 1, 0) + b"1000-2000 r-xp 0 00:00 1 /x/app\n"


def jitdump():
    return (struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
            + struct.pack("<IIQII4Q8s", 0, 64, 1, 1, 1, 0x1000, 0x1000, 64, 0, b"first")
            + struct.pack("<IIQII5Q", 1, 64, 9, 1, 1, 0x2000, 0x1000, 0x2000, 64, 0))


def pprof(samples, types=(("samples", "count"),), drop="", keep=""):
    """`samples` has a list of values for each stack. A frame is a name, or that and its image; the root is first."""
    def varint(value):
        value &= 2**64 - 1
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    def message(*fields):
        return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                        else varint(number << 3 | 2) + varint(len(value)) + value for number, value in fields)

    def index(table, entry):
        return table.setdefault(entry, len(table))

    strings, frames, images = {"": 0}, {None: 0}, {None: 0}
    fields = [(1, message((1, index(strings, name)), (2, index(strings, unit)))) for name, unit in types]
    for stack, values in samples.items():
        fields.append((2, message(*[(1, index(frames, frame)) for frame in stack[::-1]], *[(2, n) for n in values])))
    for frame, number in list(frames.items())[1:]:
        name, image = frame if isinstance(frame, tuple) else (frame, None)
        fields += [(4, message((1, number), (2, index(images, image)), (4, message((1, number))))),
                   (5, message((1, number), (2, index(strings, name))))]
    fields += [(3, message((1, number), (5, index(strings, path)))) for path, number in list(images.items())[1:]]
    fields += [(7, index(strings, drop)), (8, index(strings, keep))]
    return message(*fields, *[(6, text.encode()) for text in strings])


def perf_data_with_late_jitdump(path, inode):
    """40 samples in generated code come before the process maps its jitdump, and 60 after."""
    def record(kind, layout, *values):
        return struct.pack(f"<IHH{layout}", kind, 2, 8 + struct.calcsize(f"<{layout}"), *values)

    def mapping(start, inode, name, time):
        return record(10, f"ii3Q8xQ8xII{len(name) // 8 * 8 + 8}siiQ", 7, 7, start, 0x2000, 0, inode, 5, 2, name,
                      7, 7, time)

    ip_tid_time, id_all_own_clock, monotonic = 7, 1 << 18 | 1 << 25, 1
    attributes = struct.pack("<IIQQQQQ44xi", 1, 96, 0, 100, ip_tid_time, 0, id_all_own_clock, monotonic)
    return b"".join([
        b"PERFILE2" + struct.pack("<QIHH", 16, 64, 0, 104) + attributes,
        mapping(0x1000, 0, b"//anon", 10),
        40 * record(9, "QiiQ", 0x2010, 7, 7, 11),
        mapping(0x8000, inode, path.encode(), 12),
        60 * record(9, "QiiQ", 0x2010, 7, 7, 13)])


def perf_data_with_later_features():
    """Two threads sample an inherited group, and the kernel defers their user callchains. Thread 7 counts 300 in
    0x1010 called from 0x1020, and thread 8 counts 50 and exits before its chain comes."""
    def record(kind, misc, *words):
        return struct.pack(f"<IHH{len(words)}Q", kind, misc, 8 + 8 * len(words), *[word % 2**64 for word in words])

    def task(tid):
        return tid << 32 | 7

    def sample(tid, time, count):
        return record(9, 1, kernel + 0x10, task(tid), time, 1, count, 42, 4, -128, kernel + 0x10, -640, 99 + tid)

    ip_tid_time_read_chain, group_id, inherit_id_all = 0x37, 0xC, 1 << 1 | 1 << 18
    attributes = struct.pack("<IIQQQQQ16xQ", 1, 64, 0, 100, ip_tid_time_read_chain, group_id, inherit_id_all, 42)
    kernel = 0xffffffff81000000
    path = struct.unpack("<3Q", b"/nonexistent/app".ljust(24, b"\0"))
    return b"".join([
        b"PERFILE2" + struct.pack("<QIHH", 16, 64, 0, 80) + attributes,
        record(1, 2, task(7), 0x1000, 0x1000, 0, *path, task(7), 1),
        sample(7, 2, 100), sample(8, 3, 50), sample(7, 4, 200),
        record(22, 2, 106, 2, 0x1010, 0x1021, task(7), 5),
        sample(7, 6, 300),
        record(4, 0, 7 << 32 | 7, 7 << 32 | 8, 7, task(8), 7)])
