// A virtual machine in real mode, for SECONDS. It counts down three times as far at 0x2000 as at 0x2100.
#include <fcntl.h>
#include <linux/kvm.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { base = 0x2000, second_loop = 0x100, size = 0x1000 };

static void write_loop(unsigned char* memory, int at, int turns, int next) {
    const int distance = next - (at + 9);
    // mov dx, TURNS; again: dec dx; jnz again; jmp NEXT
    const int code[] = {0xba, turns, turns >> 8, 0x4a, 0x75, 0xfd, 0xe9, distance, distance >> 8};
    for (int i = 0; i < 9; ++i) memory[at + i] = (unsigned char)code[i];
}

static void end(int number) { _exit(number == SIGALRM ? 0 : 1); }

int main(int count, char** arguments) {
    const int machine = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
    unsigned char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (count < 2 || machine < 0 || memory == MAP_FAILED) return 1;
    write_loop(memory, 0, 3000, second_loop);
    write_loop(memory, second_loop, 1000, 0);
    const struct kvm_userspace_memory_region slot = {
        .guest_phys_addr = base, .memory_size = size, .userspace_addr = (unsigned long)memory};
    if (ioctl(machine, KVM_SET_USER_MEMORY_REGION, &slot) != 0) return 1;

    const int processor = ioctl(machine, KVM_CREATE_VCPU, 0);
    struct kvm_sregs special;
    if (ioctl(processor, KVM_GET_SREGS, &special) != 0) return 1;
    special.cs.selector = 0;
    special.cs.base = 0;
    const struct kvm_regs general = {.rip = base, .rflags = 2};
    if (ioctl(processor, KVM_SET_SREGS, &special) != 0 || ioctl(processor, KVM_SET_REGS, &general) != 0) return 1;
    if (signal(SIGALRM, end) == SIG_ERR) return 1;
    alarm((unsigned)strtol(arguments[1], NULL, 10));
    ioctl(processor, KVM_RUN, 0);
    return 1;
}
