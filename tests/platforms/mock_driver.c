/* Stands in for the NVIDIA driver, with GPUs whose memory is the host's and which run no kernel.
 *
 * GPUS is a list of compute capabilities, and VERSION the driver's. Defining FAILURE makes cuInit return that
 * code. Defining STUB makes the library answer as a toolkit's stub does. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, STUB_LIBRARY = 34, MAJOR = 75, MINOR = 76, HAS_POOLS = 115, ALREADY_ENABLED = 704 };

#ifndef FAILURE
#define FAILURE 0
#endif

static const int gpus[] = {GPUS};

/* A context is its GPU's place in `gpus`. */
static _Thread_local const int* contexts[16];
static _Thread_local int depth;

#define DOES_NOTHING(name) \
  int name(void) { return 0; }
#define CREATES(name)       \
  int name(void** handle) { \
    *handle = malloc(1);    \
    return 0;               \
  }
#define FREES(name)        \
  int name(void* handle) { \
    free(handle);          \
    return 0;              \
  }

CREATES(cuStreamCreate)
CREATES(cuEventCreate)
CREATES(cuMemPoolCreate)
FREES(cuStreamDestroy_v2)
FREES(cuEventDestroy_v2)
FREES(cuMemFree_v2)
DOES_NOTHING(cuThreadExchangeStreamCaptureMode)
DOES_NOTHING(cuStreamIsCapturing)
DOES_NOTHING(cuDeviceTotalMem_v2)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuMemPoolSetAccess)
DOES_NOTHING(cuStreamQuery)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuEventQuery)
DOES_NOTHING(cuEventSynchronize)

int cuDriverGetVersion(int* version) {
  *version = VERSION;
#ifdef STUB
  return STUB_LIBRARY;
#else
  return 0;
#endif
}

int cuInit(void) { return FAILURE; }

int cuGetErrorString(int code, const char** text) {
  *text = code == FAILURE ? "a failure of the future" : NULL;
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = sizeof gpus / sizeof *gpus;
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int length, int device) {
  snprintf(name, length, "Mock %d", gpus[device]);
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == MAJOR ? gpus[device] / 10 : attribute == MINOR ? gpus[device] % 10 : attribute == HAS_POOLS;
  return 0;
}

int cuDeviceCanAccessPeer(int* answer, int device, int peer) {
  *answer = device != peer;
  return 0;
}

int cuDevicePrimaryCtxRetain(const int** context, int device) {
  *context = gpus + device;
  return 0;
}

int cuCtxGetCurrent(const int** context) {
  *context = contexts[depth];
  return 0;
}

int cuCtxPushCurrent_v2(const int* context) {
  contexts[++depth] = context;
  return 0;
}

int cuCtxPopCurrent_v2(const int** context) {
  *context = contexts[depth--];
  return 0;
}

int cuCtxEnablePeerAccess(const int* peer) {
  static char enabled[8][8];
  char* const pair = &enabled[contexts[depth] - gpus][peer - gpus];
  if (peer == contexts[depth]) return INVALID_VALUE;
  if (*pair) return ALREADY_ENABLED;
  *pair = 1;
  return 0;
}

/* New memory holds garbage, as a GPU's does. */
int cuMemAlloc_v2(void** memory, size_t bytes) {
  *memory = memset(malloc(bytes), 0xa5, bytes);
  return 0;
}

int cuMemAllocFromPoolAsync(void** memory, size_t bytes) { return cuMemAlloc_v2(memory, bytes); }

int cuMemsetD8Async(void* to, uint8_t value, size_t bytes) {
  memset(to, value, bytes);
  return 0;
}

int cuMemcpyAsync(void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
  return 0;
}

int cuMemcpyPeerAsync(void* to, const int* to_context, const void* from, const int* from_context, size_t bytes) {
  return to_context && from_context ? cuMemcpyAsync(to, from, bytes) : INVALID_VALUE;
}
