#include "kernels.h"

#include <stdint.h>

enum { TILE_A = 4, TILE_B = 3, CHUNK = 512, PANEL = 120 };
enum { LONG_CHUNK = 2048, STREAMS = 8, COMBINE_WIDTH = 8 };
typedef double pair __attribute__((vector_size(16)));
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#define KEEP_IN_REGISTER(vector) (void)(vector)
#define NAME(name) name##_baseline
#define LANES 2
#define TARGET
#include "kernels_body.h"

#ifdef __x86_64__
#define HAS_WIDE_KERNELS
#if defined(_WIN32) && !defined(__clang__)
/* GCC on Windows spills wide vectors to a stack that it has not aligned for them. The assembler
 * therefore turns every aligned move into an unaligned one, which is as fast. */
#define UNALIGN(aligned, unaligned)                                                                \
  __asm__(".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm");
UNALIGN(vmovapd, vmovupd)
UNALIGN(vmovaps, vmovups)
UNALIGN(vmovdqa, vmovdqu)
UNALIGN(vmovdqa32, vmovdqu32)
UNALIGN(vmovdqa64, vmovdqu64)
#endif
/* GCC would otherwise load a vector again for each of its uses. */
#undef KEEP_IN_REGISTER
#define KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))

#define NAME(name) name##_avx2
#define LANES 4
#define TARGET __attribute__((target("avx2,fma")))
#include "kernels_body.h"

/* Older GCCs for Windows cannot save the further registers. */
#if !defined(_WIN32) || defined(__clang__) || __GNUC__ >= 10
#define HAS_WIDEST_KERNELS
#define NAME(name) name##_avx512
#define LANES 8
#define TARGET __attribute__((target("avx512f,fma")))
#include "kernels_body.h"
#endif
#endif

kernel_set kernels;

int kernels_choose(int most) {
  kernels = kernels_baseline;
#ifdef HAS_WIDE_KERNELS
  if (most >= 4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    kernels = kernels_avx2;
#else
  (void)most;
#endif
#ifdef HAS_WIDEST_KERNELS
  if (most >= 8 && __builtin_cpu_supports("avx512f")) kernels = kernels_avx512;
#endif
  return kernels.lanes;
}
