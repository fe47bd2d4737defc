#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.hpp"

namespace kprof {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    [[nodiscard]] struct stat status() const;
    /// A path that leads to this very file, wherever it has moved.
    [[nodiscard]] std::string path() const;

private:
    int number_ = -1;
};

class Mapping {
public:
    Mapping() = default;
    /// Empty, with errno set, on failure.
    static Mapping create(const Descriptor& file, size_t size, int protection, int flags);
    Mapping(Mapping&& other) noexcept
        : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
    Mapping& operator=(Mapping other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        return *this;
    }
    ~Mapping();

    explicit operator bool() const { return data_ != nullptr; }
    [[nodiscard]] char* data() const { return data_; }
    [[nodiscard]] Bytes bytes() const { return {data_, size_}; }

private:
    char* data_ = nullptr;
    size_t size_ = 0;
};

enum class Links { follow, refuse };

/// For a path that came from a trace, a process or DWARF: never opens a FIFO or a device. Sets errno on failure.
Descriptor open_regular(const std::string& path, Links links = Links::follow);

/// One read of up to `most` bytes from `offset`. Returns how many it appended.
size_t append_from(const Descriptor& file, u64 offset, size_t most, std::string& bytes);
/// Up to `most` bytes from `offset`, fewer at the end of the file.
std::string read_at(const Descriptor& file, u64 offset, size_t most);
/// A whole regular file, of procfs or sysfs too; nothing if it can't be read or is beyond the size limit.
std::optional<std::string> read_file(const std::string& path);
/// The first line of a small file, or "".
std::string read_line(const std::string& path);
/// Sorted names; none if the folder can't be read.
std::vector<std::string> list_folder(const std::string& path);
bool is_folder(const std::string& path);
/// Whether both lead to one regular file.
bool is_same_file(const std::string& a, const std::string& b);
std::string absolute_path(const std::string& path);

/// `name` is for the error.
void write_all(const Descriptor& file, Bytes bytes, const std::string& name);

}  // namespace kprof
