#pragma once

#include "binary/dwarf_file.hpp"
#include "binary/finder.hpp"

/// The files that hold parts of another's DWARF. libdw would take any file at the recorded path, even a FIFO, would
/// look nowhere else, and reads packages only from 0.191.
namespace kprof::binary {

/// What dwz shares between programs, attached to `dwarf`; null if that needs none. Throws if it isn't found.
std::unique_ptr<DwarfFile> attach_shared_file(const DwarfFile& dwarf, Finder& finder);

/// The units that `-gsplit-dwarf` leaves in .dwo files, or that were packed into a .dwp.
class SplitUnits {
public:
    /// `program` is the path of the file with the code.
    SplitUnits(const DwarfFile& skeletons, std::string program, Finder& finder)
        : skeletons_(skeletons), program_(std::move(program)), finder_(finder) {}

    /// The unit that has the skeleton's id. It lives as long as this does.
    std::optional<Dwarf_Die> open(Dwarf_Die& skeleton);

private:
    struct Package {
        std::shared_ptr<ElfFile> file;
        /// Each unit's parts of the sections, by its id.
        std::map<u64, DwarfFile::Sections> units;
    };

    std::vector<std::shared_ptr<ElfFile>> files_at(std::vector<std::string> paths);
    void open_packages();
    std::optional<Dwarf_Die> try_unit(const std::shared_ptr<ElfFile>& file, DwarfFile::Sections sections,
                                      Dwarf_Die& skeleton, u64 id);

    const DwarfFile& skeletons_;
    std::string program_;
    Finder& finder_;
    std::optional<std::vector<Package>> packages_;
    std::vector<std::unique_ptr<DwarfFile>> opened_;
};

}  // namespace kprof::binary
