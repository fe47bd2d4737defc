// As `timed steps`, in C++. Every call catches an exception inside, and 20 more leave by one.
#include <chrono>
#include <cstdlib>
#include <stdexcept>

namespace shop {

[[gnu::noipa]] void refuse() { throw std::runtime_error("no"); }

[[gnu::noipa]] void step(long microseconds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
    try {
        refuse();
    } catch (const std::runtime_error&) {
        if (microseconds == 0) throw;
    }
    while (std::chrono::steady_clock::now() < end) {
    }
}

}  // namespace shop

int main(int /*count*/, char** arguments) try {
    const long usual = std::strtol(arguments[2], nullptr, 10);
    int caught = 0;
    for (long number = 0; number < std::strtol(arguments[1], nullptr, 10); ++number) {
        try {
            if (number < 20) shop::step(0);
        } catch (const std::runtime_error&) {
            ++caught;
        }
        shop::step(number % 100 == 50 ? 200 * usual : usual);
    }
    return caught == 20 ? 0 : 1;
} catch (const std::runtime_error&) {
    return 2;
}
