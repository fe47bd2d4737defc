#include "binary/inferred_sections.hpp"

#include <dwarf.h>
#include <gelf.h>

#include "base/limits.hpp"

namespace kprof::binary {
namespace {

class SectionFinder {
public:
    explicit SectionFinder(const ElfFile& file) : file_(file) {}

    std::vector<Section> run() {
        for (const Segment& segment : file_.segments()) {
            if (segment.executable) add(".text", SHT_PROGBITS, segment.address, segment.file_size, SHF_EXECINSTR);
        }
        GElf_Phdr header;
        for (int i = 0; gelf_getphdr(file_.handle(), i, &header) != nullptr; ++i) {
            try {
                if (header.p_type == PT_GNU_EH_FRAME) add_call_frames({header.p_vaddr});
                if (header.p_type == PT_DYNAMIC) add_dynamic_tables({header.p_vaddr}, header.p_filesz);
            } catch (const Error&) {
                continue;
            }
        }
        return std::move(sections_);
    }

private:
    /// Returns its index, or 0. It ends with its segment at the latest.
    u32 add(const char* name, u32 type, LinkAddress address, u64 size, u64 flags = 0) {
        for (const Segment& segment : file_.segments()) {
            const u64 distance = address - segment.address;
            if (address.value == 0 && flags == 0) break;
            if (distance >= segment.file_size) continue;
            sections_.push_back({name, sections_.size(), type, flags | SHF_ALLOC, address, segment.offset + distance,
                                 std::min({size, segment.file_size - distance, limits::inflated_bytes})});
            return static_cast<u32>(sections_.size() - 1);
        }
        return 0;
    }

    [[nodiscard]] u32 word_at(LinkAddress address) const {
        return ByteReader(file_.read_segment(address, 4), file_.byte_order()).read<u32>();
    }

    void add_call_frames(LinkAddress index) {
        constexpr char usual_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
        if (file_.read_segment(index + 1, 1) != std::string(1, usual_encoding)) return;
        add(".eh_frame", SHT_PROGBITS, index + 4 + static_cast<u64>(i64{static_cast<i32>(word_at(index + 4))}),
            ~u64{0});
    }

    /// Only a hash table tells how many symbols there are.
    u64 count_symbols() {
        if (tags_[DT_HASH] != 0) return word_at({tags_[DT_HASH] + 4});
        const LinkAddress table{tags_[DT_GNU_HASH]};
        const u64 bucket_bytes = u64{word_at(table)} * 4;
        const u64 first_hashed = word_at(table + 4);
        const LinkAddress buckets = table + 16 + word_at(table + 8) * file_.word_size();
        u64 last = 0;
        const std::string starts = file_.read_segment(buckets, std::min(bucket_bytes, limits::chunk_bytes));
        for (ByteReader in(starts, file_.byte_order()); !in.empty();) last = std::max<u64>(last, in.read<u32>());
        if (last < first_hashed) return first_hashed;
        while ((word_at(buckets + bucket_bytes + 4 * (last - first_hashed)) & 1) == 0) ++last;
        return last + 1;
    }

    void add_dynamic_tables(LinkAddress address, u64 size) {
        const std::string entries = file_.read_segment(address, std::min(size, limits::name_bytes));
        for (ByteReader in(entries, file_.byte_order()); !in.empty();) {
            const u64 tag = in.word(file_.word_size());
            if (tag == DT_NULL) break;
            tags_[tag] = in.word(file_.word_size());
        }
        add(".rela.dyn", SHT_RELA, {tags_[DT_RELA]}, tags_[DT_RELASZ]);
        add(".rel.dyn", SHT_REL, {tags_[DT_REL]}, tags_[DT_RELSZ]);
        add(".rela.plt", tags_[DT_PLTREL] == DT_RELA ? SHT_RELA : SHT_REL, {tags_[DT_JMPREL]}, tags_[DT_PLTRELSZ]);
        add(".got.plt", SHT_PROGBITS, {tags_[DT_PLTGOT]}, 1);
        const u64 count = count_symbols();
        const u32 names = add(".dynstr", SHT_STRTAB, {tags_[DT_STRTAB]}, tags_[DT_STRSZ]);
        add(".gnu.version", SHT_GNU_versym, {tags_[DT_VERSYM]}, count * sizeof(GElf_Versym));
        if (add(".dynsym", SHT_DYNSYM, {tags_[DT_SYMTAB]}, count * tags_[DT_SYMENT]) != 0)
            sections_.back().link = names;
    }

    const ElfFile& file_;
    std::vector<Section> sections_{Section{}};
    std::map<u64, u64> tags_;
};

}  // namespace

std::vector<Section> infer_sections(const ElfFile& file) { return SectionFinder(file).run(); }

}  // namespace kprof::binary
