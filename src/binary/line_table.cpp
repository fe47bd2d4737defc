#include "binary/line_table.hpp"

#include <dwarf.h>

#include <filesystem>

#include "base/text.hpp"

namespace kprof::binary {

class LineTable::Reader {
public:
    Reader(LineTable& table, const DwarfFile& dwarf, std::string folder)
        : table_(table), dwarf_(dwarf), folder_(std::move(folder)) {}

    void read(u64 offset) {
        ByteReader section = reader(dwarf_.section(".debug_line"));
        section.skip(offset);
        u64 size = section.read<u32>();
        offset_size_ = size == UINT32_MAX ? 8 : 4;
        if (offset_size_ == 8) size = section.read<u64>();
        ByteReader unit = reader(section.take(size));
        const u16 version = unit.read<u16>();
        if (version >= 5) unit.skip(2);
        ByteReader header = reader(unit.take(unit.word(offset_size_)));
        instruction_size_ = header.read<u8>();
        header.skip(version >= 4 ? 2 : 1);
        const u8 base = header.read<u8>();
        line_base_ = base < 128 ? base : base - 256;
        line_range_ = std::max<u8>(header.read<u8>(), 1);
        operand_counts_ = header.take(header.read<u8>() - u64{1});
        version >= 5 ? read_described_files(header) : read_plain_files(header);
        while (!unit.empty()) execute(unit);
    }

private:
    struct Entry {
        std::string_view name;
        u64 folder = 0;
        std::string checksum;
    };

    [[nodiscard]] ByteReader reader(Bytes bytes) const { return ByteReader(bytes, dwarf_.file().byte_order()); }

    void add_file(const Entry& entry) {
        const std::filesystem::path folder = entry.folder < folders_.size() ? folders_[entry.folder] : "";
        // The first folder is the unit's own, and the others count from that.
        const std::filesystem::path path =
            entry.folder == 0 ? folder / entry.name : folders_.front() / folder / entry.name;
        table_.files_.push_back({entry.name.empty() ? "" : path.lexically_normal(), entry.checksum});
    }

    void read_plain_files(ByteReader& in) {
        folders_ = {folder_};
        for (std::string_view name = in.c_string(); !name.empty(); name = in.c_string()) folders_.emplace_back(name);
        add_file({});
        for (std::string_view name = in.c_string(); !name.empty(); name = in.c_string()) {
            add_file({name, in.varint()});
            in.varint();
            in.varint();
        }
    }

    /// A value is either bytes or a number.
    std::pair<Bytes, u64> read_form(ByteReader& in, u64 form) const {
        if (form == DW_FORM_string) return {in.c_string(), 0};
        if (form == DW_FORM_udata) return {{}, in.varint()};
        if (form == DW_FORM_data1) return {{}, in.read<u8>()};
        if (form == DW_FORM_data2) return {{}, in.read<u16>()};
        if (form == DW_FORM_data4 || form == DW_FORM_data8) return {{}, in.word(form == DW_FORM_data4 ? 4 : 8)};
        if (form == DW_FORM_data16) return {in.take(16), 0};
        if (form == DW_FORM_block) return {in.sized(), 0};
        if (form != DW_FORM_strp && form != DW_FORM_line_strp) fail("unknown form");
        ByteReader strings(dwarf_.section(form == DW_FORM_strp ? ".debug_str" : ".debug_line_str"));
        strings.skip(in.word(offset_size_));
        return {strings.c_string(), 0};
    }

    /// A description of a table's columns, and then its rows.
    std::vector<Entry> read_entries(ByteReader& in) const {
        std::vector<std::pair<u64, u64>> columns(in.read<u8>());
        for (auto& column : columns) column = {in.varint(), in.varint()};
        std::vector<Entry> entries;
        for (u64 left = in.varint(); left > 0 && !columns.empty() && !in.empty(); --left) {
            Entry& entry = entries.emplace_back();
            for (const auto& [content, form] : columns) {
                const auto [bytes, number] = read_form(in, form);
                if (content == DW_LNCT_path) entry.name = bytes;
                if (content == DW_LNCT_directory_index) entry.folder = number;
                if (content == DW_LNCT_MD5 && bytes.find_first_not_of('\0') != Bytes::npos)
                    entry.checksum = to_hex(bytes);
            }
        }
        return entries;
    }

    void read_described_files(ByteReader& in) {
        for (const Entry& entry : read_entries(in)) folders_.emplace_back(entry.name);
        if (folders_.empty()) folders_.emplace_back();
        if (folder_.starts_with('/')) folders_.front() = folder_ / folders_.front();
        for (const Entry& entry : read_entries(in)) add_file(entry);
    }

    static u32 read_signed(ByteReader& in) {
        const size_t before = in.remaining();
        const u64 value = in.varint();
        const size_t bits = std::min<size_t>(7 * (before - in.remaining()), 63);
        return static_cast<u32>((value >> (bits - 1) & 1) != 0 ? value | ~u64{0} << bits : value);
    }

    void end_sequence() {
        std::vector<Row>& rows = table_.rows_;
        const bool is_kept =
            first_row_ < rows.size() && rows[first_row_].address < row_.address &&
            is_live_code(dwarf_.file(), rows[first_row_].address) &&
            table_.sequences_.try_emplace(rows[first_row_].address, Sequence{row_.address, first_row_, rows.size()})
                .second;
        if (!is_kept) rows.resize(first_row_);
        first_row_ = rows.size();
        row_ = first_state;
    }

    void execute_extended(ByteReader in) {
        const u8 code = in.empty() ? 0 : in.read<u8>();
        if (code == DW_LNE_end_sequence) end_sequence();
        if (code == DW_LNE_set_address) row_.address = in.word(in.remaining());
    }

    void execute(ByteReader& in) {
        const u8 code = in.read<u8>();
        const auto first_special = static_cast<unsigned>(operand_counts_.size() + 1);
        if (code >= first_special) {
            row_.address += (code - first_special) / line_range_ * instruction_size_;
            row_.line += static_cast<u32>(line_base_) + (code - first_special) % line_range_;
            return table_.rows_.push_back(row_);
        }
        switch (code) {
            case 0:
                return execute_extended(reader(in.sized()));
            case DW_LNS_copy:
                return table_.rows_.push_back(row_);
            case DW_LNS_advance_pc:
                row_.address += in.varint() * instruction_size_;
                return;
            case DW_LNS_advance_line:
                row_.line += read_signed(in);
                return;
            case DW_LNS_set_file:
                row_.file = static_cast<u32>(in.varint());
                return;
            case DW_LNS_const_add_pc:
                row_.address += (UINT8_MAX - first_special) / line_range_ * instruction_size_;
                return;
            case DW_LNS_fixed_advance_pc:
                row_.address += in.read<u16>();
                return;
            default:
                for (u8 left = static_cast<u8>(operand_counts_[code - 1]); left > 0; --left) in.varint();
        }
    }

    static constexpr Row first_state{0, 1, 1};

    LineTable& table_;
    const DwarfFile& dwarf_;
    std::string folder_;
    std::vector<std::filesystem::path> folders_;
    size_t offset_size_ = 4;
    u64 instruction_size_ = 1;
    int line_base_ = 0;
    unsigned line_range_ = 1;
    Bytes operand_counts_;
    Row row_ = first_state;
    size_t first_row_ = 0;
};

LineTable::LineTable(const DwarfFile& dwarf, u64 offset, const std::string& folder) {
    try {
        Reader(*this, dwarf, folder).read(offset);
    } catch (const Error&) {
        // The sequences that were complete still hold.
    }
    files_.emplace_back();
}

const LineTable::Row* LineTable::find(u64 address) const {
    const auto after = sequences_.upper_bound(address);
    if (after == sequences_.begin() || address >= std::prev(after)->second.end) return nullptr;
    const Sequence& sequence = std::prev(after)->second;
    const Row* found = rows_.data() + sequence.first_row;
    // Of several rows at one address, only the last has any code.
    const std::span later(found + 1, rows_.data() + sequence.end_row);
    return found + (std::partition_point(later.begin(), later.end(),
                                         [address](const Row& row) { return row.address <= address; }) -
                    later.begin());
}

}  // namespace kprof::binary
