#include "cli/verb.hpp"
#include "doctor/checks.hpp"
#include "kernel/vmlinux.hpp"

namespace kprof::cli {
namespace {

class Doctor : public Verb {
public:
    explicit Doctor(Console& console)
        : Verb(console, {"doctor",
                         "Show what can be recorded here, and how to lift each limit",
                         {"[-k FILE]"},
                         {"kprof doctor", "kprof doctor -k vmlinux"}}) {
        add_text(
            'k', "vmlinux", "FILE",
            "Also tell whether FILE, a vmlinux or a compressed vmlinuz, is the running kernel: exit 0 if so, 3 if not",
            vmlinux_);
    }

private:
    int run(const std::vector<std::string>& arguments) override {
        if (!arguments.empty()) fail("doctor takes no argument; to check a kernel, use -k {}", arguments.front());
        const render::Style style = console_.style();
        const auto running = kernel::Identity::running();
        std::string text = style.wrap("Kernel: " + running.describe()) + '\n';
        for (const doctor::Finding& finding : doctor::diagnose()) {
            text += fmt::format(
                "{}  {}\n",
                finding.available ? style.paint("yes", render::Ink::green) : style.paint("no ", render::Ink::red),
                finding.subject);
            // Not wrapped, so that a command can be copied.
            if (!finding.note.empty()) text += "     " + render::Style().wrap(finding.note);
        }
        console_.print(text, Console::Paging::never);
        if (!vmlinux_.empty()) check_kernel(running);
        return exit_code::done;
    }

    void check_kernel(const kernel::Identity& running) {
        const auto file = kernel::KernelFile::open(vmlinux_);
        if (const std::string doubt = file.verify(running, "running"); !doubt.empty()) console_.warn(doubt);
        const bool has_symbols = !file.is_boot_image && file.elf->has_symbol_table();
        const std::string lack = has_symbols
                                     ? ""
                                     : fmt::format(", but {} with no symbols; install {}",
                                                   file.is_boot_image ? "a boot image (vmlinuz)" : "a stripped copy",
                                                   running.debug_package());
        console_.print('\n' + console_.style().wrap(fmt::format("{} is the running kernel{}.", vmlinux_, lack)),
                       Console::Paging::never);
    }

    std::string vmlinux_;
};

}  // namespace

std::unique_ptr<Verb> make_doctor(Console& console) { return std::make_unique<Doctor>(console); }

}  // namespace kprof::cli
