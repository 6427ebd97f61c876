// Orders a processor's accesses as a device on its bus sees them. The language's own fences order
// them only among processors, which on Arm and RISC-V is less.
#pragma once

namespace mrc {

/// Earlier reads and writes of memory come before a later write of a register.
inline void barrier_before_doorbell() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  asm volatile("" ::: "memory");  // Registers are mapped uncached, and so stay in program order.
#elif defined(__aarch64__)
  asm volatile("dmb osh" ::: "memory");
#elif defined(__riscv)
  asm volatile("fence rw,ow" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/// A write of a register comes before the release of a lock, so that the doorbells of two threads
/// arrive in the order in which they held it.
inline void barrier_after_doorbell() noexcept {
#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
  asm volatile("" ::: "memory");
#elif defined(__riscv)
  asm volatile("fence o,iow" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/// A read of a phase bit, or of a register, comes before later accesses to what it announces.
inline void barrier_after_device_read() noexcept {
#if defined(__x86_64__) || defined(__i386__)
  asm volatile("" ::: "memory");
#elif defined(__aarch64__)
  asm volatile("dmb oshld" ::: "memory");
#elif defined(__riscv)
  asm volatile("fence ir,iorw" ::: "memory");
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

}  // namespace mrc
