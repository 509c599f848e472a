// Preloaded, this hides everything newer than AVX2 from the libraries of a process. Most of them
// have no setting for that, but all ask the CPUID instruction, which Linux can be told to trap.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

// The bits of leaf 7 that stand for AVX-512, AMX, VNNI and GFNI.
static const unsigned NEWER_B = 0xdc230000, NEWER_C = 0x00005f42, NEWER_D = 0x03c0010c;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer_cpuid(int number, siginfo_t *cause, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    if (cause->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
        signal(number, SIG_DFL);  // a real crash, which now happens again
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~NEWER_B, c &= ~NEWER_C, d &= ~NEWER_D;
    if (leaf == 7 && subleaf > 0) a = b = c = d = 0;  // bfloat16, AVX-VNNI and AVX10
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("This machine cannot hold a process to AVX2, for want of CPUID faulting");
        _exit(1);
    }
}
