/* Rust's standard library takes random bytes from this DLL, which wine 8.0 lacks. */
#include <windows.h>

BOOLEAN WINAPI SystemFunction036(void* buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* buffer, SIZE_T length) {
  return SystemFunction036(buffer, (ULONG)length);
}
